//! `salar-bench SALAR SALT_BIN SECTION`: whole processes, timed in one run. `dev/bench` starts it.

mod api;
mod archive;
mod bridge;
mod console;
mod container;
mod drift;
mod fleet;
mod growth;
mod history;
mod host;
mod impact;
mod instance;
mod kubernetes;
mod local;
mod measure;
mod packages;
mod resources;
mod rig;
mod ssh;
mod swarm;
mod tree;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    if words.first().is_some_and(|word| word == swarm::share::SHARE) {
        return swarm::share::serve(&words[1..]);
    }
    let [salar, salt, section] = &words[..] else {
        return Err("usage: salar-bench SALAR SALT_BIN SECTION".into());
    };
    let (salar, salt_call) =
        (std::path::absolute(salar)?, std::path::absolute(salt)?.join("salt-call"));
    let out = &mut std::io::stdout();
    match section.as_str() {
        "growth" | "host" | "packages" | "role" if !container::is_inside()? => {
            container::run_inside(section, &salar, &salt_call)
        }
        "archive" => archive::compare(&salar, out),
        "bridge" => bridge::compare(&salar, &salt_call, out),
        "console" => console::measure(&salar, out),
        "drift" => drift::compare(&salar, out),
        "impact" => impact::compare(&salar, &salt_call, out),
        "history" => history::measure(&salar, out),
        "growth" => growth::measure(&salar, out),
        "packages" => packages::compare(&salar, &salt_call, out),
        "pillar" => swarm::pillar::compare(&salar, &salt_call, out),
        "local" => local::compare(&salar, &salt_call, out),
        "api" => api::compare(&salar, &salt_call, out),
        "fleet" => fleet::compare(&salar, &salt_call, out),
        "host" => host::compare(host::HOST, &salar, &salt_call, out),
        "role" => host::compare(host::ROLE, &salar, &salt_call, out),
        "instance" => instance::compare(&salar, &salt_call, out),
        "kubernetes" => kubernetes::compare(&salar, &salt_call, out),
        "resources" => resources::compare(&salar, &salt_call, out),
        "ssh" => ssh::compare(&salar, &salt_call, out),
        "swarm" => swarm::compare(&salar, &salt_call, out),
        other => Err(format!("there is no section `{other}`").into()),
    }
}
