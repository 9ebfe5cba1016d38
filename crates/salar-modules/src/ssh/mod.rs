pub mod authorized;
mod functions;
pub mod key;
pub mod key_file;
pub mod known_hosts;
pub mod pinning;

use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "ssh",
    summary: "The keys that may log in as a user, and the keys of known hosts.",
    examples: "",
    functions: &[
        function::<functions::AuthKeys>("auth_keys"),
        function::<functions::CheckKey>("check_key"),
        function::<functions::CheckKnownHost>("check_known_host"),
        function::<functions::GetKnownHostEntries>("get_known_host_entries"),
        function::<functions::HashKnownHosts>("hash_known_hosts"),
        function::<functions::HostKeys>("host_keys"),
        function::<functions::RecvKnownHostEntries>("recv_known_host_entries"),
        function::<functions::RmAuthKey>("rm_auth_key"),
        function::<functions::RmKnownHost>("rm_known_host"),
        function::<functions::SetAuthKey>("set_auth_key"),
        function::<functions::SetKnownHost>("set_known_host"),
    ],
    states: &[],
};
