use std::collections::HashSet;
use std::time::Duration;

use salar_data::{Error, Result, bail, map};
use salar_host::Host;

use crate::config::declarations;
use crate::{Config, Declaration, Overrides, Role, lacking};

/// Loads a configuration from a main file and one included file.
fn load(role: Role, main: &str, included: &str) -> Result<(Config, Vec<Error>)> {
    let host = Host::new();
    let folder = host.scratch_dir().unwrap();
    let more = folder.path().join(format!("{}.d", role.name()));
    std::fs::create_dir(&more).unwrap();
    std::fs::write(folder.path().join(role.name()), format!("id: a\n{main}")).unwrap();
    std::fs::write(more.join("more.conf"), included).unwrap();
    Config::load(&host, folder.path(), role, |_| bail!("no driver"))
}

fn place(error: &Error) -> String {
    let at = error.location().unwrap();
    format!("{}:{}", at.source.name.rsplit('/').next().unwrap(), at.line())
}

#[test]
fn each_name_is_declared_once() {
    let mut seen = HashSet::new();
    let lacked = lacking::names().filter(|name| *name != "fileserver_backend").map(String::from);
    for name in declarations().flat_map(Declaration::names).chain(lacked) {
        assert!(seen.insert(name.clone()), "`{name}` is declared twice");
    }
}

#[test]
fn defaults_follow_the_role() {
    let [master, minion] =
        [Role::Master, Role::Minion].map(|role| Config::new(role, &Overrides::new()).unwrap());
    assert_eq!(master.process.cachedir.to_str(), Some("/var/cache/salt/master"));
    assert_eq!(minion.process.cachedir.to_str(), Some("/var/cache/salt/minion"));

    assert!(master.opts().contains("ret_port") && !minion.opts().contains("ret_port"));
    assert!(!minion.names_master());
}

#[test]
fn a_wrong_type_is_reported_with_the_line_that_counts() {
    let error = load(Role::Minion, "master_port: 1\n", "a: 1\nmaster_port: many\n").err().unwrap();
    assert_eq!(place(&error), "more.conf:2");
    assert_eq!(
        error.message().to_string(),
        "the setting `master_port`: expected an integer, found text"
    );
    let quoted = load(Role::Master, "auto_accept: 'False'\n", "").err().unwrap();
    assert_eq!(place(&quoted), "master:2");
}

#[test]
fn a_blank_value_is_no_value() {
    let text = "saltenv: ''\nnodegroups: []\ngrains:\nlog_file: False\nstate_top:\nauth_timeout:\n";
    let (config, _) = load(Role::Minion, text, "").unwrap();
    assert!(config.top.saltenv.is_none() && config.process.log_file.is_none());
    assert!(config.machine.nodegroups.is_empty() && config.machine.grains.is_empty());
    assert_eq!(config.top.state_top, "top.sls");
    assert_eq!(config.minion.auth_timeout, Duration::from_secs(60));
    // An empty map of rights is one that grants nothing.
    assert!(load(Role::Master, "mine_get: {}\n", "").unwrap().0.master.mine_get.is_some());
}

#[test]
fn a_minion_may_use_the_names_of_a_master_for_its_own_data() {
    let (config, warnings) = load(Role::Minion, "interface: {name: eth0}\n", "").unwrap();
    assert!(config.opts().contains("interface") && warnings.is_empty());
}

#[test]
fn only_a_near_miss_gets_a_warning() {
    let text = "roles: [web]\nusers: {}\nssh_user: a\nping_interval: 0\n";
    let (_, warnings) = load(Role::Minion, text, "fial_hard: True\ngitfs_bsae: main\n").unwrap();
    let shown = warnings.iter().map(|it| format!("{} {}", place(it), it.help().unwrap()));
    assert_eq!(
        Vec::from_iter(shown),
        ["more.conf:1 did you mean `failhard`?", "more.conf:2 did you mean `gitfs_base`?"]
    );
}

#[test]
fn only_the_marked_settings_leave_the_machine() {
    let text = "failhard: True\nsharedsecret: s\nproxy_password: p\ngitfs_password: g\n";
    let (config, _) = load(Role::Master, text, "").unwrap();
    for sent in [config.sent_to_agent(), config.sent_to_minions()].map(Overrides::into_map) {
        assert!(sent.is_on("failhard"));
        assert!(!sent.keys().iter().any(|name| name.to_str().contains("pass")));
        assert!(!sent.contains("sharedsecret"));
    }
    let sent = map! { "failhard" => false, "state_top" => "salt://t.sls", "cachedir" => "/x" };
    let followed = Overrides::imposed_by_master(&sent.into()).into_map();
    assert_eq!(salar_data::Value::from(followed).to_string(), "{'state_top': 't.sls'}");
}
