//! A state that salar takes from Salt, beside `salt-call`.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::local::Contender;
use crate::measure::Cost;
use crate::tree::Folder;

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let python = salt_call.with_file_name("python");
    let folder = Folder::new(&format!("python_interpreter: {}\n", python.display()))?;
    folder.main(["it: {disk.status: [name: /, maximum: 100]}".into()])?;
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 11 };
    let theirs = Contender { program: salt_call, subcommand: None, runs: 11 };
    let time = |who: &Contender| Cost::of(who.command(folder.path(), "state.apply"));
    let (salar, salt) = Cost::in_turns(ours.runs, || time(&ours), || time(&theirs))?;
    [&ours, &theirs].iter().try_for_each(|it| it.confirm_converged(folder.path(), 1))?;
    writeln!(out, "| work | Salt | salar | times faster |\n|---|--:|--:|--:|")?;
    let (salt, salar) = (salt.time, salar.time);
    Ok(writeln!(
        out,
        "| one bridged state, nothing to change | {salt:.0?} | {salar:.0?} | {:.1} |",
        salt.div_duration_f64(salar)
    )?)
}
