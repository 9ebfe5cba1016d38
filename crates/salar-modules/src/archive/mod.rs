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
mod zip;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("archive", "Tar and zip archives. The state reads them without any other program.")
        .functions(&[
            function::<programs::Unpack<false>>("cmd_unzip"),
            function::<programs::Pack<false>>("cmd_zip"),
            function::<programs::Gzip<false>>("gunzip"),
            function::<programs::Gzip<true>>("gzip"),
            function::<zip::IsEncrypted>("is_encrypted").reads(),
            function::<list::List>("list").reads(),
            function::<programs::Pack<true>>("rar"),
            function::<programs::Tar>("tar"),
            function::<programs::Unpack<true>>("unrar"),
            function::<zip::Unzip>("unzip"),
            function::<zip::Zip>("zip"),
        ])
        .states(&[state::<extracted::Extracted>("extracted")])
        .examples(include_str!("examples.sls"));
