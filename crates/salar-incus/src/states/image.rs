use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};
use salar_engine::fetch::{Fetcher, Verification};
use salar_engine::{Action, Outcome, Plan, State, Step, Synopsis};
use salar_host::HostMut;

use crate::client::text;
use crate::image::{Image, ImageSource};
use crate::needs::Needs;
use crate::place::Place;
use crate::settings::change;

/// Keep an image on the server under an alias.
///
/// It is fetched once. Only a `source` whose content has changed is fetched again; the alias then moves, and the old image stays.
#[derive(Arguments)]
pub struct Present {
    /// The alias.
    name: Str,
    /// An alias or a fingerprint, after `remote:` if it is on another server.
    image: Option<Str>,
    /// Instead, a unified tarball: a path on this machine, or a `salt://` or web address.
    source: Option<Value>,
    /// Instead, a stopped instance or `INSTANCE/SNAPSHOT` to publish.
    instance: Option<Str>,
    /// Let anyone download it.
    public: Option<bool>,
    /// Have the server follow the remote alias that it came from.
    auto_update: Option<bool>,
    #[arg(flatten)]
    verification: Verification,
    #[arg(flatten)]
    place: Place,
}

/// The image, where to get it from if that is needed, and the changes.
pub struct Work(Image, Option<ImageSource>, Outcome);

impl Present {
    fn origin(&self, cx: &Step, image: &Image, needs: &mut Needs) -> Result<Option<ImageSource>> {
        if let Some(name) = &self.image {
            needs.note(image.client.image_source(name))?;
            return Ok(Some(ImageSource::Image(name.to_string())));
        }
        if let Some(name) = &self.instance {
            needs.note(image.client.require_origin(name))?;
            return Ok(Some(ImageSource::Instance(name.to_string())));
        }
        let (fetcher, verification) = (Fetcher::for_state(cx), &self.verification);
        let chosen = verification.choose(&fetcher, &self.source.clone().unwrap_or_default())?;
        let checksum = verification.checksum(&fetcher, &chosen, "")?;
        Ok(Some(ImageSource::File(
            fetcher.verified(&chosen.origin, &verification.download(checksum))?,
        )))
    }

    fn flags(&self) -> Map {
        let flags = [("public", self.public), ("auto_update", self.auto_update)];
        flags.into_iter().filter_map(|(key, flag)| Some((key, flag?))).collect()
    }
}

impl State for Present {
    type Work = Work;

    fn lint(&self, _: &Step) -> Result<()> {
        if [self.image.is_some(), self.source.is_some(), self.instance.is_some()]
            .iter()
            .filter(|it| **it)
            .count()
            != 1
        {
            bail!("give one of `image`, `source` and `instance`");
        }
        Ok(())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.lint(cx)?;
        let (name, mut needs) = (&self.name, Needs::default());
        let image = Image { client: self.place.client(cx)?, alias: name.to_string() };
        let found = needs.note(image.find())?.flatten();
        let mut origin = if found.is_none() || self.source.is_some() {
            self.origin(cx, &image, &mut needs)?
        } else {
            None
        };
        let mut outcome = Outcome::success("");
        if let Some(record) = &found {
            let old = text(record, "fingerprint");
            if let Some(other) =
                self.image.as_ref().filter(|it| image.client.image_differs(it, &old))
            {
                let warning =
                    error!("the alias `{name}` is the image {old:.12}, which is not `{other}`");
                cx.warn(
                    cx.blame(
                        "image",
                        warning.hint("`image` counts only when the alias is created"),
                    ),
                );
            }
            match origin
                .as_ref()
                .map(|it| image.fingerprint_of(it))
                .transpose()?
                .flatten()
                .filter(|new| *new != old)
            {
                Some(new) => drop(outcome.changes.insert("fingerprint", change(old, new))),
                None => origin = None,
            }
            for (key, new) in self.flags().entries().iter() {
                let old = record.get(&key.to_str()).unwrap_or_default();
                if old != *new {
                    outcome.changes.insert(key, change(old, new));
                }
            }
            if outcome.changes.is_empty() {
                return Ok(Plan::unchanged(format!("The image `{name}` is as declared")));
            }
        } else {
            let from =
                self.image.as_ref().or(self.instance.as_ref()).map_or("a file", |it| it.as_str());
            let synopsis = Synopsis::new(Action::Create, format!("from {from}"));
            outcome = outcome.changes(map! { name => change((), "present") }).synopsis(synopsis);
        }
        let participle = if found.is_some() { "updated" } else { "created" };
        let pending = Outcome::pending(format!("The image `{name}` would be {participle}"));
        let preview = Outcome {
            changes: outcome.changes.clone(),
            synopsis: outcome.synopsis.clone(),
            ..pending
        };
        outcome.comment = format!("The image `{name}` was {participle}");
        let existence = image.client.prerequisite("image", name);
        Ok(needs.of(Plan::change(Work(image, origin, outcome), preview).creates(existence)))
    }

    fn apply(&self, Work(image, origin, outcome): Work, cx: &Step, _: &HostMut) -> Result<Outcome> {
        origin.iter().try_for_each(|origin| image.create(origin))?;
        if let Some(source) = self.source.as_ref().filter(|_| !self.verification.keep_source) {
            let fetcher = Fetcher::for_state(cx);
            fetcher.forget(&self.verification.choose(&fetcher, source)?.origin)?;
        }
        let flags = self.flags();
        Ok(match if flags.is_empty() { Ok(()) } else { image.update(&flags) } {
            Ok(()) => outcome,
            Err(error) if origin.is_none() => return Err(error),
            Err(error) => Outcome::failure(error.to_string()).changes(outcome.changes),
        })
    }
}

/// Delete an alias, and its image unless that has another alias.
#[derive(Arguments)]
pub struct Absent {
    /// The alias.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Absent {
    fn changes(&self) -> Map {
        map! { &self.name => change("present", "absent") }
    }
}

impl State for Absent {
    type Work = Image;

    fn check(&self, cx: &Step) -> Result<Plan<Image>> {
        let image = Image { client: self.place.client(cx)?, alias: self.name.to_string() };
        if image.find()?.is_none() {
            return Ok(Plan::unchanged(format!("The image `{}` does not exist", self.name)));
        }
        let preview = Outcome::pending(format!("The image `{}` would be deleted", self.name));
        Ok(Plan::change(image, preview.changes(self.changes())))
    }

    fn apply(&self, image: Image, _: &Step, _: &HostMut) -> Result<Outcome> {
        image.delete()?;
        Ok(Outcome::success(format!("The image `{}` was deleted", self.name))
            .changes(self.changes()))
    }
}
