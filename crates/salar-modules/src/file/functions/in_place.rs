//! Functions that change a part of a file.

use std::io::{Read, Seek, SeekFrom};

use salar_data::{Args, Result, Str, Value, shell};
use salar_host::{HostMut, Replace, failure};

use crate::file::path::UserPath;
use crate::support::{Program, functions};

/// Rewrites a file as its first `length` bytes, filled up with zeros, then `middle`, and then the rest if `keeps_rest`.
fn splice(
    host: &HostMut,
    path: &UserPath,
    length: u64,
    middle: &[u8],
    keeps_rest: bool,
) -> Result<()> {
    let (start, mut rest) = (host.open(path)?, host.open(path)?);
    rest.seek(SeekFrom::Start(length.saturating_add(middle.len() as u64)))
        .map_err(|cause| failure("read", path, cause))?;
    let content = start
        .chain(std::io::repeat(0))
        .take(length)
        .chain(middle)
        .chain(rest.take(if keeps_rest { u64::MAX } else { 0 }));
    host.write_from(path, content, Replace { keep_hard_links: true, ..Replace::default() })
}

/// Escapes the slashes of an expression for `sed`, or with `is_literal` all that has a meaning.
fn escaped(text: &str, is_literal: bool) -> String {
    let special = if is_literal { "/^.[$()|*+?{" } else { "/" };
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

functions! {
    /// Cut a file to a length, or fill it up with zeros.
    Truncate(cx) {
        /// The file.
        path: UserPath,
        /// The length in bytes.
        length: u64,
    } => splice(&cx.host_mut()?, &path, length, &[], false)?;

    /// Write over a part of a file, and return the number of bytes.
    SeekWrite(cx) {
        /// The file.
        path: UserPath,
        /// What to write.
        data: Str,
        /// Where, in bytes from the start.
        offset: u64,
    } => splice(&cx.host_mut()?, &path, offset, data.as_bytes(), true).map(|()| data.len())?;

    /// Comment out or uncomment the lines that match, and return their diff, or false if none do.
    CommentLine(cx) {
        /// The file.
        path: Str,
        /// A regular expression for the start of the lines.
        regex: Str,
        /// What starts a comment.
        #[arg(name = "char", default = "#")]
        mark: Str,
        /// If this is off, uncomment.
        #[arg(default = true)]
        cmnt: bool,
        /// What is added to the name of a copy.
        #[arg(default = ".bak")]
        backup: Value,
    } => {
        let args = Args::new().arg(path).with("regex", regex).with("char", mark).with("backup", backup);
        cx.call_built_in(if cmnt { "file.comment" } else { "file.uncomment" }, args)?
    };

    /// Edit a file with `sed`, and return how that ended, or false if there is no such file.
    Sed(cx) {
        /// The file.
        path: UserPath,
        /// The expression to find.
        before: Str,
        /// Its replacement.
        after: Str,
        /// Only in lines that match this.
        #[arg(default)]
        limit: Str,
        /// What is added to the name of a copy.
        #[arg(default = ".bak")]
        backup: Str,
        /// Options for `sed`.
        #[arg(default = "-r -e")]
        options: Str,
        /// The flags of the substitution.
        #[arg(default = "g")]
        flags: Str,
        /// Take the expressions as plain text.
        #[arg(default)]
        escape_all: bool,
        /// Edit the lines that `limit` does not match.
        #[arg(default)]
        negate_match: bool,
    } => {
        if !cx.host.exists(&path) {
            return Ok(false.into());
        }
        let [before, after, limit] = [before, after, limit].map(|it| escaped(&it, escape_all));
        let address = if limit.is_empty() { limit } else { format!("/{limit}/{}", if negate_match { "!" } else { "" }) };
        let program = Program::localized(["sed", &format!("-i{backup}")]).args(shell::split(&options)?);
        Program::report(&program.arg(format!("{address}s/{before}/{after}/{flags}")).arg("--").arg(&*path).attempt(&cx.host_mut()?)?)
    };
}
