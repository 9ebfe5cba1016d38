//! A whole configuration, and the ways to derive another from it.

use std::path::PathBuf;

use salar_data::secrets::Secrets;
use salar_data::{FromValue, Map, Result, Str, Value, map};
use salar_host::Host;

use crate::settings::*;
use crate::{Declaration, Imposed, Key, Overrides, Reader, Settings};

/// The part that a process plays, which decides its configuration file and its defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Master,
    Minion,
}

impl Role {
    /// Returns the role's name, which is also that of its main configuration file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Minion => "minion",
        }
    }
}

/// The settings of one subject, as the reference lists them.
pub struct Section {
    pub title: &'static str,
    pub doc: &'static str,
    /// The one role that reads these settings. The other may use their names for its own data.
    pub role: Option<Role>,
    pub declarations: &'static [Declaration],
}

/// What a configuration knows beside its values.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// A file or a flag has set `master`, so it is not the default.
    pub names_master: bool,
    pub secrets: Secrets,
}

macro_rules! sections {
    ($($field:ident: $settings:ident, $title:literal, $role:expr;)*) => {
        /// The configuration of a master, a minion or a command. Its fields do not change: a job or
        /// a run that needs other values derives its own with [`Config::with`].
        #[derive(Clone)]
        pub struct Config {
            $(pub $field: $settings,)*
            pub role: Role,
            values: Map,
            origin: Origin,
        }

        /// Every subject, in the order of the reference.
        pub const SECTIONS: &[Section] = &[$(Section {
            title: $title,
            doc: $settings::DOC,
            role: $role,
            declarations: $settings::DECLARATIONS,
        }),*];

        impl Config {
            pub(crate) fn read(reader: &Reader, origin: Origin) -> Result<Self> {
                let unset = Reader { values: &Map::new(), ..*reader };
                let choose = |only: Option<Role>| {
                    if only.is_none_or(|only| only == reader.role) { reader } else { &unset }
                };
                Ok(Self {
                    $($field: $settings::read(choose($role))?,)*
                    role: reader.role,
                    values: reader.values.clone(),
                    origin,
                })
            }
        }
    };
}

sections! {
    machine: MachineSettings, "The machine", None;
    process: ProcessSettings, "Folders and logs", None;
    sources: SourceSettings, "Sources of files and pillar", None;
    top: TopSettings, "Environments and top files", None;
    pillar: PillarSettings, "Pillar", None;
    render: RenderSettings, "Rendering", None;
    run: RunSettings, "State runs", None;
    modules: ModuleSettings, "Modules", None;
    downloads: DownloadSettings, "Downloads", None;
    gpg: SecretSettings, "Secrets", None;
    output: OutputSettings, "Output", None;
    ssh: SshSettings, "SSH hosts and agents", None;
    fleet: FleetSettings, "Master and minion", None;
    plugins: PluginSettings, "Beacons, engines and returners", None;
    minion: MinionSettings, "The minion", Some(Role::Minion);
    master: MasterSettings, "The master", Some(Role::Master);
    keys: KeySettings, "The master's keys", Some(Role::Master);
    delegation: DelegationSettings, "Peers, users, uploads and syndics", Some(Role::Master);
    api: ApiSettings, "The HTTP API", Some(Role::Master);
}

pub(crate) fn declarations() -> impl Iterator<Item = &'static Declaration> {
    SECTIONS.iter().flat_map(|section| section.declarations)
}

/// Returns the defaults that templates see in `opts`.
pub(crate) fn visible_defaults(role: Role) -> Map {
    let is_master = role == Role::Master;
    let command = if is_master { "salt-master" } else { "salt-call" };
    let mut defaults = vec![("__cli", command.into()), ("__role", role.name().into())];
    for section in SECTIONS.iter().filter(|it| is_master || it.role != Some(Role::Master)) {
        let is_visible = |it: &&Declaration| it.in_opts || is_master && it.master_default.is_some();
        let visible = section.declarations.iter().filter(is_visible);
        defaults.extend(visible.map(|it| (it.name, it.default_for(role).unwrap_or_default())));
    }
    defaults.sort_by_key(|(name, _)| *name);
    defaults.into_iter().collect()
}

impl Config {
    /// Makes a configuration from the defaults and these overrides, with no file.
    pub fn new(role: Role, overrides: &Overrides) -> Result<Self> {
        let values = visible_defaults(role);
        values.update(&overrides.0);
        let names_master = overrides.0.contains(MinionSettings::MASTER.0);
        Self::of(&values, role, Origin { names_master, ..Origin::default() })
    }

    fn of(values: &Map, role: Role, origin: Origin) -> Result<Self> {
        Self::read(&Reader { values, role, locate: &|_| None, warnings: None }, origin)
    }

    /// Returns a configuration with overrides laid over this one.
    pub fn with(&self, overrides: &Overrides) -> Result<Self> {
        let values = self.values.shallow_copy();
        values.update(&overrides.0);
        let mut origin = self.origin.clone();
        origin.names_master |= overrides.0.contains(MinionSettings::MASTER.0);
        Self::of(&values, self.role, origin)
    }

