use salar_data::{Arguments, Map, Prerequisite, Result, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use crate::file::UserPath;

/// Keep a file of Apache's configuration, which is given as data.
#[derive(Arguments)]
pub struct Configfile {
    /// The absolute path.
    name: UserPath,
    /// The directives. A map is a section, whose key `this` holds its argument, and a list repeats its directive.
    #[arg(text)]
    config: Vec<Map>,
}

/// Spells a directive or a section. The blank lines are Salt's, so that its files are found to be right.
fn spell(name: &str, value: &Value) -> Result<String> {
    let parts = value.one_or_many();
    let this = parts.iter().rev().find_map(|part| part.get("this"));
    let lines = |pairs: Vec<(String, Value)>| {
        pairs.iter().map(|(name, it)| Ok(spell(name, it)? + "\n")).collect::<Result<String>>()
    };
    let are_several = parts.iter().filter(|part| part.get("this").is_some()).count() > 1;
    match (value, this.filter(|_| !are_several)) {
        (Value::Map(_), None) => Err(error!("the section `{name}` has no `this`")),
        (_, Some(this)) => {
            let entries = parts
                .iter()
                .filter_map(Value::as_map)
                .flat_map(Map::entries)
                .filter(|it| it.0 != "this");
            Ok(format!(
                "<{name} {this}>\n{}</{name}>\n",
                lines(entries.map(|(key, it)| (key.to_string(), it)).collect())?
            ))
        }
        (Value::List(_), None) => lines(parts.iter().map(|it| (name.into(), it.clone())).collect()),
        _ => Ok(format!("{name} {value}")),
    }
}

impl State for Configfile {
    type Work = (String, Map);
    const QUOTES_FILE: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let parts = self
            .config
            .iter()
            .flat_map(Map::entries)
            .map(|(name, value)| spell(&name.to_str(), &value));
        let new = parts.collect::<Result<Vec<_>>>()?.join("\n");
        let old = cx.host.read_lossy(self.name.absolute()?)?.unwrap_or_default();
        if old.trim() == new.trim() {
            return Ok(self.name.unchanged("is as it should be"));
        }
        let changes = map! { "old" => old, "new" => &new };
        Ok(Plan::change((new, changes.clone()), self.name.pending("would be written", changes))
            .creates(Prerequisite::path(&self.name)))
    }

    fn apply(&self, (text, changes): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        host.write(&self.name, text + "\n")?;
        Ok(self.name.done("was written", changes))
    }
}
