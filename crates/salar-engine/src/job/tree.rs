//! A scope's files, as the compiler reads them.

use std::sync::Arc;

use salar_compile::{Matches, Problems, Tree};
use salar_data::glob::GlobIndex;
use salar_data::{Map, Result, Str, Value};
use salar_render::{Positions, Rendered};

use super::{Scope, Template};

/// Returns the SLS files that the top file and the master give the scope's machine.
pub fn top_matches(scope: &Scope, problems: &mut Problems) -> Matches {
    let matches = scope.as_subject(|subject| {
        salar_compile::match_states(scope, scope.settings(), subject, problems)
    });
    let mut matches = problems.take(matches).unwrap_or_default();
    let further = problems.take(scope.master_tops()).unwrap_or_default();
    for (saltenv, names) in further.entries().iter() {
        matches.add(&saltenv.to_str(), names.one_or_many().iter().map(Value::to_str));
    }
    matches
}

impl Scope {
    /// Returns the SLS names by environment that `master_tops` gives the scope's machine.
    pub fn master_tops(&self) -> Result<Map> {
        self.job().upstream.tops(self)
    }
}

impl Tree for Scope {
    fn environments(&self) -> Result<Vec<String>> {
        let mut names = self.0.templates.sources.server().environments()?;
        if let Some(any) = names.iter_mut().find(|name| *name == "__env__") {
            let pillarenv =
                self.settings().top.pillarenv.clone().filter(|_| self.is_compiling_pillar());
            *any = pillarenv.unwrap_or_else(|| self.settings().saltenv()).to_string();
        }
        Ok(names)
    }

    fn names(&self, saltenv: &str) -> Result<Arc<GlobIndex>> {
        self.0.templates.sources.names(saltenv)
    }

    fn merges(&self, sls: &str, under: &[Str], data: &Map, positions: &Positions) {
        self.note_pillar_layer(sls, under, data, positions);
    }

    fn has(&self, saltenv: &str, path: &str) -> Result<bool> {
        Ok(self.0.templates.sources.locate(saltenv, path)?.is_some())
    }

    fn render(
        &self,
        saltenv: &str,
        path: &str,
        sls: Option<&str>,
        context: Map,
    ) -> Result<Option<Rendered>> {
        let sources = &self.0.templates.sources;
        let Some(file) = sources.locate(saltenv, path)? else { return Ok(None) };
        let Some(source) = sources.read(saltenv, path, &file)? else { return Ok(None) };
        self.render_sls(Template { source, path: Some(path), saltenv, sls, context }, file.to_str())
            .map(Some)
    }
}