    /// Returns a configuration in which one setting is not set.
    pub fn without(&self, key: Key) -> Result<Self> {
        let values = self.values.shallow_copy();
        values.remove(key.0);
        Self::of(&values, self.role, self.origin.clone())
    }

    /// Returns a configuration in which the machine has an id: its host's name, if it had none.
    pub fn with_id(self, host: &Host) -> Result<Self> {
        if !self.machine.id.is_empty() {
            return Ok(self);
        }
        self.with(&Overrides::new().set(MachineSettings::ID, self.generated_id(host)))
    }

    /// Returns a configuration whose templates see a job's id as `opts.jid`, as they do in Salt.
    pub fn showing_jid(&self, jid: &str) -> Self {
        let values = self.values.shallow_copy();
        values.insert("jid", jid);
        Self { values, ..self.clone() }
    }

    /// Returns a copy that shares no list or map with this one, since templates may change those.
    pub fn isolated(&self) -> Result<Self> {
        Self::of(&self.values.deep_copy()?, self.role, self.origin.clone())
    }

    /// Returns the whole configuration as one map, for a tree's own code and for the functions that
    /// look up any name. A lint keeps all other code to the typed fields.
    pub fn opts(&self) -> &Map {
        &self.values
    }

    /// Returns the values that were decrypted while the configuration was loaded.
    pub fn secrets(&self) -> &Secrets {
        &self.origin.secrets
    }

    /// Tells whether a setting that salar lacks is turned on.
    pub(crate) fn values_ask_for(&self, name: &str) -> bool {
        self.values.is_on(name)
    }

    /// Tells whether a file or a flag names the master, which is otherwise Salt's default.
    pub fn names_master(&self) -> bool {
        self.origin.names_master
    }

    /// Returns `master` as it was written, which is one address or a list, for the grain of that name.
    pub fn master_as_written(&self) -> Value {
        self.values.get(MinionSettings::MASTER.0).unwrap_or_default()
    }

    /// Returns the environment of a `salt://` path when nothing else names one.
    pub fn saltenv(&self) -> Str {
        self.top.saltenv.clone().unwrap_or_else(|| "base".into())
    }

    /// Returns the one environment of the pillar roots that counts, if only one does.
    pub fn pillarenv(&self) -> Option<Str> {
        let from_saltenv = self.top.saltenv.as_ref().filter(|_| self.top.pillarenv_from_saltenv);
        self.top.pillarenv.as_ref().or(from_saltenv).cloned()
    }

    /// Returns the file that keeps the grains which states set. It is beside the configuration, or
    /// else in the cache folder.
    pub fn grains_file(&self) -> PathBuf {
        self.process.config_dir.as_ref().unwrap_or(&self.process.cachedir).join("grains")
    }

    fn those(&self, is_wanted: fn(&Declaration) -> bool) -> Overrides {
        let wanted = declarations().filter(|it| is_wanted(it));
        Overrides(wanted.filter_map(|it| Some((it.name, self.values.get(it.name)?))).collect())
    }

    /// Returns the settings that a controller sends to an agent.
    pub fn sent_to_agent(&self) -> Overrides {
        // An agent need only know that there are tops to ask for. Their settings may be secrets.
        let tops: Map =
            self.plugins.master_tops.keys().into_iter().map(|name| (name, ())).collect();
        self.those(|it| it.sent_to_agent)
            .set_some(PluginSettings::MASTER_TOPS, (!tops.is_empty()).then_some(tops))
    }

    /// Returns the settings that a master sends to its minions.
    pub fn sent_to_minions(&self) -> Overrides {
        self.those(|it| it.imposed.is_some())
    }

    /// Returns a minion's configuration as data, for the process of one of its jobs.
    pub fn to_value(&self) -> Value {
        let secrets = self.origin.secrets.list();
        map! { "values" => self.values.clone(), "secrets" => secrets }.into()
    }

    /// Reads what [`Config::to_value`] made.
    pub fn from_value(value: &Value) -> Result<Self> {
        let field = |name| value.get(name).unwrap_or_default();
        let secrets = Secrets::of(Vec::<Str>::from_value(field("secrets"))?);
        let origin = Origin { names_master: true, secrets };
        Self::of(&Map::from_value(field("values"))?, Role::Minion, origin)
    }
}

impl Overrides {
    /// Picks, from the settings that a master sent, those that a minion's state runs follow.
    pub fn imposed_by_master(sent: &Value) -> Self {
        let follows = |declaration: &Declaration| {
            let value = sent.get(declaration.name)?;
            match declaration.imposed? {
                Imposed::Replacing => Some((declaration.name, value)),
                Imposed::TurningOn if value.is_truthy() => Some((declaration.name, value)),
                Imposed::TurningOn | Imposed::OnSalt => None,
            }
        };
        let imposed = Self(declarations().filter_map(follows).collect());
        let top = sent.get(TopSettings::STATE_TOP.0);
        let top = top.as_ref().and_then(|top| top.as_str()?.strip_prefix("salt://"));
        imposed.set_some(TopSettings::STATE_TOP, top)
    }
}
