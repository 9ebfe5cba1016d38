use salar_data::{Arguments, Map, Result, Value, bail, error};
use salar_engine::{Call, Function, Module, function};

use crate::support::Program;

pub const MODULE: Module = Module::new("disk", "How full the file systems are, as `df` tells it.")
    .functions(&[
        function::<Usage<true>>("inodeusage").reads(),
        function::<Percent>("percent").reads(),
        function::<Usage<false>>("usage").reads(),
    ]);

/// Returns a map from each mount point to its figures, under the names in `columns`.
fn df(cx: &Call, flags: &str, columns: [&str; 4]) -> Result<Map> {
    let output = Program::new(["df", &format!("-P{flags}")]).query(cx.host)?;
    // It fails when one mount cannot be read, and still lists the others.
    if output.stdout.is_empty() {
        bail!("`df` failed: {}", output.stderr_text().trim());
    }
    let row = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let first = words
            .iter()
            .skip(1)
            .position(|word| word.starts_with(|c: char| c.is_ascii_digit() || c == '-'))?
            + 1;
        let figures: Map =
            columns.into_iter().zip(words.get(first..first + 4)?.iter().copied()).collect();
        figures.insert("filesystem", words[..first].join(" "));
        Some((words[first + 4..].join(" "), figures))
    };
    Ok(output.stdout_text().lines().skip(1).filter_map(row).collect())
}

/// Return the blocks (`disk.usage`) or the inodes (`disk.inodeusage`) of each mounted file system.
#[derive(Arguments)]
struct Usage<const INODES: bool> {
    /// Further flags for `df`, out of `aBhHiklP`, with no dash.
    #[arg(default)]
    args: String,
}

impl<const INODES: bool> Function for Usage<INODES> {
    fn call(self, cx: &Call) -> Result<Value> {
        if let Some(flag) = self.args.chars().find(|flag| !"aBhHiklP".contains(*flag)) {
            bail!("`{flag}` is not a flag that may be given to `df`");
        }
        Ok(if INODES {
            df(cx, &format!("i{}", self.args), ["inodes", "used", "free", "use"])?
        } else {
            df(cx, &self.args, ["1K-blocks", "used", "available", "capacity"])?
        }
        .into())
    }
}

/// Return how full each mounted file system is, such as `42%`.
#[derive(Arguments)]
struct Percent {
    /// Only this mount point.
    args: Option<String>,
}

impl Function for Percent {
    fn call(self, cx: &Call) -> Result<Value> {
        let all = df(cx, "", ["size", "used", "free", "full"])?.entries();
        let all: Map = all.iter().map(|(mount, figures)| (mount, figures.get("full"))).collect();
        self.args.map_or(Ok(all.clone().into()), |mount| {
            all.get(&mount).ok_or_else(|| error!("nothing is mounted on {mount}"))
        })
    }
}
