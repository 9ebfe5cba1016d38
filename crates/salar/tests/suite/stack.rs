//! `examples/stack`, built by states and by Terraform.

use crate::lab::{Cleanup, Container, INCUS, VARIABLES, eventually, is_up, unique_name};
use crate::scratch::{Scratch, repository};

/// What an example builds, which is deleted at the end.
pub struct Stack {
    pub name: String,
    balancer: Container,
    _rest: Vec<Cleanup>,
}

impl Stack {
    pub fn reserve() -> Self {
        let name = unique_name();
        let lines = [
            "delete --force N-web1",
            "delete --force N-web2",
            "storage volume delete default N-site",
            "network delete N-br",
        ];
        let _rest = lines.map(|line| INCUS.afterwards(line.replace('N', &name))).into();
        Self { balancer: INCUS.reserve_as(format!("{name}-balancer")), name, _rest }
    }

    /// Both servers answer through the balancer, with the page on their volume.
    pub fn serves(&self) {
        let ask = "import urllib.request as it; answer = it.urlopen('http://127.0.0.1'); print(answer.headers['Served-By'], answer.read())";
        // nginx takes a moment to reload.
        eventually("both servers answer", || {
            let answers =
                self.balancer.run(&format!("for n in 1 2; do python3 -c \"{ask}\"; done")).stdout;
            ["web1", "web2"]
                .iter()
                .all(|it| answers.contains(&format!("{}-{it} b'Welcome to the shop", self.name)))
        });
    }
}

#[test]
fn the_example_builds_a_platform_and_then_changes_nothing() {
    if !(INCUS.is_up() && is_up("kube", "LAB_KUBE")) {
        return;
    }
    let (scratch, stack) = (Scratch::new(), Stack::reserve());
    let (name, kubeconfig) = (&stack.name, format!("{}/admin.kubeconfig", VARIABLES["LAB_KUBE"]));
    let run = |command: &str| {
        let pillar = format!(
            "{{name: {name}, image: debian, profiles: [default, debs], subnet: 10.20.31.1/24}}"
        );
        let line = format!(
            "{command} -C {} --pillar '{pillar}'",
            repository().join("examples/stack").display()
        );
        let mut command = INCUS.command(&scratch, &line);
        command.env("KUBECONFIG", &kubeconfig);
        scratch.finish(command)
    };
    run("check --strict").exits(0);
    run("plan").exits(0)
        .says(&format!("+ {name}-web1-present incus.present {name}-web1  image: debian, limits.memory: 512MiB, devices: [eth0, site]\n"))
        .says("applies 3 states of web.balancer, once the instance runs")
        .says("5 to create, 3 to change, 0 failed");
    run("apply -j 3").exits(0);
    stack.serves();
    run("apply").exits(0).says("0 changed, 0 failed, 8 already right");

    run("apply cluster").exits(0).says("3 created, 0 changed");
    let kubectl = |line: &str| {
        let line = format!("--kubeconfig {kubeconfig} --cache-dir var {line}");
        scratch.finish(scratch.command(&VARIABLES["LAB_KUBECTL"], &line))
    };
    let address = kubectl(&format!(
        "-n {name} get endpointslice web -o jsonpath={{.endpoints[1].addresses[0]}}"
    ))
    .exits(0)
    .stdout
    .clone();
    INCUS.cli(&format!("list {name}-web2 -c4 -fcsv")).says(&format!("{address} "));
    kubectl(&format!("delete --wait=false namespace {name}")).exits(0);
}
