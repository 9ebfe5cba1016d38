pub mod authorized;
mod functions;
pub mod key;
pub mod key_file;
pub mod known_hosts;
pub mod pinning;

use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("ssh", "The keys that may log in as a user, and the keys of known hosts.")
        .functions(&[
            function::<functions::AuthKeys>("auth_keys").reads(),
            function::<functions::CheckKey>("check_key").reads(),
            function::<functions::CheckKnownHost>("check_known_host").reads(),
            function::<functions::GetKnownHostEntries>("get_known_host_entries").reads(),
            function::<functions::HashKnownHosts>("hash_known_hosts"),
            function::<functions::HostKeys>("host_keys").reads(),
            function::<functions::RecvKnownHostEntries>("recv_known_host_entries").reads(),
            function::<functions::RmAuthKey>("rm_auth_key"),
            function::<functions::RmKnownHost>("rm_known_host"),
            function::<functions::SetAuthKey>("set_auth_key"),
            function::<functions::SetAuthKeyFromFile>("set_auth_key_from_file"),
            function::<functions::SetKnownHost>("set_known_host"),
        ]);
