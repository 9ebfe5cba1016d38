use std::fmt::Write;

use clap::CommandFactory;
use salar_data::Result;

use crate::cli::Cli;
use crate::console;

/// Escapes text so that roff prints it as it is.
fn plain(text: &str) -> String {
    text.lines()
        .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")))
        .collect()
}

/// Runs `salar man`, which prints every command's help as one manual page.
pub fn man() -> Result<u8> {
    let mut cli = Cli::command();
    cli.build();
    let about = cli.get_about().map(ToString::to_string).unwrap_or_default();
    let mut page = format!(
        ".TH SALAR 1 \"\" \"salar {}\"\n.SH NAME\nsalar \\- {about}\n",
        env!("CARGO_PKG_VERSION")
    );
    for command in cli
        .get_subcommands_mut()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        let help = command.render_help().to_string();
        let _ = write!(
            page,
            ".SH \"SALAR {}\"\n.nf\n{}.fi\n",
            command.get_name().to_uppercase(),
            plain(&help)
        );
    }
    console::print(&(page + ".SH \"SEE ALSO\"\n.B salar doc\nshows every state and function. The manual is in /usr/share/doc/salar.\n")).map(|()| 0)
}
