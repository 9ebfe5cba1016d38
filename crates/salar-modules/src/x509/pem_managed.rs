use salar_data::{Arguments, Map, Prerequisite, Result, Value, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::pem::{load, tidy};
use crate::file::{Generated, Mode};

/// Keep the first PEM block of a text in a file, with its line breaks mended. A new file with a private
/// key is for its owner alone by default.
#[derive(Arguments)]
pub struct PemManaged {
    #[arg(flatten)]
    file: Generated,
    /// PEM text, or the path of a file.
    text: Value,
}

impl State for PemManaged {
    type Work = (Option<String>, Option<Mode>, Map);
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.file.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (name, old) = (&self.file.name, self.file.read(cx)?);
        let text = load(cx.host, &self.text)
            .and_then(|it| tidy(&it, None))
            .map_err(|it| cx.blame("text", it))?;
        let usual = (old.is_none() && text.contains("PRIVATE KEY")).then_some(Mode(0o600));
        let (preview, changes) = match &old {
            None if !self.file.create => {
                return Ok(name.unchanged("is not there, and `create` is off"));
            }
            None => (map! { "newfile" => name.text() }, map! { "diff" => "New file" }),
            Some(old) => {
                let changes = self.file.drift(cx, None)?;
                changes.update(
                    &(old != text.as_bytes())
                        .then_some(("diff", "<show_changes=False>"))
                        .into_iter()
                        .collect(),
                );
                (changes.clone(), changes)
            }
        };
        if changes.is_empty() {
            return Ok(name.unchanged("is as it should be"));
        }
        let work = (changes.contains("diff").then_some(text), usual, changes);
        Ok(Plan::change(work, name.pending("would be written", preview))
            .creates(Prerequisite::path(name)))
    }

    fn apply(
        &self,
        (text, usual, changes): Self::Work,
        cx: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        self.file.write(cx, host, usual, text.map(Into::into))?;
        Ok(self.file.name.done("was written", changes))
    }
}
