//! The compiler's steps, with this session's files, grains and pillar.

use salar_compile::{Graph, High, Matches, Problems, Rules, Tree};
use salar_data::target::Subject;
use salar_data::{Map, Result, Severity, Value};
use salar_render::Rendered;

use super::{Session, Template};
use crate::Event;

impl Session {
    /// The SLS files that the top file gives this machine.
    pub fn top(&self, problems: &mut Problems) -> Matches {
        let matches = self.as_subject(|subject| {
            salar_compile::match_states(self, self.opts(), subject, problems)
        });
        let mut matches = problems.take(matches).unwrap_or_default();
        let further = problems.take(self.upstream().tops(self)).unwrap_or_default();
        for (saltenv, names) in further.entries().iter() {
            matches.add(&saltenv.to_str(), names.one_or_many().iter().map(Value::to_str));
        }
        matches
    }

    /// Renders SLS files, and all that they include.
    pub fn load(&self, matches: &Matches, problems: &mut Problems) -> High {
        self.files().anticipate(&mut matches.likely_files());
        self.custom().enter(matches.environments());
        problems.take(self.custom().files());
        High::load(self, matches, self.opts(), problems)
    }

    /// Renders and loads one SLS text that is not in the file roots.
    pub fn load_text(&self, template: Template, problems: &mut Problems) -> High {
        let (sls, saltenv) = (template.sls.unwrap_or_default(), template.saltenv);
        match problems.take(self.render_sls(template, None)) {
            Some(rendered) => {
                High::from_rendered(self, rendered, sls, saltenv, self.opts(), problems)
            }
            None => High::default(),
        }
    }

    /// Links and orders declarations. See [`Rules::as_declared`].
    pub fn link(&self, high: High, as_declared: bool, problems: &mut Problems) -> Graph {
        let disabled = self.opts().get("disabled_requisites").unwrap_or_default().one_or_many();
        Graph::build(
            high,
            &Rules { reacts: &|module| self.reacts(module), disabled, as_declared },
            problems,
        )
    }

    /// Tells the observer of the warnings, which are then forgotten.
    pub fn announce_warnings(&self, problems: &mut Problems) {
        problems
            .warnings
            .drain(..)
            .for_each(|warning| self.notify(Event::Problem(Severity::Warning, &warning)));
    }

    /// This machine, as target expressions see it.
    pub fn as_subject<T>(&self, test: impl FnOnce(&Subject) -> T) -> Result<T> {
        let nodegroups = self
            .opts()
            .get("nodegroups")
            .and_then(|groups| groups.as_map().cloned())
            .unwrap_or_default();
        Ok(test(&Subject {
            id: &self.id(),
            grains: &self.grains()?,
            pillar: &self.pillar()?,
            nodegroups: &nodegroups,
            resource: self.managed(),
        }))
    }
}

impl Tree for Session {
    fn environments(&self) -> Result<Vec<String>> {
        let mut names = self.0.templates.sources.server().environments()?;
        if let Some(any) = names.iter_mut().find(|name| *name == "__env__") {
            let pillarenv = self.setting("pillarenv").filter(|_| self.0.compiling_pillar);
            *any = pillarenv.unwrap_or_else(|| self.saltenv()).to_string();
        }
        Ok(names)
    }

    fn files(&self, saltenv: &str) -> Result<Vec<String>> {
        Ok(self.0.templates.sources.server().list(saltenv, "")?.files)
    }

    fn has(&self, saltenv: &str, path: &str) -> Result<bool> {
        Ok(self.0.templates.sources.server().fetch(saltenv, path)?.is_some())
    }

    fn render(
        &self,
        saltenv: &str,
        path: &str,
        sls: Option<&str>,
        context: Map,
    ) -> Result<Option<Rendered>> {
        let sources = &self.0.templates.sources;
        let Some(file) = sources.server().fetch(saltenv, path)? else { return Ok(None) };
        let Some(source) = sources.read(saltenv, path, &file)? else { return Ok(None) };
        self.render_sls(Template { source, path: Some(path), saltenv, sls, context }, file.to_str())
            .map(Some)
    }
}
