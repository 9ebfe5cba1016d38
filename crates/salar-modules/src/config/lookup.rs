use std::sync::LazyLock;

use salar_data::merge::{self, Strategy};
use salar_data::{Arguments, FromValue, Map, Result, Str, Value, error, glob, keypath, yaml};
use salar_engine::{Call, Function};

#[derive(Clone, Copy)]
enum Layer {
    Opts,
    Grains,
    Pillar,
    /// The `master` key of pillar.
    Master,
    Builtin,
}

impl Layer {
    /// Returns the layers that are not omitted, the strongest first.
    fn chosen(
        omit_opts: bool,
        omit_grains: bool,
        omit_pillar: bool,
        omit_master: bool,
    ) -> impl DoubleEndedIterator<Item = Self> {
        let layers = [Self::Opts, Self::Grains, Self::Pillar, Self::Master, Self::Builtin];
        let omitted = [omit_opts, omit_grains, omit_pillar, omit_master, false];
        layers.into_iter().zip(omitted).filter_map(|(layer, omitted)| (!omitted).then_some(layer))
    }

    /// Returns the data of this layer. Pillar is compiled only if the search gets that far.
    fn data(self, cx: &Call) -> Result<Map> {
        match self {
            Self::Opts => Ok(whole_configuration(cx)),
            Self::Grains => cx.grains(),
            Self::Pillar => cx.pillar(),
            Self::Master => match cx.pillar()?.get("master") {
                Some(Value::Map(master)) => Ok(master),
                _ => Ok(Map::new()),
            },
            Self::Builtin => {
                static DEFAULTS: LazyLock<Result<Value>> =
                    LazyLock::new(|| yaml::load_str(include_str!("defaults.yaml")));
                let defaults = Map::from_value(DEFAULTS.clone()?)?.shallow_copy();
                defaults.insert("user", cx.grains()?.get("username"));
                Ok(defaults)
            }
        }
    }
}

/// Returns the configuration as one map, for the functions in which a user names any setting.
#[expect(clippy::disallowed_methods, reason = "the user names the setting, and not the code")]
pub fn whole_configuration(cx: &Call) -> Map {
    cx.settings().opts().clone()
}

fn require_readable(cx: &Call, key: &str) -> Result<()> {
    if cx.settings().modules.unreadable_keys.iter().any(|it| it == key) {
        return Err(error!("`{key}` is encrypted or is a template in the inventory")
            .hint("move it to pillar"));
    }
    Ok(())
}

fn first(
    cx: &Call,
    layers: impl Iterator<Item = Layer>,
    find: impl Fn(Map) -> Option<Value>,
) -> Result<Option<Value>> {
    let mut found = layers.filter_map(|layer| layer.data(cx).map(&find).transpose());
    found.next().transpose()
}

/// Return a value from the configuration, the grains, pillar or pillar's `master` key: the first
/// of these that has it.
#[derive(Arguments)]
pub struct Get {
    /// The key, or a path such as `app:port`.
    key: Value,
    /// What to return when there is no such key.
    #[arg(default = "")]
    default: Value,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
    /// Merge all the sources instead, with the strategy `recurse` or `overwrite`. None is omitted.
    merge: Option<Value>,
    /// Skip the configuration.
    #[arg(default)]
    omit_opts: bool,
    /// Skip pillar.
    #[arg(default)]
    omit_pillar: bool,
    /// Skip pillar's `master` key.
    #[arg(default)]
    omit_master: bool,
    /// Skip the grains.
    #[arg(default)]
    omit_grains: bool,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        self.key
            .as_str()
            .and_then(|key| key.split(&*self.delimiter).next())
            .map(|top| require_readable(cx, top))
            .transpose()?;
        let find = |data: Map| keypath::get_by(&data.into(), &self.key, &self.delimiter);
        let found = match &self.merge {
            Some(strategy) => find(self.merged(cx, strategy)?),
            None => first(
                cx,
                Layer::chosen(self.omit_opts, self.omit_grains, self.omit_pillar, self.omit_master),
                find,
            )?,
        };
        let found = found.map(|value| crate::sdb::resolve(cx, value)).transpose()?;
        Ok(found.unwrap_or(self.default))
    }
}

