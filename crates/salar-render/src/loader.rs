//! Finds the templates that one render imports and includes.

use std::sync::Arc;

use salar_data::{Args, Result, Str, Value, bail, error};
use salar_jinja::{Environment, Host, Template, Variables};

use crate::Request;
use crate::filters::paths::normalize;
use crate::jinja::{Jinja, Role};

pub struct Loader<'a> {
    jinja: &'a Jinja,
    environment: &'a Arc<Environment>,
    request: &'a Request<'a>,
    variables: Variables,
    /// In Salt, loading a template changes the global `tplfile` and `tpldir` for good. An import
    /// without context sees the new values, and relative names start from them.
    last_loaded: Option<Place>,
}

struct Place {
    file: Str,
    folder: Str,
}

impl<'a> Loader<'a> {
    pub fn new(
        jinja: &'a Jinja,
        environment: &'a Arc<Environment>,
        request: &'a Request<'a>,
        variables: Variables,
    ) -> Self {
        Self { jinja, environment, request, variables, last_loaded: None }
    }

    fn current_folder(&self) -> Option<Str> {
        match &self.last_loaded {
            Some(Place { folder, .. }) if folder.is_empty() => Some(".".into()),
            Some(Place { folder, .. }) => Some(folder.clone()),
            None => self.variables.get("tpldir").map(Value::to_str),
        }
    }
}

fn folder_of(path: &str) -> Str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder).into()
}

impl Host for Loader<'_> {
    fn load(&mut self, name: &str) -> Result<Option<Arc<Template>>> {
        let (path, folder) = if matches!(name.split('/').next(), Some("." | "..")) {
            let folder = self.current_folder().or_else(|| self.request.path.map(folder_of));
            let folder = folder
                .ok_or_else(|| error!("`{name}` is relative, but this template is in no folder"))?;
            (normalize(&format!("./{folder}/{name}")), folder)
        } else {
            (normalize(name), folder_of(name))
        };
        if path.split('/').next() == Some("..") {
            bail!("`{name}` is outside the roots");
        }
        self.last_loaded = Some(Place { file: name.into(), folder });
        let Some(source) = self.jinja.files.source(self.request.saltenv, &path)? else {
            return Ok(None);
        };
        Ok(Some(self.jinja.parsed(&source, self.environment, Role::Loaded)?.template))
    }

    fn globals(&self) -> Variables {
        let Some(Place { file, folder }) = &self.last_loaded else { return self.variables.clone() };
        self.variables.with(vec![
            ("tplfile".into(), file.into()),
            ("tpldir".into(), self.current_folder().into()),
            ("tpldot".into(), folder.replace('/', ".").into()),
        ])
    }

    fn call(&self, function: &str, args: Args) -> Result<Value> {
        let calls = &self.request.scope.calls;
        if !calls.has(function) {
            bail!("it needs the function `{function}`, which is not supported");
        }
        calls.call(function, args)
    }
}
