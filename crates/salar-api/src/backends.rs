//! The `external_auth` backends: who has which password.

use std::time::Duration;

use salar_data::hash::Algorithm;
use salar_data::{Result, Value, bail, error};
use salar_fleet::daemon::host;
use salar_host::Command;

use salar_config::ApiSettings;
use salar_fleet::fields::Fields;

/// Refuses, at the master's start, a configuration that would refuse every login.
pub(crate) fn check(config: &ApiSettings) -> Result<()> {
    for (name, section) in config.external_auth.entries().iter() {
        match name.to_str().as_str() {
            "sharedsecret" if config.sharedsecret.is_none() => {
                bail!("the `sharedsecret` setting is missing")
            }
            "file" if section.text("^filename").is_none() => bail!("`file` needs a `^filename`"),
            "file" if section.text_or("^filetype", "text")? != "text" => {
                bail!("salar reads only `^filetype: text`")
            }
            "file" => drop(hash_of_file(section)?),
            "pam" => drop(checker()?),
            "sharedsecret" => {}
            other => bail!("salar has no backend `{other}`: use file, sharedsecret or pam"),
        }
    }
    Ok(())
}

/// Checks a password, and returns the user's groups, or `None` if the password is wrong.
pub(crate) fn verify(
    config: &ApiSettings,
    backend: &str,
    user: &str,
    password: &str,
) -> Result<Option<Vec<String>>> {
    let Some(section) = config.external_auth.get(backend).filter(|_| !password.is_empty()) else {
        return Ok(None);
    };
    match backend {
        "sharedsecret" => {
            Ok(config.sharedsecret.as_ref().is_some_and(|it| same(password, it)).then(Vec::new))
        }
        "file" => Ok(in_file(&section, user, password)?.then(Vec::new)),
        _ => on_system(user, password),
    }
}

/// Compares two texts in a time that tells nothing of where they differ.
fn same(a: &str, b: &str) -> bool {
    Algorithm::Sha256.digest(a.as_bytes()) == Algorithm::Sha256.digest(b.as_bytes())
}

fn hash_of_file(section: &Value) -> Result<Option<Algorithm>> {
    section
        .text("^hashtype")
        .filter(|name| name != "plaintext")
        .map(|name| Algorithm::parse(&name))
        .transpose()
}

fn in_file(section: &Value, user: &str, password: &str) -> Result<bool> {
    let (path, separator): (String, _) =
        (section.field("^filename")?, section.text_or("^field_separator", ":")?);
    let user_field = section.field_or("^username_field", 1_usize)?;
    let password_field = section.field_or("^password_field", 2_usize)?;
    // A byte that is not UTF-8 must not lock out every user, so only a field with one is unusable.
    let text = host().read_lossy(&path)?.ok_or_else(|| error!("there is no file {path}"))?;
    let field = |line: &str, place: usize| {
        let field = line.trim().split(&separator).nth(place.checked_sub(1)?)?;
        (!field.contains(char::REPLACEMENT_CHARACTER)).then(|| field.to_owned())
    };
    let line = text
        .trim_start_matches('\u{feff}')
        .lines()
        .find(|line| field(line, user_field).is_some_and(|name| name == user));
    let offered = hash_of_file(section)?
        .map_or(password.into(), |algorithm| algorithm.hex(password.as_bytes()));
    Ok(line
        .and_then(|line| field(line, password_field))
        .is_some_and(|stored| same(&offered, &stored)))
}

/// Finds the program that `pam_unix` itself asks, since a static binary cannot load PAM's modules.
fn checker() -> Result<std::path::PathBuf> {
    host().which("unix_chkpwd").ok_or_else(|| error!("`pam` needs the program unix_chkpwd"))
}

fn on_system(name: &str, password: &str) -> Result<Option<Vec<String>>> {
    let host = host();
    let plain = !name.starts_with('-') && !name.contains('\0') && !password.contains('\0');
    // As in Salt, root does not log in from afar.
    let Some(user) = plain.then(|| host.user(name).ok()).flatten().filter(|user| user.uid != 0)
    else {
        return Ok(None);
    };
    let command =
        Command::program([checker()?]).arg(name).clean_env().timeout(Duration::from_secs(30));
    let good = host.query(&command.clone().arg("nonull").stdin(format!("{password}\0")))?.success()
        && host.query(&command.arg("chkexpiry"))?.success();
    Ok(good.then(|| host.group_names_of(&user)))
}
