//! Virtual hosts, plugins and clusters.

use salar_data::{bail, keypath};

use super::control::{Control, vhost};
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

states! {
    /// Create a virtual host (`present`), or delete one with all its queues and messages (`absent`).
    Vhost<IS_WANTED>(cx) {
        /// The virtual host.
        name: Line,
        #[arg(flatten)]
        control: Control,
    } => {
        let (verb, deed, old, new) = if IS_WANTED { ("add_vhost", "created", "", &**name) } else { ("delete_vhost", "deleted", &**name, "") };
        let steps = Steps::new(format!("The virtual host {name}"), deed).run(control.program(&[verb, "--", name])).going(old, new);
        steps.when(control.vhosts(cx.host)?.contains(name) != IS_WANTED).creates(vhost(name))
    };

    /// Enable a plugin, or disable it.
    Plugin<IS_WANTED>(cx) {
        /// The plugin.
        name: Word,
        #[arg(flatten)]
        control: Control,
    } => {
        let (verb, old, new) = if IS_WANTED { ("enable", "", &**name) } else { ("disable", &**name, "") };
        let steps = Steps::new(format!("The plugin {name}"), format!("{verb}d")).run(control.plugins(&[verb, name])).going(old, new);
        steps.when(control.has_plugin(cx.host, name)? != IS_WANTED).unpredictable()
    };

    /// Join another server's cluster. This server then loses its own data, so one that has queues is refused.
    Joined(cx) {
        /// Any name.
        #[arg(name = "name")]
        _name: Line,
        /// The other server's host.
        host: Word,
        /// The part of its node's name before the `@`.
        #[arg(default = "rabbit")]
        user: Word,
        /// Keep this node's tables in memory alone.
        #[arg(default)]
        ram_node: bool,
        #[arg(flatten)]
        control: Control,
    } => {
        let (node, status) = (format!("{user}@{host}"), control.ask(cx.host, &["cluster_status"])?);
        let members = ["disk_nodes", "ram_nodes"].iter().filter_map(|key| keypath::get(&status, key, ":"));
        let steps = Steps::new(format!("The cluster of {node}"), "joined").going("", &node);
        if members.flat_map(|it| it.one_or_many()).any(|it| it == *node) {
            return Ok(steps.plan());
        }
        for name in control.vhosts(cx.host)?.keys() {
            if control.ask(cx.host, &["list_queues", &format!("--vhost={name}"), "name"])?.is_truthy() {
                bail!("the virtual host {name} has queues, which joining a cluster would delete");
            }
        }
        let (join, start) = (control.program(&["join_cluster", &node]).flag("--ram", *ram_node), control.program(&["start_app"]));
        // The server is started again even if it cannot join.
        steps.run(control.program(&["stop_app"])).then(move |host| join.run(host).and(start.run(host))).plan()
    };
}
