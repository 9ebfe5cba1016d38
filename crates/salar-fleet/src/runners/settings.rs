//! The runners that read the master's configuration, and its sdb profiles.

use salar_data::{Args, Arguments, Context, Result, Value, bail, keypath};
use salar_engine::{Call, Function, Module, function};

pub const CONFIG: Module = Module::new("config", "The master's configuration.")
    .functions(&[function::<Setting>("get").reads()]);

pub const SDB: Module =
    Module::new("sdb", "The values behind `sdb://` addresses, as the master sees them.").functions(
        &[
            function::<Delete>("delete"),
            function::<Get>("get").reads(),
            function::<GetOrMake>("get_or_set_hash").asks(),
            function::<Set>("set").asks(),
        ],
    );

/// Return a setting of the master's files. An `sdb://` address is looked up.
#[derive(Arguments)]
struct Setting {
    /// The setting, with the keys below it.
    key: String,
    /// What to return if it is not set.
    #[arg(default = "")]
    default: Value,
    /// What separates the keys.
    #[arg(default = ":")]
    delimiter: String,
}

impl Function for Setting {
    fn call(self, cx: &Call) -> Result<Value> {
        #[expect(clippy::disallowed_methods, reason = "the user names the setting")]
        let all = cx.settings().opts().shallow_copy();
        let declarations = salar_config::SECTIONS
            .iter()
            .filter(|it| it.role.is_none_or(|role| role == cx.settings().role));
        for declared in
            declarations.flat_map(|section| section.declarations).filter(|it| !it.rooted)
        {
            if let Some(default) =
                declared.default_for(cx.settings().role).filter(|_| !all.contains(declared.name))
            {
                all.insert(declared.name, default);
            }
        }
        match keypath::get(&all.into(), &self.key, &self.delimiter) {
            Some(value) => cx.call("sdb.get", Args::new().arg(value)),
            None => Ok(self.default),
        }
    }
}

/// Return the value at an address.
#[derive(Arguments)]
struct Get {
    /// The address: `sdb://PROFILE/KEY`.
    uri: String,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.call("sdb.get", Args::new().arg(self.uri))
    }
}

/// Store a value at an address.
#[derive(Arguments)]
struct Set {
    /// The address.
    uri: String,
    /// The value.
    #[arg(secret)]
    value: String,
}

impl Function for Set {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.call("sdb.set", Args::new().arg(self.uri).arg(self.value))
    }
}

/// Remove the value at an address, with a driver of an installed Salt.
#[derive(Arguments)]
struct Delete {
    /// The address.
    uri: String,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.call("sdb.delete", Args::new().arg(self.uri))
    }
}

/// Return the value at an address. If there is none, store random text there first.
#[derive(Arguments)]
struct GetOrMake {
    /// The address.
    uri: String,
    /// How many characters.
    #[arg(default = 8)]
    length: u16,
    /// The characters to choose from.
    #[arg(default = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)")]
    chars: String,
}

impl Function for GetOrMake {
    fn call(self, cx: &Call) -> Result<Value> {
        let found = cx.call("sdb.get", Args::new().arg(&self.uri).with("strict", true))?;
        if !found.is_none() {
            return Ok(found);
        }
        let choices: Vec<char> = self.chars.chars().collect();
        if choices.is_empty() || self.length == 0 {
            bail!("`chars` and `length` must not be empty");
        }
        let pick =
            |_| getrandom::u64().map(|number| choices[(number % choices.len() as u64) as usize]);
        let text = (0..self.length)
            .map(pick)
            .collect::<Result<String, _>>()
            .map_err(|it| std::io::Error::other(it.to_string()));
        let text = text.context(|| "cannot get random bytes")?;
        cx.call("sdb.set", Args::new().arg(self.uri).arg(&text)).map(|_| text.into())
    }
}
