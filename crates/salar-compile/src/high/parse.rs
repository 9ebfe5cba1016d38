//! Reads the declarations of one rendered file, in every form that Salt takes.

use salar_data::{Map, Result, Str, Value, bail, error};

use super::{Block, Declaration, High, Item};
use crate::Problems;
use crate::includers::Includers;
use crate::site::Site;

/// The file that is being read.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub sls: Option<&'a Str>,
    pub saltenv: Option<&'a Str>,
    pub included_from: &'a Includers,
}

impl High {
    /// Reads high data that was given as a value and not as files.
    pub fn from_map(data: &Map, problems: &mut Problems) -> Self {
        let mut high = Self::default();
        high.read(
            data,
            Owner { sls: None, saltenv: None, included_from: &Includers::default() },
            &Site::default(),
            problems,
        );
        if let Some(Value::List(_)) = data.get("include") {
            problems.error(error!("`include` works only in an SLS file"));
        }
        high
    }

    /// Makes high data of one state, such as `file.managed`, that belongs to no SLS.
    pub fn single(id: &Value, function: &str, arguments: &Map, problems: &mut Problems) -> Self {
        let items: Value = arguments.entries().iter().map(|pair| Map::from_iter([pair])).collect();
        let mut high = Self::default();
        let owner = Owner { sls: None, saltenv: None, included_from: &Includers::default() };
        let parsed = declaration(
            id,
            &salar_data::map! { function => items }.into(),
            owner,
            &Site::default(),
            problems,
        );
        problems.take(parsed.and_then(|parsed| high.declare(parsed)));
        high
    }

    pub(super) fn read(&mut self, data: &Map, owner: Owner, file: &Site, problems: &mut Problems) {
        for (key, body) in data.entries().iter() {
            let site = file.key(key.to_str());
            let result = match (key.as_str(), body) {
                (Some("include"), Value::List(_)) => Ok(()),
                (Some("exclude" | "__exclude__"), Value::List(list)) => {
                    self.read_exclusions(&list.items())
                }
                (Some(word @ ("include" | "exclude")), _) => {
                    Err(error!("`{word}` takes a list, not {}", body.kind()))
                }
                (Some("extend" | "__extend__"), _) => {
                    self.read_extensions(body, owner, &site, problems)
                }
                (Some(id), _) if id.starts_with("__") => Ok(()),
                _ => declaration(key, body, owner, &site, problems)
                    .and_then(|parsed| self.declare(parsed)),
            };
            problems.take(result.map_err(|error| site.blame(error)));
        }
    }

    fn read_exclusions(&mut self, exclusions: &[Value]) -> Result<()> {
        for exclusion in exclusions {
            if exclusion.as_str().is_none()
                && exclusion.get("sls").is_none()
                && exclusion.get("id").is_none()
            {
                bail!("each entry of `exclude` is `sls: NAME` or `id: NAME`");
            }
            self.exclude(exclusion.clone());
        }
        Ok(())
    }

    fn read_extensions(
        &mut self,
        body: &Value,
        owner: Owner,
        site: &Site,
        problems: &mut Problems,
    ) -> Result<()> {
        // `state.show_sls` prints a list of maps, which `state.high` may be given back.
        for group in body.as_list().map_or_else(|| vec![body.clone()], |list| list.to_vec()) {
            let Value::Map(group) = group else {
                bail!("`extend` takes a map of ids, not {}", body.kind())
            };
            for (id, body) in group.entries().iter() {
                let site = site.key(id.to_str());
                let parsed = declaration(
                    id,
                    body,
                    Owner { included_from: &Includers::default(), ..owner },
                    &site,
                    problems,
                );
                self.extensions.extend(problems.take(parsed.map_err(|error| site.blame(error))));
            }
        }
        Ok(())
    }

    fn declare(&mut self, declaration: Declaration) -> Result<()> {
        if let Some(first) = self.declarations.get(&declaration.id) {
            let error = error!("the id `{}` is declared twice", declaration.id)
                .at(declaration.site.location());
            return Err(match first.site.location() {
                Some(location) => error.via("first declared at", location),
                None => error,
            });
        }
        self.declarations.insert(declaration.id.clone(), declaration);
        Ok(())
    }
}

fn declaration(
    id: &Value,
    body: &Value,
    owner: Owner,
    site: &Site,
    problems: &mut Problems,
) -> Result<Declaration> {
    let Value::Str(id) = id else {
        return Err(error!("the id `{id}` is {}, not text", id.kind()).hint("put it in quotes"));
    };
    let blocks = match body {
        Value::Str(function) if function.contains('.') => vec![block(function, &[], site.clone())],
        Value::Map(body) => blocks(id, body, site, problems),
        other => {
            let error = error!("the id `{id}` holds {}, not a state", other.kind());
            return Err(error.hint("write `module.function:` below it, with no dash"));
        }
    };
    let given = |key| body.get(key).map(|value| value.to_str());
    Ok(Declaration {
        id: id.clone(),
        sls: given("__sls__").or_else(|| owner.sls.cloned()),
        saltenv: given("__env__").or_else(|| owner.saltenv.cloned()),
        included_from: match body.get("__sls_included_from__") {
            Some(chain) => {
                let names = chain.one_or_many().into_iter().rev();
                names.fold(Includers::default(), |outer, name| outer.then(name.to_str()))
            }
            None => owner.included_from.clone(),
        },
        blocks,
        excluded: false,
        site: site.clone(),
    })
}

fn blocks(id: &str, body: &Map, site: &Site, problems: &mut Problems) -> Vec<Block> {
    let (mut plain, mut dotted) = (Vec::<Block>::with_capacity(body.len()), Vec::new());
    for (key, items) in body.entries().iter() {
        let key = key.to_str();
        let site = site.key(key.clone());
        let fault = match items {
            _ if key.starts_with("__") => continue,
            // Salt 3006 passes over these, and 3008 refuses them.
            Value::List(items)
                if (key == "require" || key == "watch")
                    && items.items().iter().all(|it| it.as_str().is_none()) =>
            {
                let warning = error!(
                    "this `{key}` has no effect, since it stands beside the states of `{id}`"
                );
                problems.warn(site.blame(warning.hint("indent it below a state, with a dash")));
                continue;
            }
            Value::List(items) => {
                let block = block(&key, &items.items(), site.clone());
                if !plain.iter().chain(&dotted).any(|other| other.module == block.module) {
                    if key.contains('.') { &mut dotted } else { &mut plain }.push(block);
                    continue;
                }
                error!("the id `{id}` has two `{}` states", block.module)
                    .hint("give each an id of its own")
            }
            Value::None => {
                error!("`{key}` has a colon but no arguments").hint(format!("write `{key}: []`"))
            }
            other => error!("the arguments of `{key}` are {}, not a list", other.kind())
                .hint("start each with `- `"),
        };
        problems.error(site.blame(fault));
    }
    // Salt numbers the `module: [function]` form first.
    plain.append(&mut dotted);
    plain
}

fn block(key: &str, items: &[Value], site: Site) -> Block {
    let mut parts = key.split('.');
    let module = parts.next().unwrap_or_default().into();
    let written = items
        .iter()
        .enumerate()
        .map(|(index, value)| Item { value: value.clone(), site: site.index(index) });
    let function = parts.next().map(|function| Item { value: function.into(), site: site.clone() });
    // `order` is added later.
    let mut all = Vec::with_capacity(items.len() + 2);
    all.extend(written.chain(function));
    Block { module, items: all, site, fault: None }
}
