use serde_json::json;

use super::{Trial, change, deleted, results};
use crate::lab::on_both;

const SETUP: &str = "
instance-project:
  @M@.project_present: [name: @N@, config: {features.images: False}]
pool:
  @M@.storage_pool_present: [name: @N@, driver: dir]
network:
  @M@.network_present: [name: @N@, config: {ipv4.address: 10.78.0.1/24, ipv4.nat: False, ipv6.address: none}]
profile:
  @M@.profile_present:
    - name: web
    - project: @N@
    - devices: {root: {type: disk, path: /, pool: @N@}, eth0: {type: nic, network: @N@}}
instance:
  @M@.present: [name: web, project: @N@, image: busybox, profiles: [web]]
running:
  @M@.running: [name: web, project: @N@]
snapshot:
  @M@.snapshot_present: [name: first, instance: web, project: @N@]
";

const TEARDOWN: &str = "
snapshot: {@M@.snapshot_absent: [name: first, instance: web, project: @N@]}
instance: {@M@.absent: [name: web, project: @N@]}
profile: {@M@.profile_absent: [name: web, project: @N@]}
network: {@M@.network_absent: [name: @N@]}
pool: {@M@.storage_pool_absent: [name: @N@]}
project: {@M@.project_absent: [name: @N@]}
";

#[test]
fn a_server_is_set_up_from_nothing_and_taken_down() {
    on_both(|server| {
        let trial = Trial::new(server);
        let _cleanup = [
            "delete --force web --project @N@",
            "project delete @N@",
            "network delete @N@",
            "storage delete @N@",
        ]
        .map(|line| server.afterwards(trial.expand(line)));
        assert_eq!(results(trial.apply(SETUP, "test=True").exits(0)), vec![json!(null); 7]);
        assert!(trial.query("/projects/@N@").is_null());
        assert_eq!(results(trial.apply(SETUP, "").exits(0)), vec![json!(true); 7]);
        assert_eq!(results(trial.apply(SETUP, "test=True").exits(0)), vec![json!(true); 7]);
        assert_eq!(trial.returns("list project=@N@"), json!(["web"]));
        assert_eq!(trial.query("/instances/web/snapshots/first?project=@N@")["name"], "first");
        trial.fails("network_absent", "", "in use");

        assert_eq!(results(trial.apply(TEARDOWN, "test=True").exits(0)), vec![json!(null); 6]);
        trial.apply(TEARDOWN, "").exits(0);
        for collection in ["projects", "networks", "storage-pools"] {
            assert!(trial.query(&format!("/{collection}/@N@")).is_null());
        }
    });
}

#[test]
fn a_dry_run_follows_a_chain_of_things_to_be_created_and_no_further() {
    on_both(|server| {
        let trial = Trial::new(server);
        let chain = "
profile: {@M@.profile_present: [name: @N@, devices: {eth0: {type: nic, network: @N@}}]}
instance: {@M@.present: [name: @N@, image: busybox, profiles: [default, @N@]]}
running: {@M@.running: [name: @N@]}
";
        assert_eq!(results(&trial.apply(chain, "test=True")), vec![json!(false); 3]);
        let whole = format!("network: {{@M@.network_present: [name: @N@]}}{chain}");
        assert_eq!(results(trial.apply(&whole, "test=True").exits(0)), vec![json!(null); 4]);
    });
}

#[test]
fn each_kind_is_created_updated_and_deleted() {
    on_both(|server| {
        let trial = Trial::new(server);
        let kinds = [
            ("profile", "profile", "config: {user.a: 1}"),
            ("project", "project", "config: {user.a: 1}"),
            ("storage_pool", "storage", "driver: dir, config: {user.a: 1}"),
            ("network", "network", "config: {user.a: 1, ipv4.address: none, ipv6.address: auto}"),
        ];
        for (kind, noun, arguments) in kinds {
            let _cleanup = server.afterwards(trial.expand(&format!("{noun} delete @N@")));
            let present = format!("{kind}_present");
            trial.converges(&present, arguments, json!({"@N@": change((), "present")}));
            trial.converges(
                &present,
                "config: {user.a: null, user.b: False}, description: new",
                json!({
                    "config": {"user.a": change("1", ()), "user.b": change((), "false")},
                    "description": change("", "new"),
                }),
            );
            trial.converges(&format!("{kind}_absent"), "", deleted());
        }
        trial.fails("storage_pool_present", "", "`driver` is not set");
        trial.fails("storage_pool_present", "name: default, driver: dir", "cannot be changed");
        trial.fails("network_present", "name: lo", "does not manage");
        trial.fails("snapshot_present", "instance: @N@", "does not exist");
        trial.state("snapshot_absent", "instance: @N@", "").exits(0);
    });
}

#[test]
fn a_project_that_does_not_exist_is_never_taken_for_an_empty_one() {
    on_both(|server| {
        let trial = Trial::new(server);
        for state in ["absent", "present", "profile_absent", "network_absent"] {
            trial.fails(state, "project: nowhere", "the project `nowhere` does not exist");
        }
        for function in ["list", "exists x", "info x"] {
            trial.call(&format!("@M@.{function} project=nowhere")).exits(1).says("does not exist");
        }
    });
}
