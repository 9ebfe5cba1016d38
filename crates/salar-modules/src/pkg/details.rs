//! What a package says of itself.

use salar_data::{Map, Result, Str, Value, bail, map, time};
use salar_engine::{Arguments, Call, Function};

use super::manager::{Family, Packages};
use super::options::Repositories;
use crate::field::Word;
use crate::program::{stdout, untranslated};

/// Salt's name for each fact, dpkg's field, and rpm's tag. The description is last, as it has many lines.
const FACTS: [(&str, &str, &str); 14] = [
    ("name", "Package", "NAME"),
    ("version", "Version", "VERSION"),
    ("revision", "binary:Revision", ""),
    ("release", "", "RELEASE"),
    ("architecture", "Architecture", ""),
    ("arch", "", "ARCH"),
    ("packager", "Maintainer", "PACKAGER"),
    ("source", "source:Package", "SOURCERPM"),
    ("group", "Section", "GROUP"),
    ("vendor", "Origin", "VENDOR"),
    ("url", "Homepage", "URL"),
    ("license", "", "LICENSE"),
    ("install_date", "db-fsys:Last-Modified", "INSTALLTIME"),
    ("description", "Description", "DESCRIPTION"),
];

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
        let packages = Packages::new(cx.session, cx.host)?;
        let (names, all) = (installed(&packages, &self.names, self.failhard)?, Map::new());
        if names.is_empty() {
            return Ok(all.into());
        }
        let is_apt = packages.family == Family::Apt;
        let (mark, query) = match is_apt {
            true => ('$', ["dpkg-query", "--show", "--showformat"]),
            false => ('%', ["rpm", "--query", "--queryformat"]),
        };
        let fields = FACTS.map(|(_, dpkg, rpm)| match if is_apt { dpkg } else { rpm } {
            "" => String::new(),
            field => format!("{mark}{{{field}}}"),
        });
        let format = fields.join("\\n") + if is_apt { "\\n\u{1e}" } else { "\u{1e}" };
        let words = query.into_iter().chain([&*format]).chain(names.iter().map(String::as_str));
        for record in
            stdout(query[0], cx.host.query(&untranslated(words))?)?.split_terminator('\u{1e}')
        {
            let facts = FACTS.iter().map(|(key, ..)| *key).zip(record.splitn(FACTS.len(), '\n'));
            let facts: Map = facts.filter(|(_, fact)| !["", "(none)"].contains(fact)).collect();
            let name = facts.get("name").unwrap_or_default();
            if let Some(seconds) =
                facts.get("install_date").and_then(|it| it.as_str()?.parse().ok())
            {
                let date =
                    time::strftime(&time::from_timestamp_utc(seconds)?, "%Y-%m-%dT%H:%M:%SZ")?;
                facts.insert("install_date", date);
            }
            let terms =
                cx.host.read_text(format!("/usr/share/doc/{name}/copyright"))?.unwrap_or_default();
            let licences =
                terms.lines().filter_map(|line| line.strip_prefix("License:")).map(str::trim);
            let licences =
                Vec::from_iter(std::collections::BTreeSet::from_iter(licences)).join(", ");
            if is_apt && !licences.is_empty() {
                facts.insert("license", licences);
            }
            all.insert(name, facts);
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
        let (packages, files) = (Packages::new(cx.session, cx.host)?, Map::new());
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
        let (packages, all) = (Packages::new(cx.session, cx.host)?, Map::new());
        if packages.family != Family::Apt {
            bail!("this needs apt");
        }
        packages.refresh(Some(self.refresh), &Repositories::default())?;
        let wanted: Vec<_> = self.filter.iter().flat_map(|fields| fields.split(',')).collect();
        let words = ["apt-cache", "show"].into_iter().chain(self.names.iter().map(|name| &**name));
        // It fails when it knows none of them.
        for record in cx.host.query(&untranslated(words))?.stdout_text().split("\n\n") {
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
