use salar_data::{Arguments, Prerequisite, Result, Str, Value, bail, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target, Verdict};
use salar_host::{Attributes, Host, HostMut, Metadata, Node};

use super::path::{UserPath, ensure_parent};
use super::permissions::{Mode, Ownership};

/// Make a device or a named pipe, and the folders above it. Anything else at the path is left
/// alone, and is an error.
#[derive(Arguments)]
pub struct Mknod {
    /// The absolute path.
    name: UserPath,
    /// `c` for a character device, `b` for a block device, or `p` for a pipe.
    ntype: Str,
    /// The device's major number.
    #[arg(default = 0)]
    major: u32,
    /// The device's minor number.
    #[arg(default = 0)]
    minor: u32,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode.
    #[arg(default = "0600")]
    mode: Option<Mode>,
}

impl Mknod {
    /// Returns the node, and Salt's words for it.
    fn node(&self) -> Result<(Node, &'static str)> {
        if self.major >= 1 << 12 || self.minor >= 1 << 20 {
            bail!("Linux has no device {}:{}", self.major, self.minor);
        }
        Ok(match self.ntype.as_str() {
            "c" => (Node::Character(self.major, self.minor), "Character device"),
            "b" => (Node::Block(self.major, self.minor), "Block device"),
            "p" => (Node::Pipe, "Fifo pipe"),
            other => bail!("`ntype` is `c`, `b` or `p`, not `{other}`"),
        })
    }

    fn find(&self, host: &Host) -> Result<Option<Metadata>> {
        let (node, noun) = self.node()?;
        match host.stat(self.name.absolute()?)? {
            Some(found) if Node::of(&found) != Some(node) => {
                bail!("{} exists, and is not this {}", self.name, noun.to_lowercase())
            }
            found => Ok(found),
        }
    }

    fn enforce(&self, host: &HostMut) -> Result<Outcome> {
        let permissions = self.ownership.with_mode(self.mode);
        if self.find(host)?.is_some() {
            return Ok(self.name.done("was updated", permissions.enforce(host, &self.name, true)?));
        }
        let ((node, noun), attributes) = (self.node()?, permissions.resolve(host)?);
        ensure_parent(host, &self.name, true, Attributes { mode: None, ..attributes })?;
        host.mknod(&self.name, node, attributes)?;
        Ok(self
            .name
            .done("was created", map! { "new" => format!("{noun} {} created.", self.name) }))
    }
}

impl State for Mknod {
    type Work = ();

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let Some(found) = self.find(cx.host)? else {
            let plan = Plan::change((), self.name.outcome(Verdict::Pending, "would be created"));
            return Ok(plan.creates(Prerequisite::path(&self.name)));
        };
        let drift = self.ownership.with_mode(self.mode).drift(cx.host, &found);
        Ok(if drift.is_empty() {
            self.name.unchanged("is as it should be")
        } else {
            Plan::change((), self.name.pending("would be updated", drift))
        })
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        self.enforce(host)
    }
}

impl Function for Mknod {
    fn call(self, cx: &Call) -> Result<Value> {
        let changes = self.enforce(&cx.host_mut()?)?.changes;
        let name = self.name.text();
        Ok(map! { "name" => name, "changes" => changes, "comment" => "", "result" => true }.into())
    }
}