impl Get {
    /// Merges only the top-level key that is asked for, which spares listing the grains.
    fn merged(&self, cx: &Call, strategy: &Value) -> Result<Map> {
        let strategy = match strategy.as_str() {
            Some("overwrite") => Strategy::Overwrite,
            Some("recurse") => Strategy::Recurse,
            _ => {
                log::warn!(
                    "`config.get` merges by `recurse` or `overwrite`; taking `{strategy}` as `recurse`"
                );
                Strategy::Recurse
            }
        };
        let top = match &self.key {
            Value::Str(path) => path.split(&*self.delimiter).next().into(),
            steps => steps.one_or_many().into_iter().next().unwrap_or_default(),
        };
        Layer::chosen(false, false, false, false).rev().try_fold(Map::new(), |below, layer| {
            let above: Map =
                layer.data(cx)?.lookup(&top).map(|value| (&top, value)).into_iter().collect();
            merge::replica(&merge::merge(&below, &above, strategy, false)?)
        })
    }
}

/// Return a top-level value from the configuration, the grains, pillar or pillar's `master` key.
#[derive(Arguments)]
pub struct Setting {
    /// The key. It is not a path.
    value: Str,
    /// What to return when there is no such key: by default empty text, or an empty map.
    default: Option<Value>,
    /// Skip the configuration.
    #[arg(default)]
    omit_opts: bool,
    /// Skip the grains.
    #[arg(default)]
    omit_grains: bool,
    /// Skip pillar.
    #[arg(default)]
    omit_pillar: bool,
    /// Skip pillar's `master` key.
    #[arg(default)]
    omit_master: bool,
    /// Skip all four, and look only at the built-in defaults.
    #[arg(default)]
    omit_all: bool,
    /// Take the key as a glob, and return a map of all that match.
    #[arg(default)]
    wildcard: bool,
}

impl Function for Setting {
    fn call(self, cx: &Call) -> Result<Value> {
        require_readable(cx, &self.value)?;
        let all = self.omit_all;
        let layers = Layer::chosen(
            all || self.omit_opts,
            all || self.omit_grains,
            all || self.omit_pillar,
            all || self.omit_master,
        );
        if !self.wildcard {
            let found = first(cx, layers, |data| data.get(&self.value))?;
            return Ok(found.or(self.default).unwrap_or_else(|| "".into()));
        }
        let found = gather(cx, layers.rev(), |key| glob::matches(&self.value, key))?;
        Ok(self.default.filter(|_| found.is_empty()).unwrap_or(found.into()))
    }
}

/// Returns the entries whose keys are `wanted`. A later layer wins.
fn gather(
    cx: &Call,
    layers: impl Iterator<Item = Layer>,
    wanted: impl Fn(&str) -> bool,
) -> Result<Map> {
    let found = Map::new();
    for layer in layers {
        let entries = layer.data(cx)?.entries();
        found
            .update(&entries.iter().filter(|(key, _)| key.as_str().is_some_and(&wanted)).collect());
    }
    Ok(found)
}

/// Return a top-level list or map, put together from the configuration and pillar.
#[derive(Arguments)]
pub struct Merge {
    /// The key.
    value: Str,
    /// What to return when there is no such key.
    #[arg(default = "")]
    default: Value,
    /// Skip the configuration.
    #[arg(default)]
    omit_opts: bool,
    /// Skip pillar's `master` key.
    #[arg(default)]
    omit_master: bool,
    /// Skip pillar.
    #[arg(default)]
    omit_pillar: bool,
}

impl Function for Merge {
    fn call(self, cx: &Call) -> Result<Value> {
        let layers = [
            (Layer::Opts, self.omit_opts),
            (Layer::Master, self.omit_master),
            (Layer::Pillar, self.omit_pillar),
            (Layer::Builtin, false),
        ];
        let mut merged = Value::None;
        for (layer, _) in layers.into_iter().filter(|(_, omitted)| !omitted) {
            merged = match (merged, layer.data(cx)?.get(&self.value).unwrap_or_default()) {
                (Value::None, weaker) => weaker,
                (Value::Map(stronger), Value::Map(weaker)) => {
                    weaker.update(&stronger);
                    weaker.into()
                }
                (Value::List(stronger), Value::List(weaker)) => {
                    [stronger.to_vec(), weaker.to_vec()].concat().into()
                }
                (stronger, _) => stronger,
            };
        }
        Ok(if merged.is_none() { self.default } else { merged })
    }
}

/// Return the settings whose names start with a prefix and a dot.
#[derive(Arguments)]
pub struct DotVals {
    /// The prefix, such as `mysql`.
    value: Str,
}

impl Function for DotVals {
    fn call(self, cx: &Call) -> Result<Value> {
        let prefix = format!("{}.", self.value);
        gather(cx, [Layer::Master, Layer::Opts].into_iter(), |key| key.starts_with(&prefix))
            .map(Value::Map)
    }
}

/// Return the whole configuration.
#[derive(Arguments)]
pub struct Items;

impl Function for Items {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(whole_configuration(cx).into())
    }
}
