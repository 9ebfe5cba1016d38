//! What a package says of itself.

use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Call, Function};

use super::packages::Packages;
use crate::support::arguments::Word;

fn installed(packages: &Packages, names: &[Word], must_be: bool) -> Result<Vec<String>> {
    let inventory = packages.inventory()?;
    if names.is_empty() {
        return Ok(inventory.installed.keys().cloned().collect());
    }
    if let Some(name) = names.iter().find(|name| must_be && !inventory.has(name)) {
        bail!("the package {name} is not installed");
    }
    Ok(names.iter().filter(|name| inventory.has(name)).map(Word::to_string).collect())
}

/// Return the `version`, `description`, `install_date` and other facts of installed packages.
#[derive(Arguments)]
pub struct InfoInstalled {
    /// The packages. By default, all.
    #[arg(rest)]
    names: Vec<Word>,
    /// Fail if one is not installed. Otherwise it is left out.
    #[arg(default = true)]
    failhard: bool,
}

impl Function for InfoInstalled {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let names = installed(&packages, &self.names, self.failhard)?;
        let all = Map::new();
        if names.is_empty() {
            return Ok(all.into());
        }
        for facts in packages.manager.facts(cx.host, &names)? {
            all.insert(facts.get("name").unwrap_or_default(), facts);
        }
        Ok(all.into())
    }
}

/// Return the files of each of some `packages`.
#[derive(Arguments)]
pub struct FileDict {
    /// The packages. By default, all that are installed.
    #[arg(rest)]
    packages: Vec<Word>,
}

impl Function for FileDict {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let files = Map::new();
        for name in installed(&packages, &self.packages, true)? {
            let text = packages.manager.files(cx.host, &name)?;
            files.insert(name, text.lines().filter(|it| it.starts_with('/')).collect::<Value>());
        }
        Ok(map! { "errors" => Vec::<Value>::new(), "packages" => files }.into())
    }
}

/// With apt, return the fields of each version that the repositories have of packages.
#[derive(Arguments)]
pub struct Show {
    /// The packages.
    #[arg(rest)]
    names: Vec<Word>,
    /// Only these fields, as a list or joined by commas.
    filter: Vec<Str>,
    /// Refresh the package index first.
    #[arg(default)]
    refresh: bool,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let all = Map::new();
        let names: Vec<_> = self.names.iter().map(|name| &**name).collect();
        let records = packages.manager.show(&packages, &names, self.refresh)?;
        let wanted: Vec<_> = self.filter.iter().flat_map(|fields| fields.split(',')).collect();
        for record in records.split("\n\n") {
            let lines = record.lines().filter(|line| !line.starts_with(' '));
            let fields: Map = lines.filter_map(|line| line.split_once(": ")).collect();
            let [Some(name), Some(version)] = ["Package", "Version"].map(|key| fields.remove(key))
            else {
                continue;
            };
            let is_wanted = |key: &str| wanted.iter().any(|it| it.trim().eq_ignore_ascii_case(key));
            fields.edit(|all| all.retain(|key, _| wanted.is_empty() || is_wanted(&key.to_str())));
            let versions =
                all.lookup(&name).and_then(|it| it.as_map().cloned()).unwrap_or_default();
            versions.insert(version, fields);
            all.insert(name, versions);
        }
        Ok(all.into())
    }
}
