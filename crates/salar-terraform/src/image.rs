//! `salar_image`: an image on Incus or LXD, under an alias.

use salar_data::{self as data, Map, Result, error};
use salar_incus::{Image, ImageSource};

use crate::place;
use crate::resource::{Plan, Problems, ProviderContext, Resource};
use crate::schema::{Attribute, Block, FLAG, TEXT};
use crate::value::Value;

const SOURCES: [&str; 3] = ["image", "source", "instance"];
const FLAGS: [&str; 2] = ["public", "auto_update"];
/// The place in the notes of the flag that an import has filled `image` in.
const SOURCE_IS_GUESSED: usize = 2;

/// The resource `salar_image`.
pub struct Images;

fn locate(cx: &ProviderContext, state: &Value) -> Result<Image> {
    Ok(Image {
        client: place::client(cx, state)?,
        alias: state["name"].text().unwrap_or_default().into(),
    })
}

fn source(state: &Value) -> ImageSource {
    match SOURCES.map(|name| state[name].text()) {
        [_, Some(path), _] => ImageSource::File(path.into()),
        [.., Some(instance)] => ImageSource::Instance(instance.into()),
        [other, ..] => ImageSource::Image(other.unwrap_or_default().into()),
    }
}

fn require(image: &Image) -> Result<data::Value> {
    image.find()?.ok_or_else(|| error!("the image `{}` does not exist", image.alias))
}

fn observe(image: &Image, record: &data::Value, state: &mut Value) {
    let field = |name| record.get(name).unwrap_or_default();
    place::identify(&image.client, &image.alias, state);
    ["fingerprint", "architecture", "type"]
        .into_iter()
        .for_each(|name| state.set(name, field(name).as_str()));
    FLAGS.into_iter().for_each(|name| state.set(name, field(name).is_truthy()));
}

impl Resource for Images {
    fn name(&self) -> &'static str {
        "salar_image"
    }

    fn schema(&self) -> Block {
        let source = |name, about| Attribute::optional(name, TEXT, about).replacing();
        let own = [
            Attribute::required("name", TEXT, "Its alias.").replacing(),
            source("image", "An alias or a fingerprint to copy, after `remote:` or not."),
            source("source", "Instead, a unified tarball on this machine."),
            source("instance", "Instead, a stopped instance or `INSTANCE/SNAPSHOT` to publish."),
            Attribute::optional("public", FLAG, "Let anyone download it.").or_computed(),
            Attribute::optional(
                "auto_update",
                FLAG,
                "Have the server follow the alias that it came from.",
            )
            .or_computed(),
            Attribute::computed("id", TEXT, "Its server, remote, project and alias."),
            Attribute::computed("fingerprint", TEXT, "The digest of its content."),
            Attribute::computed("architecture", TEXT, "As `uname -m` gives it."),
            Attribute::computed("type", TEXT, "`container` or `virtual-machine`."),
        ];
        Block::of(own.into_iter().chain(place::attributes()))
    }

    fn data_schema(&self) -> Option<Block> {
        Some(self.schema().for_reading(&["name", "remote", "project"], &SOURCES))
    }

    fn validate(&self, config: &Value, problems: &mut Problems) {
        problems
            .require_content(config, &["name", "remote", "project", "image", "source", "instance"]);
        let given = SOURCES.iter().filter(|name| !config[name].is_null());
        if given.count() != 1 && !SOURCES.iter().any(|name| config[name].is_unknown()) {
            problems.refuse("image", "give one of `image`, `source` and `instance`");
        }
    }

    fn plan(&self, cx: &ProviderContext, plan: &mut Plan) -> Result<()> {
        place::plan(cx, plan)?;
        let (prior, planned) = (plan.prior, &mut plan.planned);
        let may_differ = planned["source"].text().is_some()
            || (planned["image"].text().is_some() && planned["image"] != prior["image"]);
        if let Some(fingerprint) = prior["fingerprint"].text().filter(|_| may_differ)
            && locate(cx, prior)?.differs(&source(planned), fingerprint)
        {
            planned.set("fingerprint", Value::UNKNOWN);
        }
        Ok(())
    }

    /// Returns the attributes whose change replaces the image. After an import, the state has only its
    /// fingerprint for a source, and another source that is configured is taken on trust unless it is known to differ.
    fn replacing(&self, plan: &Plan) -> Vec<&'static str> {
        let is_guessed = plan.private.get(SOURCE_IS_GUESSED) == Some(&1)
            && plan.prior["image"] == plan.prior["fingerprint"];
        let mut names = self.schema().replacing(plan.prior, &plan.planned);
        names.retain(|name| !(is_guessed && SOURCES.contains(name)));
        names.extend(
            (!plan.prior.is_null() && plan.planned["fingerprint"].is_unknown())
                .then_some("fingerprint"),
        );
        names
    }

    fn read(&self, cx: &ProviderContext, state: &mut Value, _: &mut Problems) -> Result<()> {
        let image = locate(cx, state)?;
        let (image, found) = cx
            .interrupt
            .during(move || place::unless_gone(image.find()).map(|found| (image, found)))?;
        match found {
            Some(record) => observe(&image, &record, state),
            None => *state = Value::Null,
        }
        Ok(())
    }

    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()> {
        let image = locate(cx, planned)?;
        cx.interrupt.check()?;
        if state.is_null() {
            if image.find()?.is_some() {
                return Err(error!("the image `{}` exists already", image.alias).hint("import it"));
            }
            image.create(&source(planned))?;
            // From here on, a failure leaves it in the state.
            *state = planned.clone();
        }
        let flags: Map =
            FLAGS.into_iter().filter_map(|name| Some((name, planned[name].flag()?))).collect();
        if !flags.is_empty() {
            image.update(&flags)?;
        }
        let mut observed = planned.clone();
        observe(&image, &require(&image)?, &mut observed);
        place::settle(state, planned, &observed);
        Ok(())
    }

    fn destroy(&self, cx: &ProviderContext, state: &Value) -> Result<()> {
        let image = locate(cx, state)?;
        // An image that the server had already got only its alias from this resource.
        let was_there = state["image"].text().is_some_and(|it| {
            it.split_once(':').is_none_or(|(remote, _)| remote == image.client.remote())
        });
        place::unless_gone(if was_there { image.forget() } else { image.delete() }.map(Some))
            .map(drop)
    }

    fn import(&self, id: &str, state: &mut Value) -> Result<Vec<u8>> {
        place::import(id, &["name"], state).map(|()| vec![0, 0, 1])
    }

    fn adopt(&self, cx: &ProviderContext, state: &mut Value) -> Result<()> {
        let image = locate(cx, state)?;
        observe(&image, &require(&image)?, state);
        state.set("image", state["fingerprint"].clone());
        Ok(())
    }
}
