//! The contexts of files and ports.

use salar_data::{Map, Result, Str, Value, bail, error, map};
use salar_host::Host;

use crate::file::UserPath;
use crate::pkg::change;
use crate::support::arguments::{Operand, Word};
use crate::support::{Program, Steps, states};

const KINDS: [(&str, &str); 8] = [
    ("a", "all files"),
    ("f", "regular file"),
    ("d", "directory"),
    ("c", "character device"),
    ("b", "block device"),
    ("s", "socket"),
    ("l", "symbolic link"),
    ("p", "named pipe"),
];

fn list(host: &Host, what: &str, is_local: bool) -> Result<String> {
    Program::new(["semanage", what, "--list", "--noheading"])
        .flag("--locallist", is_local)
        .read(host)
}

/// Splits a context into Salt's names for its parts.
fn parts(context: &str) -> Map {
    ["sel_user", "sel_role", "sel_type", "sel_level"]
        .into_iter()
        .zip(context.trim().splitn(4, ':'))
        .collect()
}

fn file_rule(host: &Host, pattern: &str, kind: &str, is_local: bool) -> Result<Option<Map>> {
    let listed = list(host, "fcontext", is_local)?;
    Ok(listed
        .lines()
        .rev()
        .find_map(|line| {
            line.strip_prefix(pattern)?.strip_prefix(' ')?.trim_start().strip_prefix(kind)
        })
        .map(parts))
}

/// Returns the types that a port or a range has been given by just that name, each with all its ports.
fn port_rules(host: &Host, protocol: &str, port: &str, is_local: bool) -> Result<Vec<Map>> {
    let one = |line: &str| {
        let [kind, own, ref ports @ ..] =
            line.split([' ', ',']).filter(|it| !it.is_empty()).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        (own == protocol && ports.contains(&port))
            .then(|| map! { "sel_type" => kind, "protocol" => own, "port" => ports.join(", ") })
    };
    Ok(list(host, "port", is_local)?.lines().filter_map(one).collect())
}

states! {
    /// Give paths a type in the policy (`fcontext_policy_present`), or remove such a rule of your own (`fcontext_policy_absent`).
    Files<IS_WANTED>(cx) {
        /// A regular expression for the paths.
        name: Operand,
        /// The type.
        sel_type: Option<Word>,
        /// The letter for the kind of file, or `a` for all.
        #[arg(default = "a")]
        filetype: Str,
        /// The user.
        sel_user: Option<Word>,
        /// The level.
        sel_level: Option<Word>,
    } => {
        let (letter, kind) = KINDS.into_iter().find(|it| *filetype == it.0).ok_or_else(|| error!("`filetype` is one of the letters `afdcbslp`"))?;
        let fits = |rule: &Map| [("sel_type", sel_type), ("sel_user", sel_user), ("sel_level", sel_level)].iter().all(|(key, it)| it.as_deref().is_none_or(|it| rule.get(key) == Some(it.into())));
        let (program, old) = (|verb| Program::new(["semanage", "fcontext", verb, "--ftype", letter]), file_rule(cx.host, name, kind, !IS_WANTED)?);
        let under = |rule: Map| map! { &**name => rule };
        if !IS_WANTED {
            let steps = Steps::new(format!("The rule for {name}"), "removed").run(program("--delete").arg(&**name));
            let Some(old) = old.filter(fits) else { return Ok(steps.when(false)) };
            old.update(&map! { "filespec" => &**name, "filetype" => kind });
            return Ok(steps.going(under(old), Map::new()).plan());
        }
        let Some(new) = sel_type.as_deref() else { bail!("argument `sel_type` is required") };
        let program = program(if old.is_some() { "--modify" } else { "--add" }).args(["--type", new]);
        let steps = Steps::new(format!("The rule for {name}"), "set").run(program.option("--seuser", sel_user.as_ref()).option("--range", sel_level.as_ref()).arg(&**name));
        match old {
            None => steps.changes(change(Map::new(), under(map! { "filetype" => kind, "sel_type" => new }))).plan(),
            Some(old) => steps.changes(change(under(map! { "sel_type" => old.get("sel_type") }), under(map! { "sel_type" => new }))).when(!fits(&old)),
        }
    };

    /// Give a path the context that the policy has for it.
    Applied(cx) {
        /// The absolute path.
        name: UserPath,
        /// Also all below it.
        #[arg(default)]
        recursive: bool,
    } => {
        if !cx.host.exists(name.absolute()?) {
            return Err(name.absent());
        } else if !cx.host.exists("/sys/fs/selinux/enforce") {
            bail!("SELinux is disabled, so `restorecon` would do nothing");
        }
        let restorecon = Program::new(["restorecon", "-F", "-v"]).flag("-R", *recursive);
        let one = |line: &str| {
            let (rest, new) = line.strip_prefix("Would relabel ")?.rsplit_once(" to ")?;
            let (path, old) = rest.rsplit_once(" from ")?;
            let only_in = |one: &str, other: &str| parts(one).entries().into_iter().filter(|(key, it)| parts(other).lookup(key).as_ref() != Some(it)).collect::<Map>();
            Some((path.to_owned(), change(only_in(old, new), only_in(new, old))))
        };
        let changes: Map = restorecon.clone().args(["-n", name.text()]).read(cx.host)?.lines().filter_map(one).collect();
        Steps::new(name.to_string(), "labelled").run(restorecon.arg(&**name)).foreseen(changes.clone()).when(!changes.is_empty())
    };

    /// Give a port a type in the policy (`port_policy_present`), or remove such a rule of your own (`port_policy_absent`).
    Port<IS_WANTED>(cx) {
        /// The protocol and the port or range, such as `tcp/8080`.
        name: Str,
        /// The type.
        sel_type: Option<Word>,
        /// The protocol, in place of the one in `name`.
        protocol: Option<Word>,
        /// The port, in place of the one in `name`.
        port: Option<Word>,
        /// The range of levels.
        sel_range: Option<Word>,
    } => {
        let Some((protocol, port)) = protocol.as_deref().zip(port.as_deref()).or(name.split_once('/')) else {
            bail!("`{name}` is not a protocol and a port, such as `tcp/8080`");
        };
        let (all, protocol, port) = (port_rules(cx.host, protocol, port, !IS_WANTED)?, protocol.to_owned(), Word::new(port)?);
        let found = all.iter().find(|rule| sel_type.as_deref().is_none_or(|it| rule.get("sel_type") == Some(it.into()))).cloned();
        let (verb, deed) = if !IS_WANTED { ("--delete", "removed") } else if all.is_empty() { ("--add", "added") } else { ("--modify", "changed") };
        if IS_WANTED && sel_type.is_none() {
            bail!("argument `sel_type` is required");
        }
        let program = Program::new(["semanage", "port", verb, "--proto", &protocol]).option("--type", sel_type.as_ref().filter(|_| IS_WANTED));
        let steps = Steps::new(format!("The rule for {protocol}/{port}"), deed).run(program.option("--range", sel_range.as_ref()).arg(&*port));
        let (is_needed, old, kind) = (found.is_some() != IS_WANTED, found.or(all.first().cloned()), Value::from(sel_type.as_deref()));
        let steps = steps.finding(move |host| {
            let now = if IS_WANTED { port_rules(host, &protocol, &port, false)? } else { Vec::new() };
            Ok(change(old, now.into_iter().find(|it| it.get("sel_type").as_ref() == Some(&kind))))
        });
        steps.when(is_needed)
    };
}
