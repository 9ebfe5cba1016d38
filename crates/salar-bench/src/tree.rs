//! The benchmark's state tree. Each application has ten states, as a formula would: a map file
//! merged with pillar, folders, templated and plain files, a link, an edit and a command.

use std::path::Path;

use tempfile::TempDir;

use crate::Result;

/// A scratch folder with `conf/`, `states/`, `pillar/` and `root/`, whose top file names `main`.
pub struct Folder(TempDir);

impl Folder {
    /// Makes the folder, with further settings.
    pub fn new(settings: &str) -> Result<Self> {
        let folder = Self(tempfile::tempdir()?);
        folder.put("conf/minion", &(configuration(folder.path()) + settings))?;
        folder.put("states/top.sls", "base: {'*': [main]}")?;
        std::fs::create_dir(folder.path().join("root"))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, in which `@ROOT@` stands for `root/`.
    pub fn put(&self, name: &str, text: &str) -> Result<()> {
        put(self.path(), name, &text.replace("@ROOT@", &format!("{}/root", self.path().display())))
    }

    /// Writes the lines of `main.sls`.
    pub fn main(&self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        self.put("states/main.sls", &Vec::from_iter(lines).join("\n"))
    }
}

fn put(base: &Path, name: &str, text: &str) -> Result<()> {
    let path = base.join(name);
    std::fs::create_dir_all(path.parent().unwrap_or(base))?;
    Ok(std::fs::write(path, text)?)
}

fn configuration(base: &Path) -> String {
    let base = base.display();
    format!(
        "id: bench\nfile_client: local\nenable_fqdns_grains: False\nroot_dir: {base}/var\n\
         file_roots: {{base: [{base}/states]}}\npillar_roots: {{base: [{base}/pillar]}}\n"
    )
}

/// Writes `conf/`, `states/` and `pillar/`. The states write below `root/`.
pub fn write(base: &Path, states: usize) -> Result<()> {
    let put = |name: &str, text: &str| put(base, name, text);
    put("conf/minion", &configuration(base))?;
    let each = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let (apps, base) = (states / 10, base.display());

    put("pillar/top.sls", "base:\n  '*': [apps]\n")?;
    let settings =
        each(apps, &|n| format!("  app{n:04}: {{port: {}, limits: {{files: {n}}}}}\n", 9000 + n));
    put("pillar/apps.sls", &format!("root: {base}/root\napps:\n{settings}"))?;
    put(
        "states/top.sls",
        &format!("base:\n  '*':\n{}", each(apps, &|n| format!("    - apps.app{n:04}\n"))),
    )?;
    put("states/lib/defaults.yaml", include_str!("../tree/lib/defaults.yaml"))?;
    put("states/lib/map.jinja", include_str!("../tree/lib/map.jinja"))?;
    put("states/lib/app.conf.j2", include_str!("../tree/lib/app.conf.j2"))?;
    put("states/lib/mime.types", &each(200, &|n| format!("application/x-kind{n} k{n}\n")))?;
    (0..apps).try_for_each(|n| {
        put(&format!("states/apps/app{n:04}.sls"), include_str!("../tree/app.sls"))
    })
}
