use salar_data::Str;
use salar_engine::Caller;

use super::control::Control;
use crate::support::functions;

functions! {
    /// Return the names of the virtual hosts. Newer versions print the title `name` first, which Salt returns too.
    ListVhosts(cx) {
        #[arg(flatten)]
        control: Control,
    } => {
        let listed = control.program(&["list_vhosts"]).read(cx.host)?;
        listed.lines().filter(|line| !line.is_empty() && !line.starts_with("WARNING:")).collect::<salar_data::Value>()
    };

    /// Return each user's tags.
    ListUsers(cx) {
        #[arg(flatten)]
        control: Control,
    } => control.users(cx.host)?;

    /// Return what a user may `configure`, `write` and `read` in each virtual host.
    ListUserPermissions(cx) {
        /// The user.
        name: Str,
        #[arg(flatten)]
        control: Control,
    } => control.permissions(cx.host, &name)?;

    /// Tell whether a user or a virtual host exists. In a template, a server that is not running has none.
    Exists<IS_USER>(cx) {
        /// Its name.
        name: Str,
        #[arg(flatten)]
        control: Control,
    } => match if IS_USER { control.users(cx.host) } else { control.vhosts(cx.host) } {
        Err(error) if cx.caller == Caller::Template && error.prerequisite().is_some() => false,
        all => all?.contains(&name),
    };

    /// Tell whether a plugin is enabled.
    PluginIsEnabled(cx) {
        /// The plugin.
        name: Str,
        #[arg(flatten)]
        control: Control,
    } => control.has_plugin(cx.host, &name)?;
}
