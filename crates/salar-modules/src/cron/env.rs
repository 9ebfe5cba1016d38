use salar_data::{Arguments, Result};

use super::crontab::{Edit, IsDeclared, edit_state};
use super::table::{Edited, Key, Table};
use crate::support::arguments::{Account, Line, check_word, checked_text, forbid};

checked_text! {
    /// The name of a variable.
    Variable, |text| check_word(text).and_then(|()| forbid(text, "=@"))
}

/// Make sure that a user's crontab sets a variable.
#[derive(Arguments)]
pub struct EnvPresent {
    /// The variable.
    pub(super) name: Variable,
    /// Its value. By default it is empty.
    pub(super) value: Option<Line>,
    /// Whose crontab it is.
    #[arg(default = "root")]
    pub(super) user: Account,
}

impl Edit for EnvPresent {
    fn user(&self) -> &str {
        &self.user
    }

    fn subject(&self) -> &str {
        &self.name
    }

    fn keys(&self) -> Option<Vec<Key>> {
        Some(vec![Key::Variable(self.name.to_string())])
    }

    fn edit(&self, table: &mut Table, _: IsDeclared) -> Result<Edited> {
        Ok(table.set_variable(&self.name, self.value.as_deref().unwrap_or_default()))
    }
}

edit_state!(EnvPresent);

/// Make sure that a user's crontab does not set a variable.
#[derive(Arguments)]
pub struct EnvAbsent {
    /// The variable.
    pub(super) name: Variable,
    /// Whose crontab it is.
    #[arg(default = "root")]
    pub(super) user: Account,
}

impl Edit for EnvAbsent {
    fn subject(&self) -> &str {
        &self.name
    }

    fn user(&self) -> &str {
        &self.user
    }

    fn keys(&self) -> Option<Vec<Key>> {
        Some(vec![Key::Variable(self.name.to_string())])
    }

    fn edit(&self, table: &mut Table, _: IsDeclared) -> Result<Edited> {
        Ok(table.remove_variable(&self.name))
    }
}

edit_state!(EnvAbsent);
