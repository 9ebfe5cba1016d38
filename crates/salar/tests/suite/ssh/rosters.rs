//! `--on` with the names of a roster, and the rosters that other programs keep.

use super::Trial;

#[test]
fn hosts_come_from_salt_s_roster_from_ssh_and_from_ansible() {
    let Some(trial) = Trial::new() else { return };
    let write = |name: &str, text: &str| {
        trial.scratch.write(name, &trial.expand(text));
    };
    write("states/who.sls", "who: {cmd.run: [name: 'echo {{ grains.id }} is $(id -un)']}");
    write(
        "roster",
        "web1: {@AT@, @KEY@}\nweb2: {@AT@, @KEY@, user: ann}\ndb1: {host: 127.0.0.1, port: 1}",
    );
    trial
        .salar("apply who --on 'web*' --on web1")
        .exits(0)
        .says("web1 is root")
        .says("web2 is ann")
        .never_says("db1");
    trial.salar("plan who --on wbe1").exits(1).says("no host of the roster matches `wbe1`");

    write(".ssh/more/one.conf", "host=alpha \"beta\" # gamma\n  User ann\n");
    let usual = "Host * !nothing\n HostName 127.0.0.1\n Port @PORT@\n IdentityFile @BASE@/key\n UserKnownHostsFile @BASE@/known_hosts\n";
    write(
        "hosts.conf",
        &format!("Include @BASE@/.ssh/more/*.conf\nHost delta\n User root\n{usual}"),
    );
    let ran =
        trial.salar("apply who --on '*a' --jobs 1 --roster sshconfig --roster-file hosts.conf");
    ran.exits(0).says("alpha is ann").says("beta is ann").says("delta is root").never_says("gamma");

    let common = "ansible_host=127.0.0.1\nansible_port=@PORT@\nansible_ssh_private_key_file=@BASE@/key\nansible_ssh_common_args='-o Compression=no'";
    write(
        "inventory",
        &format!(
            "[web]\nweb[1:2] ansible_user=ann\n[shop:children]\nweb\n[odd]\nwin ansible_connection=winrm\n[all:vars]\n{common}\n"
        ),
    );
    write(
        "group_vars/web.yml",
        "tier: front\ntest: staging\nurl: ['{{ tier }}']\nkey: !vault '$ANSIBLE_VAULT;1.1;AES256'",
    );
    let with_ansible = |line: &str| {
        let mut command =
            trial.command(&format!("{line} --roster ansible --roster-file inventory"));
        command.env(
            "PATH",
            trial
                .scratch
                .expand(&format!("@BASE@/bin:{}:/usr/bin:/bin", crate::lab::provided("ansible"))),
        );
        trial.scratch.finish(command)
    };
    with_ansible("apply who --on shop --jobs 1").exits(0).says("web1 is ann").says("web2 is ann");
    with_ansible("ssh -c conf --out txt -N web config.get tier").exits(0).says("web2: front");
    for name in ["url", "key"] {
        with_ansible(&format!("ssh -c conf web1 config.get {name}"))
            .exits(1)
            .says("is encrypted or is a template");
    }
    with_ansible("plan who --on win").exits(1).says("`ansible_connection` is `winrm`");
    write("inventory", "[web\nweb1");
    with_ansible("plan who --on web1").exits(1).says("cannot read the inventory");
}
