use std::path::Path;

use super::{Module, PROGRAMS, TOFU};
use crate::fleet::rig::free_port;
use crate::lab::{INCUS, unique_name};
use crate::scratch::{SALAR, repository};

#[test]
fn the_example_goes_from_nothing_to_a_highstate_in_one_apply() {
    if !INCUS.is_up() {
        return;
    }
    let prefix = unique_name();
    let _instances =
        ["master", "web"].map(|name| INCUS.afterwards(format!("delete --force {prefix}-{name}")));
    let module = Module::bare(TOFU, Some(INCUS));
    let copy = format!("-rT {} work", repository().join("examples/terraform").display());
    module.scratch.finish(module.scratch.command("cp", &copy)).exits(0);
    let variables = format!(
        "password = \"it's a: secret\"\nimage = \"debian\"\nbinary = \"{SALAR}\"\nprefix = \"{prefix}\"\nport = {}",
        free_port()
    );
    module.scratch.write("work/terraform.tfvars", &variables);
    module.run("init").exits(0);

    // The server's loopback, where the proxy device listens, is in the lab's namespace.
    let line = format!(
        "--net={} {} apply -auto-approve",
        INCUS.fact("NETNS"),
        PROGRAMS.join(TOFU).display()
    );
    let ran = module.scratch.finish(module.command_of(Path::new("nsenter"), &line));
    ran.exits(0).says("5 added").never_says("a: secret");
    INCUS
        .cli(&format!("file pull {prefix}-web/srv/www/index.html -"))
        .says(&format!("Served by {prefix}-web"));
    module.is_settled();
    module.destroy();
    assert!(INCUS.query(&format!("/instances/{prefix}-web")).is_null());
}

#[test]
fn the_stack_example_builds_the_platform_of_its_states() {
    if !INCUS.is_up() {
        return;
    }
    let (stack, module) = (crate::stack::Stack::reserve(), Module::bare(TOFU, Some(INCUS)));
    let copy = format!("-rT {} work", repository().join("examples/stack").display());
    module.scratch.finish(module.scratch.command("cp", &copy)).exits(0);
    let variables = format!(
        "name = \"{}\"\nimage = \"debian\"\nprofiles = [\"default\", \"debs\"]\nsubnet = \"10.20.32.1/24\"",
        stack.name
    );
    module.scratch.write("work/terraform.tfvars", &variables);
    module.run("init").exits(0);
    module.apply([8, 0, 0]);
    stack.serves();
    module.is_settled();

    INCUS.cli(&format!("file push /dev/null {}-web1/srv/www/index.html", stack.name)).exits(0);
    module
        .run("plan -detailed-exitcode")
        .exits(2)
        .says("~ /srv/www/index.html file.managed")
        .says("+Welcome to the shop");
    module.destroy();
    assert!(INCUS.query(&format!("/networks/{}-br", stack.name)).is_null());
}
