//! A Python file of the tree, and what its text shows without running it.

use std::path::PathBuf;

use salar_data::{Result, Str, Value};
use salar_engine::Scope;

/// A Python file in one environment of the file roots.
#[derive(Debug)]
pub struct File {
    pub saltenv: Str,
    pub path: Str,
    /// The place of a file from a folder such as `module_dirs`, which is in no environment.
    pub local: Option<Str>,
    /// The installed package that it belongs to, such as `salt` or `saltext.vault`, if it is not the tree's.
    pub(crate) package: Option<Str>,
    /// The names that it may go by.
    names: Vec<Str>,
    /// The functions that it may have, with `*` for any.
    members: Vec<Str>,
}

impl File {
    pub(super) fn new(saltenv: &str, path: &str) -> Self {
        Self {
            saltenv: saltenv.into(),
            path: path.into(),
            local: None,
            package: None,
            names: Vec::new(),
            members: Vec::new(),
        }
    }

    /// Returns the file's name as messages show it.
    pub fn name(&self) -> String {
        match self.saltenv.as_str() {
            _ if let Some(place) = &self.local => place.to_string(),
            "base" => self.path.to_string(),
            saltenv => format!("{}?saltenv={saltenv}", self.path),
        }
    }

    /// Returns the file's address: its path on this machine, or its `salt://` address.
    pub(crate) fn address(&self) -> String {
        if self.local.is_some() { self.name() } else { format!("salt://{}", self.name()) }
    }

    /// Returns where the file's content can be read, or `None` if it has gone.
    pub(crate) fn fetch(&self, scope: &Scope) -> Result<Option<PathBuf>> {
        match &self.local {
            Some(place) => Ok(Some(place.as_str().into())),
            None => scope.files().fetch(&self.saltenv, &self.path),
        }
    }

    /// Returns the module's folder and name, unless the file is only imported by others.
    pub fn module(&self) -> Option<(&str, &str)> {
        let whole = self.path.strip_suffix("/__init__.py").or(self.path.strip_suffix(".py"))?;
        // A resource type has its own folders of modules.
        let is_of_type = |folder: &str| {
            folder.starts_with("_resources/")
                && matches!(folder.split('/').collect::<Vec<_>>()[..], [_, _, "modules" | "states"])
        };
        let (folder, stem) = whole
            .rsplit_once('/')
            .filter(|(folder, _)| is_of_type(folder))
            .or(whole.split_once('/'))?;
        (folder != "_utils" && !stem.contains('/') && !stem.starts_with(['_', '.']))
            .then_some((folder, stem))
    }

    /// Tells whether the file is a module in `folder`.
    pub(super) fn is_in(&self, folder: &str) -> bool {
        self.module().is_some_and(|(own, _)| own == folder)
    }

    /// Tells whether the file is in `folder` and may go by the name `module`.
    pub(super) fn may_be(&self, folder: &str, module: &str) -> bool {
        self.names.iter().any(|name| name == module) && self.is_in(folder)
    }

    /// Tells whether the file may define `function`.
    pub(super) fn may_have(&self, function: &str) -> bool {
        self.shows(function) || self.shows("*")
    }

    /// Tells whether the file's text names `function` as one of its own.
    pub(super) fn shows(&self, function: &str) -> bool {
        self.members.iter().any(|member| member == function)
    }

    /// Returns each `module.function` that the file may have.
    pub(super) fn full_names(&self) -> impl Iterator<Item = String> {
        self.names
            .iter()
            .flat_map(|module| self.members.iter().map(move |it| format!("{module}.{it}")))
    }

    /// Errs on the side of too many names: Python has the last word.
    pub(super) fn scanned(mut self, text: &str) -> Self {
        self.names.extend(self.module().map(|(_, stem)| Str::from(stem)));
        // The first word of the statement at the left margin that a line belongs to.
        let mut within = "";
        for line in text.lines() {
            let code = line.trim_start();
            let defined = code.strip_prefix("def ").map(first_word);
            if line.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                within = defined.unwrap_or(first_word(line));
                if line.strip_prefix(within).is_some_and(|rest| rest.trim_start().starts_with('='))
                {
                    self.members.push(within.into());
                }
            }
            let gives_name = within == "__virtual__" && code.starts_with("return");
            if gives_name || code.starts_with("__virtualname__") || within == "__virtual_aliases__"
            {
                self.names.extend(quoted_words(code));
            } else if within == "__func_alias__" {
                self.members.extend(quoted_words(code));
            } else if code.starts_with("from .") || makes_members(code) {
                self.members.push("*".into());
            }
            self.members.extend(defined.map(Str::from));
        }
        self
    }

    pub(super) fn to_value(&self) -> Value {
        salar_data::list![
            &self.saltenv,
            &self.path,
            self.names.clone(),
            self.members.clone(),
            self.local.clone()
        ]
        .into()
    }

    pub(super) fn from_value(value: &Value) -> Option<Self> {
        let [saltenv, path, names, members, local] = &value.one_or_many()[..] else { return None };
        let texts = |list: &Value| list.one_or_many().iter().map(Value::to_str).collect();
        let (names, members) = (texts(names), texts(members));
        Some(Self {
            saltenv: saltenv.to_str(),
            path: path.to_str(),
            local: local.as_str().map(Str::from),
            package: None,
            names,
            members,
        })
    }
}

/// Tells whether a line gives its module functions while it loads.
fn makes_members(code: &str) -> bool {
    (code.contains("globals()[") && code.replace(' ', "").contains("]="))
        || ["globals().update(", "setattr(sys.modules["].iter().any(|it| code.contains(it))
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c| !in_word(c)).next().unwrap_or_default()
}

fn quoted_words(line: &str) -> impl Iterator<Item = Str> {
    let quoted = line.split(['"', '\'']).skip(1).step_by(2);
    quoted.filter(|text| text.chars().all(|c| in_word(c) || c == '-')).map(Str::from)
}
