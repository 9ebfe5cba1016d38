//! Beacons watch a machine, and report what they see as events. `minion/beacons.rs` runs them.

mod cert_info;
mod definition;
mod inotify;
mod journald;
mod load;
mod log_file;
mod network_settings;
mod pkg;
mod ps;
mod python;
mod service;
mod status;
mod usage;

pub(crate) use definition::Definition;
pub use definition::modules_of_beacons;
pub(crate) use python::InPython;
use salar_data::{Args, Arguments, Context, FromValue, Map, Reader, Result, Value, error};
use salar_engine::{Job, Signature};

use crate::daemon::host;

/// Starts a job, for a beacon that calls functions. Each poll takes a new one, which remembers nothing.
pub(crate) type NewJob<'a> = &'a dyn Fn() -> Result<Job>;

/// A built-in beacon. The implementing struct holds its options, and reading them touches nothing.
trait Beacon: Arguments + 'static {
    /// What the beacon keeps from one poll to the next.
    type Memory: Default;

    /// Fails for options that their types do not rule out.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Notes how things stand when the beacon starts.
    fn begin(&self, _: &mut Self::Memory) -> Result<()> {
        Ok(())
    }

    /// Drops what a state run has caused, if the beacon could not tell that from other changes.
    fn forget(&self, _: &mut Self::Memory) -> Result<()> {
        Ok(())
    }

    /// Returns the data of each event. A `tag` in it is the end of the event's tag.
    fn poll(&self, memory: &mut Self::Memory, new_job: NewJob) -> Result<Vec<Map>>;
}

/// A beacon of any kind, together with what it remembers. The methods are those of a built-in one.
pub(crate) trait Watch {
    fn begin(&mut self) -> Result<()>;
    fn forget(&mut self) -> Result<()>;
    fn poll(&mut self, new_job: NewJob) -> Result<Vec<Map>>;

    /// Tells whether the beacon must be opened again before it is of any use.
    fn is_spent(&self) -> bool {
        false
    }
}

/// A built-in beacon with what it remembers.
struct Running<B: Beacon>(B, B::Memory);

impl<B: Beacon> Watch for Running<B> {
    fn begin(&mut self) -> Result<()> {
        self.0.begin(&mut self.1)
    }

    fn forget(&mut self) -> Result<()> {
        self.0.forget(&mut self.1)
    }

    fn poll(&mut self, new_job: NewJob) -> Result<Vec<Map>> {
        self.0.poll(&mut self.1, new_job)
    }
}

fn open<B: Beacon>(options: &Map) -> Result<Box<dyn Watch>> {
    let beacon: B = Reader::parse(Args::from_map(options))?;
    beacon.check()?;
    Ok(Box::new(Running(beacon, B::Memory::default())))
}

macro_rules! built_in {
    ($($name:literal => $beacon:ty,)*) => {
        /// The manual of each built-in beacon.
        pub(crate) const BUILT_IN: &[(&str, Signature)] = &[$(("beacon", Signature::of::<$beacon>($name))),*];

        /// Reads the options of a built-in beacon, or returns `None` if there is none of that name.
        pub(crate) fn built_in(name: &str, options: &Map) -> Option<Result<Box<dyn Watch>>> {
            match name {
                $($name => Some(open::<$beacon>(options)),)*
                _ => None,
            }
        }
    };
}

built_in! {
    "cert_info" => cert_info::Certificates,
    "diskusage" => usage::Disks,
    "inotify" => inotify::Inotify,
    "journald" => journald::Journal,
    "load" => load::Load,
    "log" => log_file::Log,
    "memusage" => usage::Memory<false>,
    "network_settings" => network_settings::Network,
    "pkg" => pkg::Packages,
    "ps" => ps::Processes,
    "service" => service::Services,
    "status" => status::Status,
    "swapusage" => usage::Memory<true>,
}

/// Tells whether a beacon needs no Python.
pub fn is_built_in_beacon(name: &str) -> bool {
    BUILT_IN.iter().any(|(_, signature)| signature.name == name)
}

/// A map from names, such as paths or services, to the options of each.
struct Each<T>(Vec<(String, T)>);

impl<T: Arguments> FromValue for Each<T> {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let one = |(name, options): (&Value, &Value)| {
            let options = Option::<Map>::from_value(options.clone());
            let read =
                options.and_then(|it| Reader::parse(Args::from_map(&it.unwrap_or_default())));
            Ok((name.to_string(), read.context(|| format!("`{name}`"))?))
        };
        Map::from_value(value)?.entries().iter().map(one).collect::<Result<_>>().map(Self)
    }
}

/// Reads a file of the kernel's, which must be there.
fn kernel_file(path: &str) -> Result<String> {
    host().read_lossy(path)?.ok_or_else(|| error!("there is no {path}"))
}
