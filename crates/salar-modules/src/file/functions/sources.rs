//! Functions that find, verify and render sources as `file.managed` does.

use salar_data::{Args, Map, Reader, Str, Value, list, map};

use crate::fetch::{Checksum, Download, Fetcher, Verification};
use crate::file::path::split;
use crate::support::functions;

pub fn described(sum: &Checksum) -> Map {
    map! { "hash_type" => sum.algorithm.name(), "hsum" => &sum.hex }
}

functions! {
    /// Return the first source of a list that exists, with its hash.
    SourceList(cx) {
        /// One source, or a list of sources and `source: hash` pairs.
        source: Value,
        /// The hash of a source that has none of its own.
        source_hash: Option<Value>,
        /// The environment of `salt://` addresses.
        saltenv: Str,
    } => {
        let chosen = Reader::parse::<Verification>(Args::new())?.choose(&Fetcher::for_call(cx, &saltenv), &source)?;
        list![chosen.text, chosen.hash.map(Value::from).or(source_hash)]
    };

    /// Return the `hash_type` and `hsum` that a `source_hash` stands for.
    GetSourceSum(cx) {
        /// The file that the source will become.
        #[arg(default)]
        file_name: Str,
        /// The source.
        #[arg(default)]
        source: Str,
        #[arg(flatten)]
        verification: Verification,
        /// The environment of `salt://` addresses.
        #[arg(default = "base")]
        saltenv: Str,
    } => {
        let (spec, names) = (verification.source_hash.clone().unwrap_or_default(), [split(&file_name).1, split(&source).1, &source]);
        described(&verification.read_hash(&Fetcher::for_call(cx, &saltenv), &spec, &names)?)
    };

    /// Return the `hash_type` and `hsum` of one entry in a file of hashes.
    ExtractHash(cx) {
        /// The file of hashes.
        hash_fn: Str,
        /// Not needed, since the length of a hash tells its type.
        #[arg(name = "hash_type")]
        _kind: Option<Str>,
        /// The file that the source will become.
        #[arg(default)]
        file_name: Str,
        /// The source.
        #[arg(default)]
        source: Str,
        /// The entry to take.
        #[arg(default)]
        source_hash_name: Str,
    } => {
        let names = [&source_hash_name, split(&file_name).1, split(&source).1];
        described(&Fetcher::for_call(cx, "base").checksum(&hash_fn, &names, &Download::default())?)
    };

    /// Render text as a template.
    ApplyTemplateOnContents(cx) {
        /// The text.
        contents: Str,
        /// The engine, such as `jinja`.
        template: Str,
        /// Variables, which replace `defaults` of the same name.
        context: Option<Map>,
        /// Variables.
        defaults: Option<Map>,
        /// The environment of what it imports.
        saltenv: Str,
    } => {
        let variables = defaults.unwrap_or_default().shallow_copy();
        variables.update(&context.unwrap_or_default());
        Fetcher::for_call(cx, &saltenv).render_text(&contents, "the contents", &template, variables)?
    };
}
