use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Call, Function};

use super::document::TOP;
use super::file::Syntax;
use crate::file::UserPath;

/// Return a whole file: its top-level options, and a map for each section.
#[derive(Arguments)]
pub struct GetIni {
    /// The file.
    file_name: UserPath,
    #[arg(flatten)]
    syntax: Syntax,
}

impl Function for GetIni {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.syntax.open(cx.host, &self.file_name)?.document.to_map().into())
    }
}

#[derive(Arguments)]
struct Place {
    /// The file.
    file_name: UserPath,
    /// The section, or null for the top of the file.
    section: Option<Str>,
}

impl Place {
    fn section(&self) -> &str {
        self.section.as_deref().unwrap_or(TOP)
    }
}

/// Return the options of a section.
#[derive(Arguments)]
pub struct GetSection {
    #[arg(flatten)]
    place: Place,
    #[arg(flatten)]
    syntax: Syntax,
}

impl Function for GetSection {
    fn call(self, cx: &Call) -> Result<Value> {
        let file = self.syntax.open(cx.host, &self.place.file_name)?;
        Ok(file.document.options(self.place.section()).into())
    }
}

/// Remove a section, and return its options.
#[derive(Arguments)]
pub struct RemoveSection {
    /// The file.
    file_name: UserPath,
    /// The section.
    section: Str,
    #[arg(flatten)]
    syntax: Syntax,
}

impl Function for RemoveSection {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut file = self.syntax.open(cx.host, &self.file_name)?;
        let options = file.document.remove_section(&self.section);
        file.save(&cx.host_mut()?)?;
        Ok(options.into())
    }
}

/// Return the value of an option, or null.
#[derive(Arguments)]
pub struct GetOption {
    #[arg(flatten)]
    place: Place,
    /// The option.
    option: Str,
    #[arg(flatten)]
    syntax: Syntax,
}

impl Function for GetOption {
    fn call(self, cx: &Call) -> Result<Value> {
        let file = self.syntax.open(cx.host, &self.place.file_name)?;
        Ok(file.document.options(self.place.section()).get(&self.option).into())
    }
}

/// Remove an option, and return its value.
#[derive(Arguments)]
pub struct RemoveOption {
    #[arg(flatten)]
    target: GetOption,
}

impl Function for RemoveOption {
    fn call(self, cx: &Call) -> Result<Value> {
        let GetOption { place, option, syntax } = self.target;
        let mut file = syntax.open(cx.host, &place.file_name)?;
        let value = file.document.remove_option(place.section(), &option);
        file.save(&cx.host_mut()?)?;
        Ok(value.into())
    }
}

/// Set options, and return what changed. The file is made if need be.
#[derive(Arguments)]
pub struct SetOption {
    /// The file.
    file_name: UserPath,
    /// Top-level options, and a map of options for each section.
    #[arg(default, text)]
    sections: Map,
    #[arg(flatten)]
    syntax: Syntax,
    /// When an option changes, write all options of the file as `key=value`, or if this is false as
    /// `key = value`. By default a line keeps its spaces, and a new one has them if its neighbour has.
    no_spaces: Option<bool>,
}

impl Function for SetOption {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut file = self.syntax.open(cx.host, &self.file_name)?;
        let changes = file.document.update(&self.sections, self.no_spaces)?;
        file.save(&cx.host_mut()?)?;
        Ok(changes.into())
    }
}
