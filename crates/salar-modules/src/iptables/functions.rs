//! As in Salt, most of those that change something return empty text. A failure is an error.

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, shell};
use salar_engine::{Call, Function};

use super::firewall::{Family, Saving, Table};
use super::specification::{spell, words};
use crate::support::Program;
use crate::support::arguments::Word;

/// A rule in the words of `iptables`.
struct Text(Vec<String>);

impl FromValue for Text {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        shell::split(&Str::from_value(value)?).map(Self)
    }
}

/// Declares functions whose arguments are a table, a chain, their own, and the family.
macro_rules! of_chain {
    ($($(#[$($doc:tt)*])* $name:ident { $($fields:tt)* } |$this:ident, $table:ident, $cx:ident| $body:block)*) => {$(
        $(#[$($doc)*])*
        #[derive(Arguments)]
        pub struct $name {
            /// The table.
            #[arg(default = "filter")]
            table: Word,
            /// The chain.
            chain: Word,
            $($fields)*
            /// `ipv4` or `ipv6`.
            #[arg(default = "ipv4")]
            family: Family,
        }

        impl Function for $name {
            fn call(self, cx: &Call) -> Result<Value> {
                let $table = Table { table: self.table.clone(), family: self.family };
                let ($this, $cx) = (&self, cx);
                Ok($body.into())
            }
        }
    )*};
}

of_chain! {
    /// Tell whether a chain has a rule.
    Check {
        /// The rule, such as `-p tcp --dport 22 -j ACCEPT`.
        rule: Text,
    } |this, table, cx| { table.holds(cx.host, &this.chain, &this.rule.0)? }

    /// Append a rule that a chain lacks, and tell whether it did.
    Append {
        /// The rule.
        rule: Text,
    } |this, table, cx| {
        !table.holds(cx.host, &this.chain, &this.rule.0)?
            && table.run(&cx.host_mut()?, &["-A", &this.chain], &this.rule.0).map(|()| true)?
    }

    /// Insert a rule. False if the chain has it.
    Insert {
        /// Its place, from 1, or if negative from the end.
        position: i32,
        /// The rule.
        rule: Text,
    } |this, table, cx| {
        if table.holds(cx.host, &this.chain, &this.rule.0)? {
            return Ok(false.into());
        }
        table.insert(&cx.host_mut()?, &this.chain, this.position, &this.rule.0).map(|()| "")?
    }

    /// Delete a rule.
    Delete {
        /// The rule's place, from 1.
        position: Option<u32>,
        /// The rule itself.
        rule: Option<Text>,
    } |this, table, cx| {
        let which = match (this.position, &this.rule) {
            (Some(position), None) => vec![position.to_string()],
            (None, Some(rule)) => rule.0.clone(),
            _ => bail!("give either `position` or `rule`"),
        };
        table.run(&cx.host_mut()?, &["-D", &this.chain], &which).map(|()| "")?
    }

    /// Tell whether a chain exists.
    CheckChain {} |this, table, cx| { table.policy(cx.host, &this.chain)?.is_some() }

    /// Make a chain.
    NewChain {} |this, table, cx| { table.run(&cx.host_mut()?, &["-N", &this.chain], &[]).map(|()| true)? }

    /// Delete an empty chain.
    DeleteChain {} |this, table, cx| { table.run(&cx.host_mut()?, &["-X", &this.chain], &[]).map(|()| true)? }

    /// Return the policy of a chain, or null if there is no such chain.
    GetPolicy {} |this, table, cx| { table.policy(cx.host, &this.chain)? }

    /// Set the policy of a built-in chain.
    SetPolicy {
        /// `ACCEPT` or `DROP`.
        policy: Word,
    } |this, table, cx| { table.run(&cx.host_mut()?, &["-P", &this.chain, &this.policy], &[]).map(|()| "")? }
}

/// Delete all the rules of a chain or a table.
#[derive(Arguments)]
pub struct Flush {
    /// The table.
    #[arg(default = "filter")]
    table: Word,
    /// The chain. By default, all of them.
    chain: Option<Word>,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
}

impl Function for Flush {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { table, chain, family } = self;
        Table { table, family }.run(
            &cx.host_mut()?,
            &[&["-F"], chain.as_deref().as_slice()].concat(),
            &[],
        )?;
        Ok("".into())
    }
}

/// Return the text of a rule, from arguments like those of the `iptables.append` state.
#[derive(Arguments)]
#[arg(inert(name = "a state's label is no part of a rule", save = "nothing is changed"))]
pub struct BuildRule {
    /// The table, for `full`.
    #[arg(default = "filter")]
    table: Word,
    /// The chain, for `full`.
    chain: Option<Word>,
    /// The action, such as `A` or `insert`, for `full`.
    command: Option<Word>,
    /// The rule's place, for `full`.
    #[arg(default)]
    position: String,
    /// Return a whole command line.
    #[arg(default)]
    full: bool,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
    /// The rule's matches and target.
    #[arg(extra, numbers_as_text)]
    options: Map,
}

impl Function for BuildRule {
    fn call(self, cx: &Call) -> Result<Value> {
        let (rule, Self { table, position, .. }) = (spell(&words(&self.options)?), &self);
        let (chain, action) = match (self.full, &self.chain, &self.command) {
            (false, ..) => return Ok(rule.into()),
            (true, Some(chain), Some(action)) => (chain, action),
            _ => bail!("`full` needs `chain` and `command`"),
        };
        let program = self.family.program();
        let program = cx.host.which(program).unwrap_or(program.into());
        let (program, dashes) = (program.display(), if action.len() == 1 { "-" } else { "--" });
        Ok(format!("{program} --wait -t {table} {dashes}{action} {chain} {position} {rule}").into())
    }
}

/// Save the rules to a file.
#[derive(Arguments)]
pub struct Save {
    /// The file. By default, the system's usual one.
    filename: Option<Saving>,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
}

impl Function for Save {
    fn call(self, cx: &Call) -> Result<Value> {
        let saving = self.filename.filter(|it| *it != Saving::No).unwrap_or(Saving::Usual);
        let file = self.family.save(cx, &cx.host_mut()?, &saving)?;
        Ok(file.map(|file| format!("Wrote 1 lines to \"{}\"", file.display())).into())
    }
}

/// Return the version of `iptables`.
#[derive(Arguments)]
pub struct Version {
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let program = self.family.program();
        let printed = Program::new([program, "--version"]).read(cx.host)?;
        Ok(printed.split_whitespace().nth(1).into())
    }
}
