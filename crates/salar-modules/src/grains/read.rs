use salar_data::{Arguments, Map, Result, Str, Value, keypath};
use salar_engine::{Call, Function};

use crate::support::filter_by::Layers;

fn find(cx: &Call, key: &Value, delimiter: &str) -> Result<Option<Value>> {
    Ok(keypath::get_by(&cx.grains()?.into(), key, delimiter))
}

/// Return one grain.
#[derive(Arguments)]
pub struct Get {
    /// The grain, or a path into one such as `site:rack`.
    key: Value,
    /// What to return when there is no such grain.
    #[arg(default = "")]
    default: Value,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
    /// When false, return a copy instead of the grain itself.
    #[arg(default = true)]
    ordered: bool,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        match find(cx, &self.key, &self.delimiter)? {
            Some(value) if !self.ordered => value.deep_copy(),
            found => Ok(found.unwrap_or(self.default)),
        }
    }
}

/// Tell whether a grain exists.
#[derive(Arguments)]
pub struct HasValue {
    /// The grain, or a path into one.
    key: Value,
}

impl Function for HasValue {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(find(cx, &self.key, ":")?.is_some().into())
    }
}

/// Tell whether a grain and a value are the same as text.
#[derive(Arguments)]
pub struct Equals {
    /// The grain, or a path into one.
    key: Value,
    /// The value to compare it with.
    value: Value,
}

impl Function for Equals {
    fn call(self, cx: &Call) -> Result<Value> {
        let grain = find(cx, &self.key, ":")?.map(|grain| grain.to_str()).unwrap_or_default();
        Ok((grain == self.value.to_str()).into())
    }
}

/// Return some grains, as a map.
#[derive(Arguments)]
pub struct Item {
    /// The grains, or paths into them.
    #[arg(rest)]
    keys: Vec<Str>,
    /// The value of a grain that does not exist.
    #[arg(default = "")]
    default: Value,
    /// What separates the steps of a path.
    #[arg(default = ":")]
    delimiter: Str,
    /// Hide the machine's names and serial number.
    #[arg(default)]
    sanitize: bool,
}

impl Function for Item {
    fn call(self, cx: &Call) -> Result<Value> {
        let grains = cx.grains()?.into();
        let value = |key| {
            keypath::get(&grains, key, &self.delimiter).unwrap_or_else(|| self.default.clone())
        };
        Ok(sanitized(self.keys.iter().map(|key| (key, value(key))).collect(), self.sanitize))
    }
}

/// Return all the grains.
#[derive(Arguments)]
pub struct Items {
    /// Hide the machine's names and serial number.
    #[arg(default)]
    sanitize: bool,
}

impl Function for Items {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(sanitized(cx.grains()?.shallow_copy(), self.sanitize))
    }
}

fn sanitized(grains: Map, wanted: bool) -> Value {
    if !wanted {
        return grains.into();
    }
    for (key, value) in grains.entries().iter() {
        let hidden = match key.as_str().unwrap_or_default() {
            "domain" => "DOMAINNAME".to_owned(),
            "fqdn" | "id" => "MINION.DOMAINNAME".to_owned(),
            "host" | "localhost" | "nodename" => "MINION".to_owned(),
            "serialnumber" => {
                let serial = value.to_str();
                let shown = serial.chars().count() * 3 / 4;
                serial.chars().enumerate().map(|(at, c)| if at < shown { c } else { 'X' }).collect()
            }
            _ => continue,
        };
        grains.insert(key, hidden);
    }
    grains.into()
}

/// Return the names of all the grains, sorted.
#[derive(Arguments)]
pub struct Ls;

impl Function for Ls {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut names = cx.grains()?.keys();
        names.sort_by_key(Value::to_str);
        Ok(names.into())
    }
}

/// Choose one of several cases by the value of a grain.
#[derive(Arguments)]
pub struct FilterBy {
    /// The cases. A key may be a glob.
    lookup_dict: Map,
    /// The grain, or a path into one. Of a list, the first member that matches counts.
    #[arg(default = "os_family")]
    grain: Value,
    #[arg(flatten)]
    layers: Layers,
}

impl Function for FilterBy {
    fn call(self, cx: &Call) -> Result<Value> {
        self.layers.choose(&self.lookup_dict, cx.grains()?, &self.grain)
    }
}
