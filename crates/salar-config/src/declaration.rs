//! What is declared of a setting.

use salar_data::{Result, Value};

use crate::{Reader, Role};

/// The settings of one subject. Derive this on a struct, whose doc comments become the reference.
///
/// A field's name is the setting's. Each option of `#[setting(...)]` is a field of [`Declaration`].
/// A field with no `default` is off, or empty, until it is set.
pub trait Settings: Sized {
    /// The struct's doc comment, which introduces its table in the reference.
    const DOC: &'static str;
    /// One declaration for each field.
    const DECLARATIONS: &'static [Declaration];

    /// Reads every field.
    fn read(reader: &Reader) -> Result<Self>;
}

/// The name, type, default and manual of one setting, and where it travels.
pub struct Declaration {
    /// The name in a configuration file. For a family, it is the start of the names.
    pub name: &'static str,
    /// The manual.
    pub doc: &'static str,
    /// The type, in a word or two.
    pub kind: &'static str,
    /// The default. In text, `{role}` stands for `master` or `minion`.
    pub default: Option<fn() -> Value>,
    /// The default on a master, if it differs. Templates there see it in `opts`.
    pub master_default: Option<fn() -> Value>,
    /// Templates see the default in `opts`, as they do in Salt.
    pub in_opts: bool,
    /// The setting is a path that `root_dir` is put in front of.
    pub rooted: bool,
    /// The setting only tunes or shows things. A value of the wrong type then gets a warning and the
    /// default, where any other setting stops the start.
    pub tuning: bool,
    /// A controller sends the setting to its agents. Others stay behind, since some are secrets.
    pub sent_to_agent: bool,
    /// A master sends the setting to its minions.
    pub imposed: Option<Imposed>,
    /// The field is a map of all the settings whose names start alike, without that start.
    pub family: Option<Family>,
}

/// What a minion does with a setting that its master sends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Imposed {
    /// The master's value replaces the minion's own in state runs.
    Replacing,
    /// The master can turn the setting on, but not off.
    TurningOn,
    /// Only Salt's minions act on it.
    OnSalt,
}

/// The settings that belong to a family.
#[derive(Clone, Copy)]
pub enum Family {
    /// The family has the names with these endings.
    Listed(&'static [&'static str]),
    /// The family has every name with its start.
    Any,
}

/// The name of a declared setting, for [`Overrides`](crate::Overrides).
#[derive(Clone, Copy)]
pub struct Key(pub(crate) &'static str);

impl Declaration {
    /// A declaration with no options, which the derive fills in.
    pub(crate) const PLAIN: Self = Self {
        name: "",
        doc: "",
        kind: "",
        default: None,
        master_default: None,
        in_opts: false,
        rooted: false,
        tuning: false,
        sent_to_agent: false,
        imposed: None,
        family: None,
    };

    /// Returns the default for a master or a minion, if there is one.
    pub fn default_for(&self, role: Role) -> Option<Value> {
        let value = self.master_default.filter(|_| role == Role::Master).or(self.default)?();
        Some(match value.as_str().filter(|text| text.contains("{role}")) {
            Some(text) => text.replace("{role}", role.name()).into(),
            None => value,
        })
    }

    /// Tells whether a name in a configuration file is this setting's, or one of this family's.
    pub(crate) fn covers(&self, name: &str) -> bool {
        match (self.family, name.strip_prefix(self.name)) {
            (_, None) => false,
            (None, Some(ending)) => ending.is_empty(),
            (Some(Family::Listed(endings)), Some(ending)) => endings.contains(&ending),
            (Some(Family::Any), Some(_)) => true,
        }
    }

    /// Returns the names under which the setting is written. A family of any names has none.
    pub fn names(&self) -> Vec<String> {
        match self.family {
            None => vec![self.name.into()],
            Some(Family::Listed(endings)) => {
                endings.iter().map(|ending| [self.name, ending].concat()).collect()
            }
            Some(Family::Any) => Vec::new(),
        }
    }
}
