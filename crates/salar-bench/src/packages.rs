//! Twenty `pkg.installed` states, each by itself and aggregated. This section runs inside a container.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::local::Contender;
use crate::measure::Cost;
use crate::tree::Folder;

const PACKAGES: usize = 20;
/// Builds the packages, which hold one file each, and offers them to apt.
const REPOSITORY: &str = r#"mkdir /srv/bench && cd /srv/bench
for name in $(seq -f 'bench%g' "$0"); do
  mkdir -p "$name/DEBIAN" "$name/usr/share" && echo "$name" >"$name/usr/share/$name"
  printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: none\n' "$name" >"$name/DEBIAN/control"
  dpkg-deb --build "$name"
  cat "$name/DEBIAN/control" >>Packages
  printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %.64s\n\n' "$name" "$(wc -c <"$name.deb")" "$(sha256sum <"$name.deb")" >>Packages
done
echo 'deb [trusted=yes] file:/srv/bench ./' >/etc/apt/sources.list.d/bench.list
apt-get -qq update"#;

fn shell(script: &str) -> Result<Cost> {
    let mut command = Command::new("sh");
    command.args(["-ec", script, &PACKAGES.to_string()]);
    Cost::of(command)
}

/// Times `install` on a machine that has none of the packages, and checks that it has all afterwards.
fn afresh(runs: usize, install: impl Fn() -> Result<Cost>) -> Result<Cost> {
    Cost::over(runs, || {
        let cost = install()?;
        shell("cat $(seq -f /usr/share/bench%g $0); dpkg --purge $(seq -f bench%g $0)")?;
        Ok(cost)
    })
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    shell(REPOSITORY)?;
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 3 };
    let theirs = Contender { program: salt_call, subcommand: None, runs: 1 };
    writeln!(
        out,
        "| {PACKAGES} `pkg.installed` states, first apply | Salt | salar | times faster |\n|---|--:|--:|--:|"
    )?;
    for (work, settings) in
        [("each by itself", ""), ("with `state_aggregate`", "state_aggregate: True")]
    {
        let folder = Folder::new(settings)?;
        // Given only as a name, the first state's package is left out of Salt's aggregate.
        let state = |number| format!("bench{number}: {{pkg.installed: [pkgs: [bench{number}]]}}");
        folder.main((1..=PACKAGES).map(state))?;
        let [salt, salar] = [&theirs, &ours]
            .map(|it| afresh(it.runs, || Cost::of(it.command(folder.path(), "state.apply"))));
        let (salt, salar) = (salt?.time, salar?.time);
        writeln!(
            out,
            "| {work} | {salt:.2?} | {salar:.2?} | {:.1} |",
            salt.div_duration_f64(salar)
        )?;
    }
    let floor =
        afresh(3, || shell("apt-get -qq update; apt-get -qq install $(seq -f bench%g $0)"))?;
    Ok(writeln!(
        out,
        "\nOne `apt-get update` and one `apt-get install` of them all take {:.2?}.",
        floor.time
    )?)
}
