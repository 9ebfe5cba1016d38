//! What a job must hide, and from whom.

use salar_compile::Chunk;
use salar_data::secrets::{Found, Secrets, found_in, is_secret_name};
use salar_data::yaml::Spelling;
use salar_data::{Args, Str, Value};

use super::Scope;
use crate::{Access, InDryRun, Output, Record, Registry};

/// These functions list whole trees of data. What was decrypted in it needs `unmask=True`.
const LISTINGS: [&str; 7] = [
    "cache.",
    "config.items",
    "pillar.data",
    "pillar.items",
    "pillar.raw",
    "pillar.show_",
    "state.show_",
];

impl Scope {
    /// Returns the values that the job hides wherever text leaves it.
    pub fn secrets(&self) -> &Secrets {
        &self.job().secrets
    }

    /// Notes values that were decrypted or fetched from a secret store for the job's machine.
    pub fn conceal(&self, values: Vec<Str>) {
        self.hide(values.clone());
        self.job().decrypted.add(values.clone());
        self.machine().decrypted.add(values);
    }

    /// Notes values that are secret by their name or their place, such as a password in pillar.
    pub fn hide(&self, values: impl IntoIterator<Item = Str>) {
        self.secrets().add(values);
    }

    /// Notes the secrets among the arguments of states.
    pub fn hide_secrets_of(&self, chunks: &[Chunk]) {
        let mut found = Found::default();
        let mut verdicts = foldhash::HashMap::<Str, bool>::default();
        // With a dot, it is a function that `module.run` calls, such as `shadow.set_password`.
        let mut is_secret = |name: &Str| match verdicts.get(name) {
            Some(verdict) => *verdict,
            None => {
                *verdicts.entry(name.clone()).or_insert(!name.contains('.') && is_secret_name(name))
            }
        };
        for chunk in chunks {
            for (name, value) in chunk.low.entries().iter() {
                match name {
                    Value::Str(name)
                        if matches!(
                            name.as_str(),
                            "env" | "config" | "devices" | "members" | "values"
                        ) =>
                    {
                        found.add_data(value)
                    }
                    Value::Str(name) if is_secret(name) && value.as_map().is_none() => {
                        found.add_secret(value);
                        found.add_secret(&chunk.as_typed(name, value.clone(), Spelling::Text));
                    }
                    _ => found.add_logins_in(value),
                }
            }
        }
        self.hide(found);
    }

    /// Notes the logins that a state has come across, such as those that a command printed.
    pub(crate) fn hide_logins_in(&self, record: &Record) {
        let mut found = Found::default();
        found.add_logins(&record.comment);
        if !record.changes.is_empty() {
            found.add_logins_in(&record.changes.clone().into());
        }
        self.hide(found);
    }

    /// Returns what the caller of a function may see of its output. The caller of one that reads
    /// data gets the true data, and a report of work has its secrets hidden.
    pub(super) fn for_caller(&self, name: &str, call: Ended, output: Output) -> Output {
        let is_listing = LISTINGS.iter().any(|start| name.starts_with(start));
        let is_work = call.access == Access::Changes && call.in_dry_run != InDryRun::Runs;
        match output {
            _ if self.settings().output.show_secrets => output,
            // The list of errors from a tree that did not compile is no data.
            _ if name.starts_with("state.") && (call.access == Access::Changes || call.failed) => {
                output.redacted(self.secrets())
            }
            Output::Value(_) if is_listing && call.unmask => output,
            Output::Value(_) if is_listing && name.starts_with("state.") => {
                output.redacted(&self.job().decrypted)
            }
            Output::Value(data) if is_listing && !self.job().decrypted.is_empty() => {
                self.job().decrypted.redact_pillar(&data).into()
            }
            Output::Value(_) if !is_work => output,
            _ => output.redacted(self.secrets()),
        }
    }
}

/// The facts about a finished call that decide what its caller sees.
#[derive(Clone, Copy)]
pub(super) struct Ended {
    pub access: Access,
    pub in_dry_run: InDryRun,
    pub failed: bool,
    /// The call had `unmask=True`.
    pub unmask: bool,
}

impl Registry {
    /// Returns the secrets among the arguments of a call: those that the function declares, those
    /// under the name of a secret, and the logins in addresses.
    pub fn secret_arguments(&self, function: &str, args: &Args) -> Found {
        if args.is_empty() {
            return Found::default();
        }
        let named = args.named.iter().cloned().collect::<salar_data::Map>();
        let mut found = found_in(&Value::from(named));
        let declared = self.find_function(function).map(|entry| (entry.signature.parameters)());
        let declared = declared.unwrap_or_default();
        let mut follows_secret_key = false;
        for (index, parameter) in declared.iter().enumerate() {
            let Some(value) = args.positional.get(index).or(args.get(parameter.name)) else {
                continue;
            };
            let is_its_value = follows_secret_key && matches!(parameter.name, "val" | "value");
            if parameter.is_secret || is_its_value || is_secret_name(parameter.name) {
                found.add_secret(value);
            }
            // `grains.setval password VALUE` names its secret in another argument.
            follows_secret_key |=
                parameter.name == "key" && value.as_str().is_some_and(is_secret_name);
        }
        // The keys of high data are the ids of states, whose arguments are looked at when they run.
        let add = if function == "state.high" { Found::add_logins_in } else { Found::add_data };
        args.positional.iter().for_each(|value| add(&mut found, value));
        found
    }
}
