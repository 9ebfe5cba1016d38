//! From a rule's arguments to the words that `iptables` takes. No value can become an option.

use salar_data::{Map, Result, Value, bail, shell};

use crate::support::arguments::check_line;

/// The options of targets, which must follow the jump.
const OF_TARGETS: &str = "j jump add-set addr and-mark and-mask and-tos checksum-fill \
    clamp-mss-to-pmtu clustermac ctevents ctmask del-set delude dst-pfx ecn-tcp-remove exist \
    expevents gateway hash-init hashmode helper hl-dec hl-inc hl-set hmark-dport-mask \
    hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask \
    hmark-sport-mask hmark-src-prefix hmark-tuple honeypot label led-always-blink led-delay \
    led-trigger-id local-node log-ip-options log-level log-prefix log-tcp-options \
    log-tcp-sequence log-uid map-set mask mss new nflog-group nflog-prefix nflog-range \
    nflog-threshold nfmask nodst notrack on-ip on-port or-mark or-mask or-tos persistent prefix \
    queue-balance queue-bypass queue-cpu-fanout queue-num random random-fully rateest-ewmalog \
    rateest-interval rateest-name reject-with reset restore restore-mark reuse sack-perm \
    save-mark selctx set-class set-dscp set-dscp-class set-mac set-mark set-mss set-tos \
    set-xmark shift src-pfx static strip-options tarpit timeout timestamp tname to \
    to-destination to-port to-ports to-source total-nodes tproxy-mark ttl ttl-dec ttl-inc ttl-set \
    type ulog-cprange ulog-nlgroup ulog-prefix ulog-qthreshold wscale xor-mark xor-tos zone \
    zone-orig zone-reply";

/// Returns whether a value starts with `!` or `not`, and the rest of it.
fn negation(text: &str) -> (bool, &str) {
    let word = text.strip_prefix("not").filter(|rest| !rest.starts_with(char::is_alphabetic));
    text.strip_prefix('!').or(word).map_or((false, text), |rest| (true, rest.trim_start()))
}

fn text_of(value: &Value) -> Result<String> {
    let text = value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(",");
    check_line(&text).map(|()| text)
}

struct Words {
    left: Map,
    words: Vec<String>,
}

impl Words {
    fn take(&self, key: &str) -> Option<Value> {
        self.left.remove(key)
    }

    fn rename(&self, from: &str, to: &str) {
        if let Some(value) = self.take(from) {
            self.left.insert(to, value);
        }
    }

    /// Adds an option whose value may be negated, and may be several words.
    fn option(&mut self, option: &str, value: &Value) -> Result<()> {
        let text = text_of(value)?;
        let items: Vec<_> = text.split(',').map(negation).collect();
        let values: Vec<_> = items.iter().map(|(_, rest)| *rest).collect();
        let values = shell::split(&values.join(","))?;
        if let Some(word) = values.iter().find(|word| word.starts_with('-') || *word == "!") {
            bail!("`{word}` in the value of `{option}` would be taken for an option");
        }
        self.words.extend(items.iter().any(|(is_negated, _)| *is_negated).then(|| "!".into()));
        self.words.push(option.into());
        self.words.extend(values);
        Ok(())
    }

    fn named(&mut self, key: &str, option: &str) -> Result<()> {
        self.take(key).map_or(Ok(()), |value| self.option(option, &value))
    }

    /// Adds an option whose value is one word, whatever it holds.
    fn verbatim(&mut self, option: &str, value: &Value) -> Result<()> {
        let text = text_of(value)?;
        // Salt leaves it to the quoting rules of a shell, which drop the quotes around a word.
        let text = match shell::split(&format!("\"{text}\"")).as_deref() {
            Ok([word]) => word.clone(),
            _ => text,
        };
        match text.as_str() {
            "" if option != "--comment" => self.words.push(option.into()),
            _ if text.starts_with('-') || text == "!" => {
                self.words.push(format!("{option}={text}"))
            }
            _ => self.words.extend([option.into(), text]),
        }
        Ok(())
    }

    fn load(&mut self, module: &str) {
        if !self.words.windows(2).any(|pair| pair == ["-m", module]) {
            self.words.extend(["-m".into(), module.into()]);
        }
    }

    fn matches(&mut self) -> Result<()> {
        let Some(modules) = self.take("match") else { return Ok(()) };
        for module in text_of(&modules)?.split(',').map(str::trim) {
            self.option("-m", &module.into())?;
            if ["pknock", "quota2", "recent"].contains(&module) {
                self.named("name_", "--name")?;
            }
        }
        self.named("proto", "--proto")
    }
}

/// Turns a rule's arguments into the words of a command. The order is Salt's, because `iptables`
/// tells rules apart by the order of their matches.
pub fn words(arguments: &Map) -> Result<Vec<String>> {
    let mut rule = Words { left: arguments.shallow_copy(), words: Vec::new() };
    rule.rename("target", "jump");
    if rule.left.get("match").is_none_or(|modules| modules != "policy") {
        rule.rename("proto", "protocol");
    }
    for (key, option) in [("if", "-i"), ("of", "-o"), ("protocol", "-p")] {
        rule.named(key, option)?;
    }
    rule.matches()?;
    for set in rule.take("match-set").unwrap_or_default().one_or_many() {
        rule.words.extend(["-m".into(), "set".into()]);
        rule.option("--match-set", &set)?;
    }
    for (key, module, option) in [
        ("connstate", Some("state"), "--state"),
        ("dport", None, "--dport"),
        ("sport", None, "--sport"),
        ("dports", Some("multiport"), "--dports"),
        ("sports", Some("multiport"), "--sports"),
    ] {
        if let Some(module) = module.filter(|_| rule.left.contains(key)) {
            rule.load(module);
        }
        rule.named(key, option)?;
    }
    if let Some(comment) = rule.take("comment") {
        rule.load("comment");
        rule.verbatim("--comment", &comment)?;
    }
    if rule.left.get("set").is_some_and(|set| set.is_truthy()) {
        rule.named("set", "--match-set")?;
    }
    let late: Vec<_> =
        OF_TARGETS.split(' ').filter_map(|key| Some((key, rule.take(key)?))).collect();
    for (key, value) in rule.left.entries().iter() {
        let key = key.to_str();
        let is_plain = key.starts_with(|c: char| c.is_ascii_alphanumeric())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        // `--modprobe` names a program to run.
        if !is_plain || key == "M" || key.starts_with("modp") {
            bail!("`{key}` cannot be part of a rule");
        }
        rule.option(&format!("{}{key}", if key.len() == 1 { "-" } else { "--" }), value)?;
    }
    for (key, value) in late {
        rule.verbatim(&format!("--{key}"), &value)?;
    }
    Ok(rule.words)
}

/// Returns a rule as text, with double quotes where they are needed, and around its comment.
pub fn spell(words: &[String]) -> String {
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let quoted = words.iter().zip(before).map(|(word, before)| {
        if before == "--comment" || word.contains([' ', '\t', '"', '\'', '\\']) {
            format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            word.clone()
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}
