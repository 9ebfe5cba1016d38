use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Identity, Work, absent, present, states};
use crate::object::Kind;

/// Create a custom storage volume, or bring its keys into line. A `disk` device with its `pool` and `source` attaches it.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// The storage pool.
    pool: Str,
    /// The member of a cluster that has it, if the pool is not shared.
    target: Option<String>,
    /// `filesystem`, the default, or `block`.
    content_type: Option<Str>,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        if self
            .content_type
            .as_ref()
            .is_some_and(|it| !["filesystem", "block"].contains(&it.as_str()))
        {
            return Err(cx.blame(
                "content_type",
                salar_data::error!("`content_type` must be `filesystem` or `block`"),
            ));
        }
        present(
            self.declared.identity.object(
                cx,
                Kind::Volume { pool: self.pool.to_string(), target: self.target.clone() },
            )?,
            self.declared.settings(),
            map! { "content_type" => self.content_type.clone() },
        )
    }
}

states!(Present);

/// Delete a custom storage volume that nothing uses, with its data and its snapshots.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    identity: Identity,
    /// The storage pool.
    pool: Str,
    /// The member of a cluster that has it, if the pool is not shared.
    target: Option<String>,
}

impl Absent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        absent(self.identity.object(
            cx,
            Kind::Volume { pool: self.pool.to_string(), target: self.target.clone() },
        )?)
    }
}

states!(Absent);
