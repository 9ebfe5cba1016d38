//! Holds salar's compilation and dry run against those of the installed Salt.

use std::path::Path;

use salar_config::{OutputSettings, Overrides};
use salar_data::{Args, Context, Map, Result, Value, bail, json, map};
use salar_engine::Job;
use salar_host::{Command, OwnFiles};

/// `salt-call` itself may be a link to salar.
const SALT_CALL: &str = "import sys; sys.path[:] = filter(None, sys.path); from salt.scripts import salt_call; salt_call()";

/// Calls a function with Salt, and with no master.
fn ask_salt(job: &Job, configuration: &Path, words: &[&str]) -> Result<Value> {
    let python = salar_python::interpreter(job);
    let command = Command::program([
        &python,
        "-c",
        SALT_CALL,
        "--local",
        "--out=json",
        "--log-level=quiet",
        "-c",
    ])
    .arg(configuration);
    let output = job.host().query(&words.iter().fold(command, Command::arg))?;
    match json::load_str(&output.stdout_text()).ok().and_then(|it| it.get("local")) {
        Some(returned) => Ok(returned),
        None => bail!(
            "Salt gave no answer with {python}: {}",
            output.stderr_text().trim().lines().last().unwrap_or_default()
        ),
    }
}

/// Returns the states of a compilation or a run by their titles, in their order, or `None` if the tree did not compile.
fn by_title(returned: &Value) -> Option<Map> {
    let text = |it: &Value, key| it.get(key).unwrap_or_default().to_string();
    let title = |parts: [&str; 4]| {
        format!(
            "{}.{} `{}`{}",
            parts[0],
            parts[3],
            parts[1],
            if parts[1] == parts[2] {
                String::new()
            } else {
                format!(" ({})", parts[2].lines().next().unwrap_or_default())
            }
        )
    };
    match returned {
        Value::List(chunks) => chunks
            .items()
            .iter()
            .map(|it| {
                it.as_map().map(|_| {
                    (
                        title([
                            &text(it, "state"),
                            &text(it, "__id__"),
                            &text(it, "name"),
                            &text(it, "fun"),
                        ]),
                        it.clone(),
                    )
                })
            })
            .collect(),
        Value::Map(results) => {
            let mut all: Vec<_> =
                results.entries().iter().map(|(tag, it)| (tag.to_string(), it.clone())).collect();
            all.sort_by_key(|(_, it)| it.get("__run_num__").and_then(|it| it.as_int()));
            all.into_iter()
                .map(|(tag, it)| {
                    Some((title(tag.split("_|-").collect::<Vec<_>>().try_into().ok()?), it))
                })
                .collect()
        }
        _ => None,
    }
}

/// Names the arguments that differ. Their values may be secret.
fn of_chunks(salts: &Value, ours: &Value) -> Option<String> {
    let names: Map = [salts, ours]
        .iter()
        .flat_map(|it| it.as_map().map(Map::keys).unwrap_or_default())
        .map(|name| (name, ()))
        .collect();
    let differs = |name: &Value| {
        !name.to_str().starts_with("__")
            && *name != "order"
            && salts.get(&name.to_str()) != ours.get(&name.to_str())
    };
    let names: Vec<_> =
        names.keys().into_iter().filter(differs).map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| format!("is compiled with another {}", names.join(", ")))
}

fn of_results(salts: &Value, ours: &Value) -> Option<String> {
    let [salts, ours] = [salts, ours].map(|it| {
        match (
            it.get("result").unwrap_or_default().as_bool(),
            it.get("changes").is_some_and(|it| it.is_truthy()),
        ) {
            (Some(false), _) => "fails",
            (Some(true), false) => "is already right",
            _ => "would change",
        }
    });
    (salts != ours).then(|| format!("{salts} with Salt, and {ours} with salar"))
}

fn differences(
    stage: &str,
    answers: [Value; 2],
    differ: fn(&Value, &Value) -> Option<String>,
) -> Vec<String> {
    let [salts, ours] = match answers.each_ref().map(by_title) {
        [Some(salts), Some(ours)] => [salts, ours],
        [None, None] => return vec![format!("the {stage} fails with both")],
        [None, _] => return vec![format!("the {stage} fails with Salt")],
        _ => return vec![format!("the {stage} fails with salar; `salar check` says why")],
    };
    let mut found = Vec::new();
    for (title, theirs) in salts.entries().iter() {
        let difference = ours
            .lookup(title)
            .map_or_else(|| Some(format!("is only in Salt's {stage}")), |it| differ(theirs, &it));
        found.extend(difference.map(|it| format!("{title} {it}")));
    }
    let only = |all: &Map, other: &Map, is_shared| {
        all.keys()
            .into_iter()
            .filter(|it| other.lookup(it).is_some() == is_shared)
            .collect::<Vec<_>>()
    };
    found.extend(
        only(&ours, &salts, false)
            .iter()
            .map(|title| format!("{title} is only in salar's {stage}")),
    );
    let swapped =
        only(&salts, &ours, true).into_iter().zip(only(&ours, &salts, true)).find(|(a, b)| a != b);
    found.extend(
        swapped
            .filter(|_| stage == "dry run")
            .map(|(a, b)| format!("Salt runs {a} where salar runs {b}")),
    );
    found
}

/// Returns a sentence for each difference in what the top file gives this machine. `folder` is a minion's configuration.
#[expect(
    clippy::disallowed_methods,
    reason = "a scratch folder is salar's own, and Salt needs the roots as they were set"
)]
pub fn compare(job: &Job, folder: Option<&Path>) -> Result<Vec<String>> {
    let scratch = job.host().scratch_dir()?;
    let opts = job.settings().opts();
    let settings = map! { "id" => job.id(), "file_client" => "local", "root_dir" => scratch.path().to_path_buf(), "file_roots" => opts.get("file_roots"), "pillar_roots" => opts.get("pillar_roots") };
    let text = json::dump(&settings.into(), &Default::default())?;
    OwnFiles::new(job.host(), scratch.path())
        .write_transient(scratch.path().join("minion"), text.as_bytes())?;
    let unmasked = job.with_settings(
        job.settings().with(&Overrides::new().set(OutputSettings::SHOW_SECRETS, true))?,
    );
    let both = |function, is_dry: bool| {
        let words: Vec<_> = [function].into_iter().chain(is_dry.then_some("test=True")).collect();
        let salts = ask_salt(job, folder.unwrap_or(scratch.path()), &words)?;
        let ours = unmasked
            .call(function, if is_dry { Args::new().with("test", true) } else { Args::new() })?
            .output
            .to_value();
        // Through JSON, as Salt's answer has come.
        Ok::<_, salar_data::Error>([
            salts,
            json::load_str(&json::dump(&ours, &Default::default())?)
                .context(|| "salar's answer")?,
        ])
    };
    let mut found = differences("compilation", both("state.show_lowstate", false)?, of_chunks);
    found.extend(differences("dry run", both("state.apply", true)?, of_results));
    Ok(found.iter().map(|it| job.secrets().redact(it).into()).collect())
}
