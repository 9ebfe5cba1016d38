use std::path::PathBuf;

use anstyle::AnsiColor;
use salar_config::{KeySettings, Overrides, Role};
use salar_data::{Context, Map, Result, Value, bail};
use salar_fleet::MasterData;
use salar_fleet::client::Client;
use salar_fleet::keys::{KeyAction, KeyState, check_id, create_pair};
use salar_host::Host;

use crate::console::{self, Paint, defused};
use crate::invocation::Invocation;
use crate::output::{Format, Printer, Sink, SinkFlags};

/// What to do. By default, list all keys.
#[derive(clap::Args)]
#[group(multiple = false)]
struct Action {
    /// List the ids that are accepted, unaccepted, rejected, denied or all
    #[arg(short = 'l', long, value_name = "WHICH")]
    list: Option<String>,
    /// List all ids
    #[arg(short = 'L', long)]
    list_all: bool,
    /// Accept the waiting keys that match
    #[arg(short = 'a', long, value_name = "GLOB")]
    accept: Option<String>,
    /// Accept all waiting keys
    #[arg(short = 'A', long)]
    accept_all: bool,
    /// Reject the waiting keys that match
    #[arg(short = 'r', long, value_name = "GLOB")]
    reject: Option<String>,
    /// Reject all waiting keys
    #[arg(short = 'R', long)]
    reject_all: bool,
    /// Delete the keys that match
    #[arg(short = 'd', long, value_name = "GLOB")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long)]
    delete_all: bool,
    /// Print the keys that match
    #[arg(short = 'p', long, value_name = "GLOB")]
    print: Option<String>,
    /// Print all keys
    #[arg(short = 'P', long)]
    print_all: bool,
    /// Print the fingerprints of the keys that match
    #[arg(short = 'f', long, value_name = "GLOB")]
    finger: Option<String>,
    /// Print all fingerprints, the master's too
    #[arg(short = 'F', long)]
    finger_all: bool,
    /// Make a key pair, NAME.pem and NAME.pub
    #[arg(long, value_name = "NAME")]
    gen_keys: Option<String>,
    /// Have the master change the key that jobs are published under
    #[arg(long)]
    rotate: bool,
}

#[derive(clap::Args)]
#[command(mut_arg("log_level", |level| level.short(None)))]
pub struct Key {
    #[command(flatten)]
    action: Action,
    /// The word that Salt's manual puts after -F, which changes nothing
    #[arg(requires = "finger_all", value_parser = ["master"])]
    master: Option<String>,
    /// Do not ask
    #[arg(short = 'y', long)]
    yes: bool,
    /// Print nothing but questions and errors
    #[arg(short = 'q', long)]
    quiet: bool,
    /// Accept rejected keys too, or reject accepted ones
    #[arg(long)]
    include_all: bool,
    /// Reject accepted keys too
    #[arg(long)]
    include_accepted: bool,
    /// Accept rejected keys too
    #[arg(long)]
    include_rejected: bool,
    /// Accept or reject denied keys too. An accepted one takes the place of its id's key
    #[arg(long)]
    include_denied: bool,
    /// Whether taking a minion's key away changes the publish key [default: true]
    #[arg(long, value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    rotate_aes_key: Option<bool>,
    /// Whether a minion's cached data and mine entries outlast its key [default: false]
    #[arg(long, value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    preserve_minions: Option<bool>,
    /// Where the new pair goes
    #[arg(long, value_name = "DIR", default_value = ".", requires = "gen_keys")]
    gen_keys_dir: PathBuf,
    /// Its size in bits
    #[arg(long, value_name = "BITS", default_value_t = 2048, requires = "gen_keys")]
    keysize: usize,
    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

/// Returns the glob of a flag, or for its `-all` form the one that matches all.
fn glob(some: &Option<String>, all: bool) -> Option<&str> {
    some.as_deref().or(all.then_some("*"))
}

impl Key {
    pub fn run(self, host: &Host) -> Result<u8> {
        let action = &self.action;
        if let Some(name) = &action.gen_keys {
            return check_id(name)
                .and_then(|()| create_pair(&self.gen_keys_dir, name, self.keysize))
                .map(|_| 0);
        }
        let flags = Overrides::new()
            .set_some(KeySettings::ROTATE_AES_KEY, self.rotate_aes_key)
            .set_some(KeySettings::PRESERVE_MINION_CACHE, self.preserve_minions);
        let config = self.invocation.begin(host, Role::Master, &flags)?;
        let (printer, mut sink) = self.output.open(&config)?;
        salar_fleet::assume_user(&config)?;
        if action.rotate {
            return Client::connect(&config)?.rotate().map(|()| 0);
        }
        let master_data = MasterData::new(config)?;
        let changes = [
            (KeyAction::Accept, glob(&action.accept, action.accept_all)),
            (KeyAction::Reject, glob(&action.reject, action.reject_all)),
            (KeyAction::Delete, glob(&action.delete, action.delete_all)),
        ];
        if let Some((change, Some(pattern))) =
            changes.into_iter().find(|(_, pattern)| pattern.is_some())
        {
            return self.change_keys(&master_data, change, pattern, &printer, &mut sink);
        }
        let keys = match (
            glob(&action.print, action.print_all),
            glob(&action.finger, action.finger_all),
        ) {
            (Some(pattern), _) => master_data.key_texts(pattern)?,
            (_, Some(pattern)) => master_data.fingerprints(pattern, None)?,
            _ => {
                master_data.list_keys(KeyState::named(action.list.as_deref().unwrap_or("all"))?)?
            }
        };
        let text = render(&keys, &printer, sink.paint)?;
        self.tell(&mut sink, &text).map(|()| 0)
    }

