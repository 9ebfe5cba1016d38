//! The benchmark's state tree. Each application has ten states, as a formula would: a map file
//! merged with pillar, folders, templated and plain files, a link, an edit and a command.

use std::path::Path;

use crate::Result;

/// Writes `conf/`, `states/` and `pillar/`. The states write below `root/`.
pub fn write(base: &Path, states: usize) -> Result<()> {
    let put = |path: &str, text: &str| {
        let path = base.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(base))
            .and_then(|()| std::fs::write(path, text))
    };
    let each = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let (apps, base) = (states / 10, base.display());
    let roots =
        format!("file_roots: {{base: [{base}/states]}}\npillar_roots: {{base: [{base}/pillar]}}");
    put(
        "conf/minion",
        &format!(
            "id: bench\nfile_client: local\nenable_fqdns_grains: False\nroot_dir: {base}/var\n{roots}\n"
        ),
    )?;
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
    Ok((0..apps).try_for_each(|n| {
        put(&format!("states/apps/app{n:04}.sls"), include_str!("../tree/app.sls"))
    })?)
}
