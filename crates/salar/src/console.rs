//! Standard output and standard error: text and colour.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use salar_data::secrets::{self, Secrets};
use salar_data::{Context, Error, Result, Severity, bail};

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

#[derive(clap::Args)]
pub struct ColorFlags {
    /// Print no colours
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Print colours even into a pipe
    #[arg(long, alias = "force-colour", conflicts_with = "no_color")]
    force_color: bool,
}

static FORCED: OnceLock<bool> = OnceLock::new();

impl ColorFlags {
    pub fn install(&self) {
        if self.no_color || self.force_color {
            FORCED.get_or_init(|| self.force_color);
        }
    }
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy)]
pub struct Paint(pub bool);

impl Paint {
    pub fn for_stream(stream: &impl IsTerminal) -> Self {
        let refused = || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self(FORCED.get().copied().unwrap_or_else(|| stream.is_terminal() && !refused()))
    }

    /// Returns the colouring for output that is not going to a terminal, whatever standard output
    /// is.
    pub fn for_file() -> Self {
        Self(FORCED.get() == Some(&true))
    }

    /// Adds a line of these parts to a text, in `style` or plain.
    pub fn line(self, text: &mut String, style: Style, parts: &[&str]) {
        if self.0 {
            text.push_str(&self.on(style, parts.concat()).to_string());
        } else {
            parts.iter().for_each(|part| text.push_str(part));
        }
        text.push('\n');
    }

    /// Returns `text` in `style`, or plain if colour is off.
    pub fn on(self, style: Style, text: impl Display) -> impl Display {
        std::fmt::from_fn(
            move |f| if self.0 { write!(f, "{style}{text}{style:#}") } else { text.fmt(f) },
        )
    }
}

/// Makes the escape sequences in a text harmless. A file or a command may hold escape sequences,
/// which must not drive the operator's terminal.
pub fn defused(text: &str) -> std::borrow::Cow<'_, str> {
    if text.contains('\x1b') { text.replace('\x1b', "?").into() } else { text.into() }
}

/// Writes to standard output. A reader that has gone away, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    print_while_read(text).map(drop)
}

/// Prints to standard output, and returns false once its reader has gone.
pub fn print_while_read(text: &str) -> Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context(|| "cannot write the output"),
    }
}

pub fn print_error(text: &str) {
    // Nobody is left to tell if this fails.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn problem(severity: Severity, error: &Error) {
    print_error(
        &(error
            .redacted(&Secrets::union(&secrets::alive()))
            .report(severity, Paint::for_stream(&std::io::stderr()).0)
            + "\n"),
    );
}

/// Asks a question, and tells whether the next line of standard input says yes.
pub fn agrees(question: &str) -> bool {
    print_error(question);
    let mut line = String::new();
    let is_read = std::io::stdin().read_line(&mut line).is_ok();
    if !std::io::stdin().is_terminal() || !line.ends_with('\n') {
        print_error("\n");
    }
    is_read && ["y", "yes"].contains(&line.trim().to_lowercase().as_str())
}

/// Reads a line of standard input, which a terminal does not show.
pub fn ask_secret(prompt: &str) -> Result<String> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    let input = std::io::stdin();
    let usual = tcgetattr(&input).ok();
    if let Some(mut quiet) = usual.clone() {
        // With signals off, Ctrl-C cannot leave the terminal without its echo. It ends the line.
        quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
        quiet.special_codes[rustix::termios::SpecialCodeIndex::VEOL] = 3;
        tcsetattr(&input, OptionalActions::Flush, &quiet).context(|| "cannot hide the input")?;
        print_error(prompt);
    }
    let mut bytes = std::io::Read::bytes(input.lock()).map_while(Result::ok).peekable();
    let typed: Vec<_> =
        std::iter::from_fn(|| bytes.next_if(|byte| !matches!(byte, b'\n' | 3))).collect();
    if let Some(usual) = usual {
        tcsetattr(&input, OptionalActions::Now, &usual)
            .context(|| "cannot restore the terminal")?;
        print_error("\n");
    }
    if typed.is_empty() || bytes.peek() == Some(&3) {
        bail!("no password was given");
    }
    String::from_utf8(typed).context(|| "the password")
}
