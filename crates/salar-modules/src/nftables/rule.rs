//! From Salt's arguments to a rule in nft's language.

use salar_data::{Arguments, Result, Value, bail};
use salar_engine::Step;

use crate::support::arguments::{Several, checked_text, forbid};

checked_text! {
    /// A part of a rule, which cannot end it or start a comment.
    Part, |text| crate::support::arguments::check_line(text).and_then(|()| forbid(text, ";#\"\\"))
}

/// The arguments that choose packets, with their other names.
const NARROWING: &str = "if of proto protocol connstate icmp-type icmpv6-type pkttype source saddr destination daddr dport dports sport sports";

#[derive(Arguments)]
pub struct Rule {
    /// The interface that a packet came in on.
    #[arg(name = "if")]
    input: Option<Part>,
    /// The one that it leaves by.
    of: Option<Part>,
    /// Its protocol, such as `tcp`.
    #[arg(alias = "protocol")]
    proto: Option<Part>,
    /// The states of its connection, such as `established,related`.
    connstate: Option<Several<Part>>,
    /// Types of ICMP.
    #[arg(name = "icmp-type")]
    icmp: Option<Several<Part>>,
    /// Types of ICMPv6.
    #[arg(name = "icmpv6-type")]
    icmpv6: Option<Several<Part>>,
    /// Such as `broadcast`.
    pkttype: Option<Several<Part>>,
    /// Count the packets.
    #[arg(default)]
    counter: bool,
    /// Its sender.
    #[arg(alias = "saddr")]
    source: Option<Part>,
    /// Its receiver.
    #[arg(alias = "daddr")]
    destination: Option<Part>,
    /// The receiver's ports, or ranges such as `8000:8010`.
    #[arg(alias = "dports")]
    dport: Option<Several<Part>>,
    /// The sender's ports.
    #[arg(alias = "sports")]
    sport: Option<Several<Part>>,
    /// What to do with it, such as `accept` or `jump other`.
    #[arg(alias = "j", alias = "target")]
    jump: Option<Part>,
    /// Redirect it to this port.
    #[arg(name = "redirect-to", alias = "to-port")]
    redirect: Option<Part>,
    /// The address for `snat` or `dnat`.
    #[arg(name = "to-source", alias = "to-destination")]
    address: Option<Part>,
    /// Reject it with this, such as `tcp reset`.
    #[arg(name = "reject-with")]
    rejection: Option<Part>,
    /// Not needed, since nft has no modules.
    #[arg(name = "match")]
    _modules: Option<Value>,
    /// A comment.
    comment: Option<Part>,
}

impl Rule {
    /// Spells the rule for a table of this family.
    pub fn spell(&self, cx: &Step, family: &str) -> Result<String> {
        if let Some(name) =
            NARROWING.split(' ').find(|it| cx.chunk.low.get(it) == Some(Value::None))
        {
            bail!("`{name}` is empty, and without it the rule would match more packets");
        }

        let set = |label: &str, all: &Option<Several<Part>>| {
            all.as_ref().map(|all| {
                format!(
                    "{label} {{ {} }}",
                    all.0.iter().map(|it| it.replace(':', "-")).collect::<Vec<_>>().join(", ")
                )
            })
        };
        let word = |label: &str, it: &Option<Part>| it.as_ref().map(|it| format!("{label} {it}"));
        let quoted =
            |label: &str, it: &Option<Part>| it.as_ref().map(|it| format!("{label} \"{it}\""));
        let address = |label: &str, it: &Option<Part>| {
            let is_six =
                family == "ip6" || family != "ip" && it.as_ref().is_some_and(|it| it.contains(':'));
            word(&format!("{} {label}", if is_six { "ip6" } else { "ip" }), it)
        };
        let (protocol, has_ports) = (
            self.proto.as_deref().unwrap_or_default(),
            self.dport.is_some() || self.sport.is_some(),
        );
        if has_ports && protocol.is_empty() {
            bail!("a port needs a `proto`");
        }
        let is_implied = has_ports || self.icmp.is_some() || self.icmpv6.is_some();
        let is_spelt_later = |it: &&Part| {
            self.rejection.is_some() && ***it == *"reject"
                || self.redirect.is_some() && ***it == *"redirect"
        };
        let parts = [
            quoted("meta iifname", &self.input),
            quoted("meta oifname", &self.of),
            set("ct state", &self.connstate),
            set("icmp type", &self.icmp),
            set("icmpv6 type", &self.icmpv6),
            set("meta pkttype", &self.pkttype),
            word("meta l4proto", &self.proto).filter(|_| !is_implied),
            self.counter.then(|| "counter".into()),
            address("saddr", &self.source),
            address("daddr", &self.destination),
            set(&format!("{protocol} dport"), &self.dport),
            set(&format!("{protocol} sport"), &self.sport),
            self.jump.as_ref().filter(|it| !is_spelt_later(it)).map(Part::to_string),
            word("redirect to", &self.redirect),
            word("", &self.address),
            word("reject with", &self.rejection),
            quoted("comment", &self.comment),
        ];
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}
