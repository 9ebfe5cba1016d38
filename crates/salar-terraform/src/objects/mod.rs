//! The resources for networks, pools, volumes and the other things that [`Object`] handles.

mod kinds;

use kinds::{SORTS, Sort};
use salar_data::{self as data, Map, Result, error};
use salar_incus::{Config, Devices, Object, Rules, Settings};

use crate::instance::settings::{self, device_schema, refreshed};
use crate::place;
use crate::resource::{Plan, Problems, ProviderContext, Resource};
use crate::schema::{Attribute, Block, FLAG, MAP, TEXT};
use crate::value::Value;

/// Returns a resource for each kind of object.
pub fn all() -> impl Iterator<Item = Box<dyn Resource>> {
    SORTS.into_iter().map(|sort| Box::new(sort) as _)
}

fn rule_schema(fields: &[&'static str]) -> Block {
    let is_required = |name: &str| ["action", "listen_port", "target_address"].contains(&name);
    let about = "As in the server's own documentation.";
    Block::of(fields.iter().map(|name| {
        if is_required(name) {
            Attribute::required(name, TEXT, about)
        } else {
            Attribute::optional(name, TEXT, about)
        }
    }))
}

/// Returns the entries of a map or of a block that are text, and not empty.
fn texts(map: &Value) -> Map {
    map.entries()
        .filter_map(|(key, value)| Some((key, value.text().filter(|it| !it.is_empty())?)))
        .collect()
}

/// Returns the blocks for a record's rules. A declared block that means the same as a rule stands for it.
fn rule_blocks(declared: &Value, live: &Rules, fields: &[&'static str]) -> Value {
    let block = |rule: data::Value| {
        let is_same =
            |block: &&Value| Rules(vec![texts(block)]).normal().one_or_many() == [rule.clone()];
        declared.items().iter().find(is_same).cloned().unwrap_or_else(|| {
            let mut block = rule_schema(fields).blank();
            let given =
                |name: &str| rule.get(name).filter(|it| name != "state" || *it != "enabled");
            fields.iter().for_each(|name| block.set(name, given(name).map(|it| it.to_string())));
            block
        })
    };
    live.normal().one_or_many().into_iter().map(block).collect()
}

impl Sort {
    fn locate(&self, cx: &ProviderContext, state: &Value) -> Result<Object> {
        let name = state[self.naming].text().unwrap_or_default().into();
        Ok(Object { client: place::client(cx, state)?, kind: (self.kind)(state), name })
    }

    fn id_parts(&self) -> Vec<&'static str> {
        self.holder.iter().map(|(name, _)| *name).chain([self.naming]).collect()
    }

    /// Returns the settings that turn what `old` declares into what `new` does.
    fn settings(&self, old: &Value, new: &Value) -> Result<Settings> {
        let mut keys = Vec::new();
        for (key, value) in
            new["config"].entries().filter(|(key, value)| old["config"][key] != **value)
        {
            keys.extend(
                value
                    .text()
                    .map(|text| (key.into(), Some(text.into()).filter(|_| !text.is_empty()))),
            );
        }
        let dropped = old["config"]
            .entries()
            .filter(|(key, _)| new["config"][key].is_null() && !self.keeps(key));
        keys.extend(dropped.map(|(key, _)| (key.into(), None)));
        let devices = Map::new();
        for (device, is_kept) in old["device"]
            .items()
            .iter()
            .map(|it| (it, false))
            .chain(new["device"].items().iter().map(|it| (it, true)))
        {
            let properties = texts(&device["properties"]);
            properties.insert("type", device["type"].text());
            devices.insert(device["name"].text(), is_kept.then_some(properties));
        }
        Ok(Settings {
            config: Config(keys),
            devices: Devices::read(&devices)?,
            description: new["description"].text().map(Into::into),
            rules: self
                .rules
                .iter()
                .map(|(block, list, _)| {
                    (*list, Rules(new[block].items().iter().map(texts).collect()))
                })
                .collect(),
            members: Vec::new(),
        })
    }

    /// Gives the state what the server has. With `is_whole`, it also gets the keys that the server filled in.
    fn observe(&self, object: &Object, record: &data::Value, state: &mut Value, is_whole: bool) {
        let field = |name: &str| record.get(name).unwrap_or_default();
        let parts: Vec<_> =
            self.id_parts().into_iter().filter_map(|name| state[name].text()).collect();
        place::identify(&object.client, &parts.join("/"), state);
        if self.is_snapshot() {
            state.set("stateful", field("stateful").is_truthy());
            return state.set("created_at", field("created_at").as_str());
        }
        let config = field("config");
        let is_users = |key: &str| !key.starts_with("volatile.");
        let mut fresh = refreshed(&state["config"], &config, "", |key| {
            is_users(key) && (is_whole || !self.fills(key))
        });
        for (key, declared) in state["config"].entries() {
            if config
                .as_map()
                .zip(declared.text())
                .is_some_and(|(live, text)| object.kind.satisfies(live, key, text))
            {
                fresh.set(key, declared);
            }
        }
        // A declared value may be sensitive, and Terraform would show it here.
        let is_filled = |key: &str| {
            self.fills(key) && (fresh[key].is_null() || fresh[key].text() == Some("auto"))
        };
        state.set(
            "filled_config",
            refreshed(&Value::Map(Default::default()), &config, "", is_filled),
        );
        state.set("config", fresh);
        state.set("description", field("description").as_str().unwrap_or_default());
        self.fixed.iter().for_each(|(name, ..)| state.set(name, field(name).as_str()));
        for (block, list, fields) in self.rules {
            state.set(block, rule_blocks(&state[block], &Rules::of(record, list), fields));
        }
        if self.has_devices() {
            settings::refresh_devices(&field("devices"), state);
        }
        if self.is_volume() {
            state.set("target", field("location").as_str().filter(|it| !["", "none"].contains(it)));
        }
    }

    fn require(&self, object: &Object) -> Result<data::Value> {
        object
            .find()?
            .ok_or_else(|| error!("the {} `{}` does not exist", object.kind.title(), object.name))
    }
}

impl Resource for Sort {
    fn name(&self) -> &'static str {
        self.name
    }

    fn schema(&self) -> Block {
        let found = |name, about| Attribute::optional(name, TEXT, about).or_computed();
        let mut all = vec![
            Attribute::required(self.naming, TEXT, "What the server knows it by.").replacing(),
            Attribute::computed("id", TEXT, "Its server, remote, project and name."),
        ];
        all.extend(
            self.holder.map(|(name, about)| Attribute::required(name, TEXT, about).replacing()),
        );
        all.extend(place::attributes());
        for &(name, about, is_required) in self.fixed {
            all.push(
                if is_required {
                    Attribute::required(name, TEXT, about)
                } else {
                    found(name, about)
                }
                .replacing(),
            );
        }
        all.extend(
            self.is_volume().then(|| found("target", "The member of a cluster.").replacing()),
        );
        if self.is_snapshot() {
            all.push(
                Attribute::optional("stateful", FLAG, "Save what is in its memory too.")
                    .or(false)
                    .replacing(),
            );
            all.push(Attribute::computed("created_at", TEXT, "When it was taken."));
        } else {
            all.push(found("description", "Its description."));
            all.push(Attribute::optional("config", MAP, "Configuration keys."));
            all.push(Attribute::computed(
                "filled_config",
                MAP,
                "The keys that the server has filled in by itself.",
            ));
        }
        let schema = self.rules.iter().fold(Block::of(all), |schema, (block, _, fields)| {
            schema.with(block, rule_schema(fields))
        });
        if self.has_devices() { schema.with("device", device_schema()) } else { schema }
    }

    fn data_schema(&self) -> Option<Block> {
        Some(
            self.schema()
                .for_reading(&[self.id_parts(), vec!["remote", "project", "target"]].concat(), &[]),
        )
    }

    fn validate(&self, config: &Value, problems: &mut Problems) {
        problems.require_content(
            config,
            &[self.id_parts(), vec!["remote", "project", "target"]].concat(),
        );
        settings::validate_devices(config, problems);
        if config["target"].text() == Some("none") {
            problems.refuse("target", "leave it out on a server that is in no cluster");
        }
    }

    fn plan(&self, cx: &ProviderContext, plan: &mut Plan) -> Result<()> {
        let (old, new) = (&plan.prior["config"], &plan.planned["config"]);
        let differs = |(key, _): (&str, _)| self.fills(key) && old[key] != new[key];
        if new.is_unknown() || old.entries().chain(new.entries()).any(differs) {
            plan.planned.set("filled_config", Value::UNKNOWN);
        }
        place::plan(cx, plan)
    }

    fn read(&self, cx: &ProviderContext, state: &mut Value, _: &mut Problems) -> Result<()> {
        let object = self.locate(cx, state)?;
        let (object, found) = cx
            .interrupt
            .during(move || place::unless_gone(object.find()).map(|found| (object, found)))?;
        match found {
            Some(record) => self.observe(&object, &record, state, false),
            None => *state = Value::Null,
        }
        Ok(())
    }

    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()> {
        let (object, settings) = (self.locate(cx, planned)?, self.settings(state, planned)?);
        cx.interrupt.check()?;
        let is_blank = |record: data::Value| {
            ["config", "devices"].iter().all(|it| !record.get(it).unwrap_or_default().is_truthy())
        };
        if !state.is_null()
            || (self.is_default_profile(planned) && is_blank(self.require(&object)?))
        {
            object.update(&settings)?;
        } else if object.find()?.is_some() {
            return Err(error!("the {} `{}` exists already", object.kind.title(), object.name)
                .hint("import it"));
        } else {
            let fixed: Map =
                self.fixed.iter().map(|(name, ..)| (*name, planned[name].text())).collect();
            planned["stateful"].flag().inspect(|flag| drop(fixed.insert("stateful", *flag)));
            object.create(&settings, &fixed)?;
        }
        // From here on, a failure leaves it in the state.
        *state = planned.clone();
        let mut observed = planned.clone();
        self.observe(&object, &self.require(&object)?, &mut observed, false);
        place::settle(state, planned, &observed);
        Ok(())
    }

    fn destroy(&self, cx: &ProviderContext, state: &Value) -> Result<()> {
        let object = self.locate(cx, state)?;
        match place::unless_gone(object.find())? {
            None => Ok(()),
            Some(_) if self.is_default_profile(state) => {
                object.update(&self.settings(state, &Value::Null)?)
            }
            Some(_) => object.delete(),
        }
    }

    fn import(&self, id: &str, state: &mut Value) -> Result<Vec<u8>> {
        place::import(id, &self.id_parts(), state).map(|()| Vec::new())
    }

    fn adopt(&self, cx: &ProviderContext, state: &mut Value) -> Result<()> {
        let object = self.locate(cx, state)?;
        let record = self.require(&object)?;
        object.require_finished(&record)?;
        self.observe(&object, &record, state, true);
        Ok(())
    }
}
