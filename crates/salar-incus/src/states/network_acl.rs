use salar_data::{Arguments, Map, Result};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Work, absent_state, present, states};
use crate::object::Kind;
use crate::settings::Rules;

/// Create a network ACL, or bring its rules into line. The key `security.acls` of a network or a NIC puts it to use.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// All the rules for traffic that comes in. Each has an `action`, and may have `source`, `destination`, `protocol`,
    /// `source_port`, `destination_port`, `icmp_type`, `icmp_code`, `description` and `state`.
    ingress: Option<Rules>,
    /// All the rules for traffic that goes out.
    egress: Option<Rules>,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let mut settings = self.declared.settings();
        for (key, rules) in [("ingress", &self.ingress), ("egress", &self.egress)] {
            let Some(rules) = rules else { continue };
            rules.check_fields(&Rules::OF_ACLS).map_err(|error| cx.blame(key, error))?;
            settings.rules.push((key, rules.clone()));
        }
        present(self.declared.identity.object(cx, Kind::NetworkAcl)?, settings, Map::new())
    }
}

states!(Present);

absent_state! {
    /// Delete a network ACL that nothing uses.
    NetworkAcl
}
