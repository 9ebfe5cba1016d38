use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_config::{Overrides, Role};
use salar_data::{Args, Context, Map, Result, Value, bail, base64, error, map};
use salar_fleet::client::{Client, NoReturn, Options, Order, Returned, Reveal};
use salar_fleet::job::{Target, Work};
use salar_host::{Host, Kind};

use super::exec::nothing_matched;
use crate::invocation::Invocation;
use crate::matcher::Matcher;
use crate::output::{Format, Return, SinkFlags};
use crate::words::seconds;

/// The most bytes of a file in one job.
const PIECE: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(mut_arg("compound", |flag| flag.short(None)))]
pub struct Cp {
    /// Which minions
    target: String,
    /// The files to send, and last, the file or folder on the minions
    #[arg(value_name = "PATH", num_args = 2.., required = true)]
    paths: Vec<String>,
    #[command(flatten)]
    matcher: Matcher,
    /// Send files of any size and content, and folders, in pieces and with their modes
    #[arg(short = 'C', long)]
    chunked: bool,
    /// Send the pieces as they are, as salar always does
    #[arg(short = 'n', long, hide = true)]
    no_compression: bool,
    /// How many seconds a minion may be quiet before it is asked whether it still runs the job [default: 5]
    #[arg(short = 't', long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

/// A copy that is under way.
struct Transfer {
    client: Client,
    options: Options,
    /// The target. After the first job it lists the minions on which nothing has failed.
    target: Target,
    /// What each minion has returned, and whether something has failed there.
    results: BTreeMap<String, (Value, bool)>,
}

impl Cp {
    pub fn run(self, host: &Host) -> Result<u8> {
        let config = self.invocation.begin(host, Role::Master, &Overrides::new())?;
        let (printer, mut sink) = self.output.open(&config)?;
        let Some((dest, sources)) = self.paths.split_last() else { bail!("no file is named") };
        let mut transfer = Transfer {
            client: Client::connect_as_user(&config)?,
            options: Options::new(&config, self.timeout),
            target: Target::new(&self.target, self.matcher.kind())?,
            results: BTreeMap::new(),
        };
        let outcome = if self.chunked {
            plan(host, sources, dest)?
                .iter()
                .try_for_each(|(from, to)| transfer.send_pieces(host, from, to))
        } else {
            transfer.send_whole(host, sources, dest)
        };
        if transfer.results.is_empty() {
            return outcome.map(|()| nothing_matched());
        }
        let results = transfer.results.iter();
        let shown: Vec<_> = results
            .map(|(id, (value, failed))| Return::new(id, value.clone(), i32::from(*failed)))
            .collect();
        sink.write(&printer.print(&shown, Format::Nested)?)?;
        outcome.map(|()| transfer.results.values().any(|(_, failed)| *failed).into())
    }
}

/// Returns each file and each empty folder below the sources, with its path on the minions.
fn plan(host: &Host, sources: &[String], dest: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut all = Vec::new();
    for source in sources.iter().map(Path::new) {
        let is_renamed = sources.len() == 1 && !dest.ends_with('/') && !host.is_dir(source);
        // As in Salt, a folder with a slash at its end stands for what is in it.
        let name =
            source.file_name().filter(|_| !is_renamed && !source.to_string_lossy().ends_with('/'));
        let mut left = vec![(
            source.to_path_buf(),
            name.map_or(dest.into(), |name| Path::new(dest).join(name)),
        )];
        while let Some((from, to)) = left.pop() {
            if !host.is_dir(&from) && !host.is_file(&from) {
                bail!("{} is neither a file nor a folder", from.display());
            }
            let entries = if host.is_dir(&from) { host.read_dir(&from)? } else { Vec::new() };
            for entry in entries.iter().rev() {
                if entry.kind == Kind::Symlink && host.is_dir(&entry.path) {
                    bail!("{} is a link to a folder, which is not copied", entry.path.display());
                }
                left.push((entry.path.clone(), to.join(&*entry.name())));
            }
            all.push((from, to));
        }
    }
    let mut places = BTreeMap::new();
    for (from, to) in all.iter().filter(|(from, _)| !host.is_dir(from)) {
        if let Some(other) = places.insert(to, from) {
            bail!("{} and {} would both become {}", other.display(), from.display(), to.display());
        }
    }

    Ok(all)
}

impl Transfer {
    fn send(&mut self, function: &str, args: Args) -> Result<Vec<Returned>> {
        let work = Work::one(function, args);
        let order = Order { reveal: Reveal::Data, ..Order::new(self.target.clone(), work) };
        let mut returns = self.client.collect(&order, &self.options)?;
        if returns.iter().all(|one| one.no_return == Some(NoReturn::Unknown))
            && self.results.is_empty()
        {
            returns.clear();
        }
        Ok(returns)
    }

    fn send_whole(&mut self, host: &Host, sources: &[String], dest: &str) -> Result<()> {
        let files = Map::new();
        plan(host, sources, dest)?;

        for source in sources {
            let needs_pieces = |what| error!("{source} is {what}").hint("pass --chunked");
            if host.is_dir(source) {
                return Err(needs_pieces("a folder"));
            }
            let bytes = host.read(source)?.ok_or_else(|| error!("there is no file {source}"))?;
            files.insert(
                source,
                String::from_utf8(bytes).map_err(|_| needs_pieces("not UTF-8 text"))?,
            );
        }
        for one in self.send("cp.recv", Args::new().with("files", files).with("dest", dest))? {
            let is_written =
                |all: &Map| all.entries().values().all(|it| it.as_bool() == Some(true));
            let failed = one.retcode != 0 || !one.value.as_map().is_some_and(is_written);
            self.results.insert(one.id, (one.value, failed));
        }
        Ok(())
    }

    fn send_pieces(&mut self, host: &Host, from: &Path, to: &Path) -> Result<()> {
        let mode = host.stat(from)?.map(|it| it.mode() & 0o7777);
        if host.is_dir(from) {
            return self.send_piece(to, Args::new().with("chunk", ()).with("mode", mode));
        }
        let file = host.open(from)?;

        let mut is_first = true;
        loop {
            let mut piece = Vec::new();
            let count = (&file).take(PIECE).read_to_end(&mut piece).context(|| from.display())?;
            let args = Args::new().with("chunk", base64::encode(&piece)).with("append", !is_first);
            self.send_piece(to, args.with("compressed", false).with("mode", mode))?;
            if (count as u64) < PIECE || !self.target.expression.is_truthy() {
                return Ok(());
            }
            is_first = false;
        }
    }

    /// Sends one piece. A minion that misses it gets no later one, which would leave a gap in its file.
    fn send_piece(&mut self, to: &Path, args: Args) -> Result<()> {
        let (to, mut good) = (to.to_string_lossy(), Vec::new());
        for one in self.send("cp.recv_chunked", args.with("dest", &*to))? {
            let (files, failed) =
                self.results.entry(one.id.clone()).or_insert((map! {}.into(), false));
            *failed = one.value.as_bool() != Some(true);
            files.as_map().inspect(|files| drop(files.insert(&*to, one.value)));
            good.extend((!*failed).then_some(one.id));
        }
        self.target = Target::new(good, "list")?;
        Ok(())
    }
}
