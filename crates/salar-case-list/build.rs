//! Writes the macros of `src/lib.rs` from the files that exist.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut macros = String::new();
    for (name, folder, extension) in [("parity", "cases", "case"), ("twin", "twins", "twin")] {
        let root = Path::new("../salar/tests").join(folder);
        println!("cargo::rerun-if-changed={}", root.display());
        let tests = tests_in(&root, &root, extension)?;
        macros += &format!(
            "/// Declares a test for each file in `tests/{folder}`.\n\
             #[macro_export]\n\
             macro_rules! {name}_tests {{ ($play:path) => {{\n{tests}}} }}\n"
        );
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("macros.rs"), macros)?;
    Ok(())
}

/// Returns the source of a test for each case in `folder`, and of a module for each folder in it.
fn tests_in(root: &Path, folder: &Path, extension: &str) -> Result<String, Box<dyn Error>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.sort();

    let mut source = String::new();
    for path in paths {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
        if path.is_dir() {
            source += &format!("mod r#{name} {{\n{}}}\n", tests_in(root, &path, extension)?);
        } else if path.extension().is_some_and(|found| found == extension) {
            let case = path.strip_prefix(root)?;
            // These start whole servers.
            let mark = if case.starts_with("services") {
                "#[ignore = \"dev/test full runs it\"]"
            } else {
                ""
            };
            source += &format!("#[test] {mark} fn r#{name}() {{ $play({case:?}); }}\n");
        }
    }
    Ok(source)
}