    fn tell(&self, sink: &mut Sink, text: &str) -> Result<()> {
        if self.quiet { Ok(()) } else { sink.write(text) }
    }

    fn change_keys(
        &self,
        master_data: &MasterData,
        action: KeyAction,
        pattern: &str,
        printer: &Printer,
        sink: &mut Sink,
    ) -> Result<u8> {
        let among = action.applicable_states(
            self.include_all || self.include_accepted,
            self.include_all || self.include_rejected,
            self.include_denied,
        );
        let chosen = master_data.choose_keys(pattern, &among)?;
        let done = format!("{}ed", action.verb().trim_end_matches('e'));
        if chosen.0.is_empty() {
            // Scripts accept keys again and again, so as in Salt this is no failure.
            return self
                .tell(
                    sink,
                    &format!(
                        "The key glob '{pattern}' does not match any keys that can be {done}.\n"
                    ),
                )
                .map(|()| 0);
        }
        let list = format!(
            "The following keys are going to be {done}:\n{}",
            render(&chosen.to_map(), printer, sink.paint)?
        );
        if self.yes {
            self.tell(sink, &list)?;
        } else if !agrees(&list, action != KeyAction::Delete)? {
            return Ok(0);
        }
        master_data.change_keys(action, &chosen)?;
        let lines: String = chosen
            .0
            .values()
            .flatten()
            .map(|id| format!("Key for minion {id} {done}.\n"))
            .collect();
        self.tell(sink, &lines).map(|()| 0)
    }
}

fn agrees(list: &str, by_default: bool) -> Result<bool> {
    console::print(&format!("{list}Proceed? {} ", if by_default { "[n/Y]" } else { "[N/y]" }))?;
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer).context(|| "cannot read the answer")? == 0 {
        bail!("no answer came, so nothing was changed; pass -y to go ahead without one");
    }
    Ok(answer.trim().chars().next().map_or(by_default, |letter| letter.eq_ignore_ascii_case(&'y')))
}

/// Ids, or ids with a text each, under the title of their folder.
fn render(keys: &Map, printer: &Printer, paint: Paint) -> Result<String> {
    if printer.is_chosen() {
        return printer.print_value(&keys.clone().into(), Format::Nested);
    }
    let groups = [
        ("local", "Local", AnsiColor::Magenta),
        ("minions", "Accepted", AnsiColor::Green),
        ("minions_denied", "Denied", AnsiColor::Magenta),
        ("minions_pre", "Unaccepted", AnsiColor::Red),
        ("minions_rejected", "Rejected", AnsiColor::Blue),
    ];
    let mut text = String::new();
    for (folder, title, color) in groups {
        let lines: Vec<_> = match keys.get(folder) {
            Some(Value::Map(texts)) => {
                texts.entries().iter().map(|(id, text)| format!("{id}:  {text}")).collect()
            }
            Some(ids) => ids.one_or_many().iter().map(Value::to_string).collect(),
            None => continue,
        };
        text +=
            &format!("{}\n", paint.on(color.on_default().bold(), format_args!("{title} Keys:")));
        text.extend(
            lines.iter().map(|line| format!("{}\n", paint.on(color.on_default(), defused(line)))),
        );
    }
    Ok(text)
}
