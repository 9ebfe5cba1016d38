mod absent;
mod accumulated;
mod addition;
mod append;
mod blockreplace;
mod clean;
mod comment;
mod commenting;
pub(crate) mod configparser;
mod content;
mod copy;
mod directory;
mod document;
pub(crate) mod encoding;
mod exists;
mod flags;
mod hardlink;
mod keyvalue;
mod line;
mod managed;
mod missing;
mod path;
mod permissions;
mod placement;
mod prepend;
mod recurse;
mod rename;
mod replace;
mod selection;
mod serialize;
mod sourcing;
mod symlink;
mod texts;
mod touch;
mod triviality;
mod uncomment;

pub use content::is_binary;
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "file",
    summary: "Files, folders and links, and edits to text.",
    functions: &[
        function::<blockreplace::BlockreplaceFunction>("blockreplace"),
        function::<commenting::CommentFunction<true>>("comment"),
        function::<line::LineFunction>("line"),
        function::<replace::ReplaceFunction>("replace"),
        function::<touch::Times>("touch"),
        function::<commenting::CommentFunction<false>>("uncomment"),
    ],
    states: &[
        state::<absent::Absent>("absent"),
        state::<accumulated::Accumulated>("accumulated"),
        state::<append::Append>("append"),
        state::<blockreplace::Blockreplace>("blockreplace"),
        state::<comment::Comment>("comment"),
        state::<copy::Copy>("copy"),
        state::<directory::Directory>("directory"),
        state::<exists::Exists>("exists"),
        state::<hardlink::Hardlink>("hardlink"),
        state::<keyvalue::Keyvalue>("keyvalue"),
        state::<line::Line>("line"),
        state::<managed::Managed>("managed"),
        state::<missing::Missing>("missing"),
        state::<prepend::Prepend>("prepend"),
        state::<recurse::Recurse>("recurse"),
        state::<rename::Rename>("rename"),
        state::<replace::Replace>("replace"),
        state::<serialize::Serialize>("serialize"),
        state::<symlink::Symlink>("symlink"),
        state::<touch::Touch>("touch"),
        state::<uncomment::Uncomment>("uncomment"),
    ],
};
