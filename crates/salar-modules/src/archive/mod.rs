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

pub const MODULE: Module = Module {
    name: "archive",
    summary: "Tar and zip archives, read without any other program.",
    examples: include_str!("examples.sls"),
    functions: &[function::<list::List>("list")],
    states: &[state::<extracted::Extracted>("extracted")],
};
