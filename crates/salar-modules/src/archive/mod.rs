mod contents;
mod destination;
mod extracted;
mod history;
mod list;
mod options;
mod ownership;
mod read;
mod room;
mod unpack;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("archive", "Tar and zip archives, read without any other program.")
        .functions(&[function::<list::List>("list").reads()])
        .states(&[state::<extracted::Extracted>("extracted")])
        .examples(include_str!("examples.sls"));
