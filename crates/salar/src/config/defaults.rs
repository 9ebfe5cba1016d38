//! Salt's defaults, where templates or several parts of salar read them.

use salar_data::{Map, list, map};

use super::Role;

pub fn of(role: Role) -> Map {
    let name = role.name();
    let opts = map! {
        "__cli" => if role == Role::Master { "salt-master" } else { "salt-call" },
        "__role" => name,
        "backup_mode" => "",
        "cachedir" => format!("/var/cache/salt/{name}"),
        "cmd_safe" => true,
        "default_include" => format!("{name}.d/*.conf"),
        "default_top" => "base",
        "env_order" => list![],
        "extension_modules" => format!("/var/cache/salt/{name}/extmods"),
        "failhard" => false,
        "file_client" => "remote",
        "file_roots" => map! { "base" => list!["/srv/salt", "/srv/spm/salt"] },
        "fileserver_backend" => list!["roots"],
        "grains" => map! {},
        "hash_type" => "sha256",
        "id" => "",
        "log_file" => format!("/var/log/salt/{name}"),
        "log_level" => "warning",
        "master" => "salt",
        "master_port" => 4506,
        "master_type" => "str",
        "nodegroups" => map! {},
        "pidfile" => format!("/var/run/salt-{name}.pid"),
        "pillar_mask_output" => true,
        "pillar_merge_lists" => false,
        "pillar_roots" => map! { "base" => list!["/srv/pillar", "/srv/spm/pillar"] },
        "pillar_source_merging_strategy" => "smart",
        "pillarenv" => (),
        "pki_dir" => format!("/etc/salt/pki/{name}"),
        "renderer" => "jinja|yaml",
        "root_dir" => "/",
        "saltenv" => (),
        "sock_dir" => format!("/var/run/salt/{name}"),
        "state_auto_order" => true,
        "state_output" => "full",
        "state_output_profile" => true,
        "state_top" => "top.sls",
        "state_verbose" => true,
        "test" => false,
        "top_file_merging_strategy" => "merge",
    };
    if role == Role::Master {
        opts.update(&map! {
            "file_client" => "local",
            "fileserver_followsymlinks" => false,
            "interface" => "0.0.0.0",
            "publish_port" => 4505,
            "ret_port" => 4506,
            "state_events" => false,
            "state_top_saltenv" => (),
        });
    }
    opts
}
