use salar_data::{Context, Map, Result, Source, Value, bail, error, keypath, merge, yaml};
use salar_engine::{Arguments, Call, Function, Module, function};

pub const MODULE: Module = Module {
    name: "sdb",
    summary: "Values from the environment or from YAML files, by `sdb://` address.",
    functions: &[function::<Get>("get")],
    states: &[],
};

/// Return the value at `sdb://PROFILE/KEY`. Anything else is returned as it is.
///
/// The profile is a map in the configuration or in pillar. Its `driver` is `env`, or `yaml` with a list of `files`.
#[derive(Arguments)]
struct Get {
    /// The address.
    uri: Value,
    /// Fail if it is not an `sdb://` address.
    #[arg(default)]
    strict: bool,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.strict && !self.uri.to_str().starts_with("sdb://") {
            bail!("the address does not start with sdb://");
        }
        resolve(cx, self.uri)
    }
}

/// Salt gives an address back when it has no such profile, and it would then be used as the value.
pub(crate) fn resolve(cx: &Call, value: Value) -> Result<Value> {
    let Some(address) = value.as_str().and_then(|text| text.strip_prefix("sdb://")) else {
        return Ok(value);
    };
    let (name, key) = address
        .split_once('/')
        .ok_or_else(|| error!("{value} is not of the form sdb://PROFILE/KEY"))?;
    let profile = match cx.session.opts().get(name) {
        Some(profile) => profile,
        None => cx
            .session
            .pillar()?
            .get(name)
            .ok_or_else(|| error!("there is no sdb profile `{name}`"))?,
    };
    let option = |key| profile.get(key).unwrap_or_default();
    match option("driver").to_str().as_str() {
        "env" => Ok(cx.host.env(key).into()),
        "yaml" if option("gpg").is_truthy() => {
            bail!("the sdb profile `{name}` asks for `gpg`, and salar cannot decrypt")
        }
        "yaml" => {
            Ok(keypath::get(&files(cx, &option("files"), &option("merge"))?.into(), key, ":")
                .into())
        }
        other => bail!("salar has no sdb driver `{other}`"),
    }
}

fn files(cx: &Call, paths: &Value, merging: &Value) -> Result<Map> {
    let strategy = merge::Strategy::parse(
        &merging.get("strategy").map_or("smart".into(), |name| name.to_str()),
    )?;
    let merge_lists = merging.get("merge_lists").is_some_and(|flag| flag.is_truthy());
    paths.one_or_many().iter().map(Value::to_string).try_fold(Map::new(), |merged, path| {
        let bytes = cx.host.read(&path)?.ok_or_else(|| error!("there is no file {path}"))?;
        match yaml::load_standard(&Source::sensitive(
            &path,
            String::from_utf8(bytes).context(|| path.clone())?,
        ))? {
            Value::None => Ok(merged),
            Value::Map(data) => merge::merge(&merged, &data, strategy, merge_lists),
            other => bail!("{path} holds {}, not a map", other.kind()),
        }
    })
}
