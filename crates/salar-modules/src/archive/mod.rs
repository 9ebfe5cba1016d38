mod contents;
mod destination;
mod extracted;
mod history;
mod list;
mod options;
mod ownership;
mod programs;
mod read;
mod room;
mod unpack;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("archive", "Tar and zip archives. The state reads them without any other program.")
        .functions(&[
            function::<programs::Gzip<false>>("gunzip"),
            function::<programs::Gzip<true>>("gzip"),
            function::<list::List>("list").reads(),
            function::<programs::Tar>("tar"),
        ])
        .states(&[state::<extracted::Extracted>("extracted")])
        .examples(include_str!("examples.sls"));
