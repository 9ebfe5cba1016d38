//! Settings that an undo takes back.

use serde_json::json;

use super::Trial;
use crate::lab::on_both;

#[test]
fn the_settings_of_an_instance_come_back_and_the_instance_stays() {
    on_both(|server| {
        let trial = Trial::new(server);
        let undo = |run: &str| server.salar(&trial.scratch, &format!("undo -c conf --yes {run}"));
        trial.state("present", "image: busybox, config: {user.a: old}", "").exits(0);
        trial.state("present", "image: busybox, config: {user.a: new, user.b: new}", "").exits(0);
        let said = undo("").exits(0).stdout.clone();
        let config = trial.query("/instances/@N@")["config"].clone();
        assert_eq!([&config["user.a"], &config["user.b"]], [&json!("old"), &json!(null)], "{said}");
        undo("1").exits(3).says("Not taken back");
        assert_eq!(trial.query("/instances/@N@")["name"], trial.container.name);
    });
}
