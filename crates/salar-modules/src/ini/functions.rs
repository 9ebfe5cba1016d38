use std::path::PathBuf;

use salar_data::{Map, Result, Str, Value};
use salar_engine::{Arguments, Call, Function};

use super::document::{Document, Section};
use super::file::Syntax;

/// A section with no name is what comes before the first header.
pub fn section<'a>(document: &'a mut Document, name: Option<&str>) -> Option<&'a mut Section> {
    match name {
        None | Some("") => Some(&mut document.top),
        Some(name) => document.section(name),
    }
}

/// Return a whole file: its top-level options, and a map for each section.
#[derive(Arguments)]
pub struct GetIni {
    /// The file.
    file_name: PathBuf,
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
    file_name: PathBuf,
    /// The section, or null for the top of the file.
    section: Option<Str>,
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
        let mut file = self.syntax.open(cx.host, &self.place.file_name)?;
        let section = section(&mut file.document, self.place.section.as_deref());
        Ok(section.map(|section| section.options()).unwrap_or_default().into())
    }
}

/// Remove a section, and return its options.
#[derive(Arguments)]
pub struct RemoveSection {
    /// The file.
    file_name: PathBuf,
    /// The section.
    section: Str,
    #[arg(flatten)]
    syntax: Syntax,
}

impl Function for RemoveSection {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut file = self.syntax.open(cx.host, &self.file_name)?;
        let options = file.document.remove_section(&self.section);
        if options.is_some() {
            file.save(cx.host, false)?;
        }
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
        let mut file = self.syntax.open(cx.host, &self.place.file_name)?;
        let section = section(&mut file.document, self.place.section.as_deref());
        Ok(section.and_then(|section| section.value(&self.option)).cloned().into())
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
        let section = section(&mut file.document, place.section.as_deref());
        let value = section.and_then(|section| section.remove(&option));
        file.save(cx.host, false)?;
        Ok(value.into())
    }
}

/// Set options, and return what changed. The file is made if need be.
#[derive(Arguments)]
pub struct SetOption {
    /// The file.
    file_name: PathBuf,
    /// Top-level options, and a map of options for each section.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)]
    syntax: Syntax,
    /// Write `key=value`, with no spaces around the separator.
    #[arg(default)]
    no_spaces: bool,
}

impl Function for SetOption {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut file = self.syntax.open(cx.host, &self.file_name)?;
        let changes = file.document.update(&self.sections)?;
        file.save(cx.host, self.no_spaces)?;
        Ok(changes.into())
    }
}
