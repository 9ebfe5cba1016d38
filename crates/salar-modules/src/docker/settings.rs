//! A container's settings: from the arguments to Docker's fields, and how a container differs from them.

use salar_data::yaml::Spelling;
use salar_data::{
    Arguments, FromValue, Map, Parameter, Reader, Result, Role, Value, keypath, map, shell,
};

use super::api::at;
use super::values::{self, joined, named_texts, texts};
use crate::pkg::change;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    Number,
    Switch,
    Bytes,
    List,
    Words,
    Map,
    Variables,
    Hosts,
    Links,
    Ports,
    Paths,
    Bindings,
    Binds,
    Restart,
    Ulimits,
    Devices,
    Rates,
    Weights,
    Health,
    Log,
}

/// An argument's name, its other names, Docker's field, its form, whether the daemon has a default for it, and its description.
type Row = (&'static str, &'static [&'static str], &'static str, Form, bool, &'static str);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("command", &["cmd"], "Config:Cmd", Form::Words, false, "The command."),
    ("entrypoint", &[], "Config:Entrypoint", Form::Words, false, "What the command is handed to."),
    ("environment", &["env"], "Config:Env", Form::Variables, false, "Variables: a map, or items such as `NAME=value`."),
    ("labels", &["label"], "Config:Labels", Form::Map, false, "Labels: a map, or items such as `name=value`."),
    ("ports", &["expose"], "Config:ExposedPorts", Form::Ports, false, "Ports to expose, such as `53/udp`."),
    ("volumes", &["volume"], "Config:Volumes", Form::Paths, false, "Paths that get a volume of their own."),
    ("user", &[], "Config:User", Form::Text, false, "The user inside."),
    ("working_dir", &["workdir"], "Config:WorkingDir", Form::Text, false, "The folder that the command starts in."),
    ("stop_signal", &[], "Config:StopSignal", Form::Text, false, "The signal that stops it."),
    ("stop_timeout", &[], "Config:StopTimeout", Form::Number, false, "The seconds until it is then killed."),
    ("healthcheck", &[], "Config:Healthcheck", Form::Health, false, "A map of `test`, `interval`, `timeout`, `retries` and `start_period`, with times in nanoseconds."),
    ("hostname", &[], "Config:Hostname", Form::Text, true, "Its host name."),
    ("domainname", &[], "Config:Domainname", Form::Text, false, "Its domain."),
    ("mac_address", &[], "Config:MacAddress", Form::Text, true, "Its hardware address."),
    ("network_disabled", &[], "Config:NetworkDisabled", Form::Switch, false, "Give it no network."),
    ("stdin_open", &["interactive"], "Config:OpenStdin", Form::Switch, false, "Keep its input open."),
    ("tty", &[], "Config:Tty", Form::Switch, false, "Give it a terminal."),
    ("auto_remove", &["rm"], "HostConfig:AutoRemove", Form::Switch, false, "Remove it when it ends."),
    ("binds", &[], "HostConfig:Binds", Form::Binds, false, "Mounts, such as `/srv/www:/var/www:ro`."),
    ("volumes_from", &[], "HostConfig:VolumesFrom", Form::List, false, "Containers whose volumes it shares."),
    ("volume_driver", &[], "HostConfig:VolumeDriver", Form::Text, false, "The driver of its volumes."),
    ("tmpfs", &[], "HostConfig:Tmpfs", Form::Map, false, "Paths that are kept in memory, each with its options."),
    ("port_bindings", &["publish"], "HostConfig:PortBindings", Form::Bindings, false, "Ports to publish, such as `127.0.0.1:8080:80`."),
    ("publish_all_ports", &["publish_all"], "HostConfig:PublishAllPorts", Form::Switch, false, "Publish every exposed port."),
    ("network_mode", &[], "HostConfig:NetworkMode", Form::Text, true, "`bridge`, `host`, `none`, `container:NAME` or a network."),
    ("links", &[], "HostConfig:Links", Form::Links, false, "Other containers, as `NAME:ALIAS`."),
    ("dns", &[], "HostConfig:Dns", Form::List, false, "Its name servers."),
    ("dns_opt", &["dns_option"], "HostConfig:DnsOptions", Form::List, false, "The options of its resolver."),
    ("dns_search", &[], "HostConfig:DnsSearch", Form::List, false, "The domains that it searches."),
    ("extra_hosts", &[], "HostConfig:ExtraHosts", Form::Hosts, false, "Entries for its `/etc/hosts`, as `NAME:ADDRESS`."),
    ("restart_policy", &["restart"], "HostConfig:RestartPolicy", Form::Restart, false, "`no`, `always`, `unless-stopped` or `on-failure:COUNT`."),
    ("privileged", &[], "HostConfig:Privileged", Form::Switch, false, "Give it every right."),
    ("read_only", &[], "HostConfig:ReadonlyRootfs", Form::Switch, false, "Mount its root for reading only."),
    ("cap_add", &[], "HostConfig:CapAdd", Form::List, false, "Capabilities to add."),
    ("cap_drop", &[], "HostConfig:CapDrop", Form::List, false, "Capabilities to drop."),
    ("security_opt", &["security_opts"], "HostConfig:SecurityOpt", Form::List, true, "Options such as `no-new-privileges`."),
    ("group_add", &[], "HostConfig:GroupAdd", Form::List, false, "Further groups of its user."),
    ("init", &[], "HostConfig:Init", Form::Switch, false, "Run a small init in it."),
    ("ipc_mode", &["ipc"], "HostConfig:IpcMode", Form::Text, true, "Whose IPC namespace it has."),
    ("pid_mode", &[], "HostConfig:PidMode", Form::Text, false, "Whose process namespace it has."),
    ("userns_mode", &["user_ns_mode"], "HostConfig:UsernsMode", Form::Text, false, "`host` turns off its user namespace."),
    ("uts_mode", &[], "HostConfig:UTSMode", Form::Text, false, "`host` shares the machine's name."),
    ("cgroupns", &[], "HostConfig:CgroupnsMode", Form::Text, true, "`host` or `private`."),
    ("cgroup_parent", &[], "HostConfig:CgroupParent", Form::Text, false, "The control group above its own."),
    ("runtime", &[], "HostConfig:Runtime", Form::Text, true, "The runtime."),
    ("devices", &[], "HostConfig:Devices", Form::Devices, false, "Devices, such as `/dev/sdc:/dev/xvdc:r`."),
    ("sysctls", &["sysctl"], "HostConfig:Sysctls", Form::Map, false, "Kernel settings."),
    ("ulimits", &["ulimit"], "HostConfig:Ulimits", Form::Ulimits, true, "Limits, such as `nofile=1024:4096`."),
    ("log_driver", &[], "HostConfig:LogConfig:Type", Form::Text, true, "Where its output goes."),
    ("log_opt", &[], "HostConfig:LogConfig:Config", Form::Map, true, "The options of that driver."),
    ("log_config", &[], "HostConfig:LogConfig", Form::Log, true, "Both, as a map of `type` and `config`."),
    ("storage_opt", &[], "HostConfig:StorageOpt", Form::Map, false, "The options of the storage driver."),
    ("mem_limit", &["memory"], "HostConfig:Memory", Form::Bytes, false, "Its memory, such as `512m`."),
    ("mem_reservation", &[], "HostConfig:MemoryReservation", Form::Bytes, false, "The memory that it keeps under pressure."),
    ("memswap_limit", &["memory_swap"], "HostConfig:MemorySwap", Form::Bytes, true, "Its memory and swap together."),
    ("mem_swappiness", &[], "HostConfig:MemorySwappiness", Form::Number, true, "How readily it is swapped."),
    ("shm_size", &[], "HostConfig:ShmSize", Form::Bytes, true, "The size of its `/dev/shm`."),
    ("oom_kill_disable", &[], "HostConfig:OomKillDisable", Form::Switch, false, "Never kill it for want of memory."),
    ("oom_score_adj", &[], "HostConfig:OomScoreAdj", Form::Number, false, "How readily it is killed for that."),
    ("pids_limit", &[], "HostConfig:PidsLimit", Form::Number, false, "The most processes."),
    ("cpu_shares", &[], "HostConfig:CpuShares", Form::Number, false, "Its weight on the processors."),
    ("cpu_period", &[], "HostConfig:CpuPeriod", Form::Number, false, "The period of its quota, in microseconds."),
    ("cpu_quota", &[], "HostConfig:CpuQuota", Form::Number, false, "Its time in each period."),
    ("nano_cpus", &[], "HostConfig:NanoCpus", Form::Number, false, "Its processors, in billionths."),
    ("cpuset_cpus", &["cpuset"], "HostConfig:CpusetCpus", Form::Text, false, "The processors that it may use."),
    ("cpuset_mems", &[], "HostConfig:CpusetMems", Form::Text, false, "The memory nodes that it may use."),
    ("blkio_weight", &[], "HostConfig:BlkioWeight", Form::Number, false, "Its weight on the disks."),
    ("blkio_weight_device", &[], "HostConfig:BlkioWeightDevice", Form::Weights, false, "That weight on single disks, as `/dev/sda:100`."),
    ("device_read_bps", &[], "HostConfig:BlkioDeviceReadBps", Form::Rates, false, "Limits such as `/dev/sda:1mb`."),
    ("device_write_bps", &[], "HostConfig:BlkioDeviceWriteBps", Form::Rates, false, "The same for writing."),
    ("device_read_iops", &[], "HostConfig:BlkioDeviceReadIOps", Form::Rates, false, "Limits on the reads in a second."),
    ("device_write_iops", &[], "HostConfig:BlkioDeviceWriteIOps", Form::Rates, false, "The same for writes."),
];

impl Form {
    fn spelling(self) -> Spelling {
        if matches!(self, Self::Number | Self::Switch | Self::Health | Self::Restart) {
            Spelling::Yaml
        } else {
            Spelling::Text
        }
    }

    fn read(self, value: Value) -> Result<Value> {
        let set = |keys: Vec<String>| {
            keys.into_iter().map(|key| (key, Map::new())).collect::<Map>().into()
        };
        Ok(match self {
            Self::Text => String::from_value(value)?.into(),
            Self::Number => i64::from_value(value)?.into(),
            Self::Switch => bool::from_value(value)?.into(),
            Self::Bytes => values::bytes(&value)?.into(),
            Self::List => texts(&value).into(),
            Self::Words => value
                .as_str()
                .map_or_else(|| Vec::<String>::from_value(value.clone()), shell::split)?
                .into(),
            Self::Map => named_texts(&value, '=').into(),
            Self::Variables => joined(&value, '='),
            Self::Hosts => joined(&value, ':'),
            Self::Links => named_texts(&value, ':')
                .entries()
                .iter()
                .map(|(name, it)| format!("{name}:{}", if it.is_truthy() { it } else { name }))
                .collect(),
            Self::Ports => set(texts(&value)
                .iter()
                .map(|it| values::ports(it))
                .collect::<Result<Vec<_>>>()?
                .concat()),
            Self::Paths => set(texts(&value).iter().map(ToString::to_string).collect()),
            Self::Bindings => values::bindings(&value)?.into(),
            Self::Binds => values::binds(&value),
            Self::Restart => values::restart_policy(&value)?,
            Self::Ulimits => values::ulimits(&value)?,
            Self::Devices => values::devices(&value),
            Self::Rates => values::device_limits(&value, "Rate")?,
            Self::Weights => values::device_limits(&value, "Weight")?,
            Self::Health => values::health_check(&value)?,
            Self::Log => {
                let part = |key: &str| value.get(key).or_else(|| value.get(&key.to_lowercase()));
                map! { "Type" => part("Type"), "Config" => named_texts(&part("Config").unwrap_or(Map::new().into()), '=') }.into()
            }
        })
    }

    /// Returns a field's value in a form in which two that mean the same are equal.
    fn comparable(self, value: &Value) -> Value {
        let spelt = |item: &Value| match (self, item.to_string()) {
            // Docker keeps a link as `/NAME:/CONTAINER/ALIAS`.
            (Self::Links, text) => {
                text.split(':').filter_map(|it| it.rsplit('/').next()).collect::<Vec<_>>().join(":")
            }
            (Self::Binds, text) => text.trim_end_matches(":rw").into(),
            (Self::List, text) => text.trim_start_matches("CAP_").into(),
            (_, text) => item.as_map().map_or(text, |map| {
                let mut parts: Vec<_> =
                    map.entries().iter().map(|(key, it)| format!("{key}={it}")).collect();
                parts.sort();
                parts.concat()
            }),
        };
        match value {
            _ if !value.is_truthy() => Value::None,
            _ if self == Self::Restart
                && ["", "no"].contains(&at(value, "Name").to_str().as_str()) =>
            {
                Value::None
            }
            Value::List(list) if self != Self::Words => {
                let mut all: Vec<_> = list.to_vec().iter().map(spelt).collect();
                all.sort();
                all.into()
            }
            _ => value.clone(),
        }
    }
}

/// The settings that were given, as a container's `Config` and `HostConfig`.
pub struct Settings(Value);

impl Arguments for Settings {
    const DOC: &'static str = "";

    fn describe(out: &mut Vec<Parameter>) {
        let role = Role::Optional { default: "" };
        out.extend(ROWS.iter().map(|&(name, aliases, _, form, _, doc)| Parameter {
            name,
            aliases,
            doc,
            kind: "any",
            spelling: form.spelling(),
            role,
            is_secret: false,
        }));
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let all = map! { "Config" => Map::new(), "HostConfig" => Map::new() };
        for &(name, aliases, field, form, ..) in ROWS {
            if let Some(value) =
                reader.take_spelt::<Option<Value>>(name, aliases, form.spelling())?.flatten()
            {
                keypath::set(
                    &all,
                    field,
                    form.read(value).map_err(|it| it.context(format_args!("argument `{name}`")))?,
                    ":",
                );
            }
        }
        // Docker publishes only ports that are exposed.
        for port in at(&all.clone().into(), "HostConfig:PortBindings")
            .as_map()
            .map(Map::keys)
            .unwrap_or_default()
        {
            keypath::set(&all, &format!("Config:ExposedPorts:{port}"), Map::new(), ":");
        }
        Ok(Self(all.into()))
    }
}

/// Returns what a field will be in a container that is made from an image with `base` in that field.
fn over(form: Form, base: Value, own: Value) -> Value {
    let merged = |base: Map, own: Map| {
        let all = base.shallow_copy();
        all.update(&own);
        Value::from(all)
    };
    match (form, &base, &own) {
        (_, _, Value::None) => base,
        (Form::Variables, Value::List(_), _) => {
            joined(&merged(named_texts(&base, '='), named_texts(&own, '=')), '=')
        }
        (_, Value::Map(base), Value::Map(own)) => merged(base.clone(), own.clone()),
        _ => own,
    }
}

impl Settings {
    /// Returns the body of the request that creates the container.
    pub fn creation(&self, image: &str) -> Map {
        let body = at(&self.0, "Config").as_map().map(Map::shallow_copy).unwrap_or_default();
        body.update(&map! { "Image" => image, "HostConfig" => at(&self.0, "HostConfig") });
        body
    }

    /// Returns the fields in which a container of this image differs, as Salt's `changes`.
    pub fn compare(&self, container: &Value, image: &Value) -> Map {
        let changes = Map::new();
        for &(_, _, field, form, has_default, _) in ROWS {
            let (old, own) = (at(container, field), at(&self.0, field));
            // An entry point of the user's own drops the image's command.
            let is_dropped = field == "Config:Cmd" && at(&self.0, "Config:Entrypoint").is_truthy();
            let mut new =
                over(form, if is_dropped { Value::None } else { at(image, field) }, own.clone());
            if has_default {
                new = if own.is_none() {
                    continue;
                } else {
                    over(if form == Form::Map { form } else { Form::Text }, old.clone(), own)
                };
            }
            let is_bridge = |it: &Value| {
                field == "HostConfig:NetworkMode" && (*it == "default" || *it == "bridge")
            };
            // Salt also gives each mount a volume, which the mount then hides.
            let without_mounts = |it: &Value| match it.as_map().filter(|_| form == Form::Paths) {
                Some(paths) => {
                    let mounts = at(container, "HostConfig:Binds").one_or_many();
                    let is_mount = |path: &Value| {
                        mounts.iter().any(|it| it.to_str().split(':').nth(1) == path.as_str())
                    };
                    paths
                        .entries()
                        .into_iter()
                        .filter(|it| !is_mount(&it.0))
                        .collect::<Map>()
                        .into()
                }
                None => it.clone(),
            };
            if form.comparable(&without_mounts(&old)) != form.comparable(&without_mounts(&new))
                && !(is_bridge(&old) && is_bridge(&new))
            {
                keypath::set(&changes, field, change(old, new), ":");
            }
        }
        changes
    }
}
