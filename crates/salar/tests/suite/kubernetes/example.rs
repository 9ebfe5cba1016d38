use super::Trial;
use crate::scratch::repository;

#[test]
fn the_example_is_planned_and_installed_in_one_run() {
    let Some(trial) = Trial::bare() else { return };
    let run = |command: &str| {
        let folder = repository().join("examples/kubernetes");
        trial.salar(&format!(
            "{command} -C {} --pillar '{{shop: {{namespace: @NS@}}}}'",
            folder.display()
        ))
    };
    let forget =
        || _ = trial.kubectl("delete --ignore-not-found crd backups.demo.example.com").exits(0);
    forget();
    let objects = [
        "v1/Namespace/@NS@",
        "CustomResourceDefinition/backups.demo.example.com",
        "demo.example.com/v1/Backup/@NS@/nightly",
        "v1/Secret/@NS@/database",
        "apps/v1/Deployment/@NS@/web",
    ];
    for (command, comment) in [("plan", "5 to create"), ("apply", "5 created")] {
        let ran = run(command);
        objects
            .iter()
            .fold(ran.exits(0).says(comment), |ran, object| ran.says(object))
            .never_says("only-an-example");
    }
    trial.kubectl("get backup/nightly secret/database deployment/web").exits(0);
    run("apply").exits(0).never_says("Deployment");
    forget();
}
