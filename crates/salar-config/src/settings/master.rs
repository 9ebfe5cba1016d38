//! The settings of a master.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Map, Str, Value};
use salar_derive::Settings;

/// Only a master and its commands read these settings.
#[derive(Clone, Settings)]
pub struct MasterSettings {
    /// The address to listen on.
    #[setting(default = "0.0.0.0", in_opts)]
    pub interface: Str,
    /// The port that jobs go out on.
    #[setting(default = 4505, in_opts)]
    pub publish_port: u16,
    /// The port that requests come in on.
    #[setting(default = 4506, in_opts)]
    pub ret_port: u16,
    /// How many jobs may wait for a slow minion, before the master waits for it.
    #[setting(default = 1000, tuning)]
    pub pub_hwm: i32,
    /// Publish under a topic, which minions with this setting need.
    pub zmq_filtering: bool,
    /// How many requests are answered at once. As many pillars are compiled beside them.
    #[setting(default = 5, tuning)]
    pub worker_threads: usize,
    /// How long one pillar may take to compile, after which its commands are stopped.
    #[setting(default = 300, tuning)]
    pub pillar_timeout: Duration,
    /// How long a request may be under way. The master's clock and the minion's need not agree. Zero
    /// means 300.
    #[setting(default = 300)]
    pub request_server_ttl: Duration,
    /// How long a minion may be quiet before it is asked whether it runs the job.
    #[setting(default = 5, tuning)]
    pub timeout: Duration,
    /// How long it has to answer that question.
    #[setting(default = 10, tuning)]
    pub gather_job_timeout: Duration,
    /// How long a command waits for a master that is silent or away.
    #[setting(default = 60, tuning)]
    pub master_timeout: Duration,
    /// Where jobs and minions' data are kept: `sqlite`, or a `postgresql://` address.
    #[setting(default = "sqlite")]
    pub job_store: Str,
    /// How long the store may be silent or locked.
    #[setting(default = 30, tuning)]
    pub job_store_timeout: Duration,
    /// Keep the arguments and returns of jobs. Without it, the store has only who was asked and who
    /// answered.
    #[setting(default = true)]
    pub job_cache: bool,
    /// Keep the jobs of runners too.
    #[setting(default = true)]
    pub runner_returns: bool,
    /// How long a job is kept. Zero means for ever.
    #[setting(default = 86_400)]
    pub keep_jobs_seconds: f64,
    /// The same time in hours, which wins if it is set.
    pub keep_jobs: Option<f64>,
    /// Send the events `salt/presence/present` and `salt/presence/change`.
    pub presence_events: bool,
    /// `salar exec` runs a job in batches if it targets this many minions. Zero means never.
    #[setting(default = 0)]
    pub batch_safe_limit: usize,
    /// The size of those batches: a number, or a share such as `10%`.
    #[setting(default = "8")]
    pub batch_safe_size: Str,
    /// Keep each minion's grains and pillar, to tell whom a target selects.
    #[setting(default = true)]
    pub minion_data_cache: bool,
    /// Send an event when they are renewed.
    #[setting(default = true, tuning)]
    pub minion_data_cache_events: bool,
    /// Keep the cause of a pillar's failure from the minion, since it may name others' data.
    #[setting(default = true)]
    pub pillar_safe_render_error: bool,
    /// For each pattern of ids, the patterns of the mine entries that those minions may read.
    /// Without it, all may read all.
    pub mine_get: Option<Map>,
    /// A list that maps tags to reaction files, or the path of a file with such a list.
    pub reactor: Option<Value>,
    /// How many runners the reactor runs at once.
    #[setting(default = 10, tuning)]
    pub reactor_worker_threads: usize,
    /// How many more may wait, before the reactor waits too.
    #[setting(default = 10_000, tuning)]
    pub reactor_worker_hwm: usize,
}

/// These settings say which [keys](../fleet.md#keys) a master accepts, and how it proves its own.
#[derive(Clone, Settings)]
pub struct KeySettings {
    /// Accept every new key.
    pub auto_accept: bool,
    /// A file of the ids, globs and regular expressions whose keys are accepted.
    #[setting(rooted)]
    pub autosign_file: Option<PathBuf>,
    /// A file of those whose keys are rejected.
    #[setting(rooted)]
    pub autoreject_file: Option<PathBuf>,
    /// A folder with a file for each grain, which lists the values that get a key accepted.
    #[setting(rooted)]
    pub autosign_grains_dir: Option<PathBuf>,
    /// The minutes for which a file in `minions_autosign` admits its id. Zero means for ever.
    #[setting(default = 120)]
    pub autosign_timeout: u32,
    /// Trust those lists even if their group may write to them.
    pub permissive_pki_access: bool,
    /// The most accepted keys. Zero means no limit.
    #[setting(default = 0)]
    pub max_minions: usize,
    /// The most keys that are pending or rejected.
    #[setting(default = 20_000)]
    pub max_pending_keys: usize,
    /// Send the event `salt/auth` for each sign-in.
    #[setting(default = true)]
    pub auth_events: bool,
    /// How long a publish key is used. Zero means for ever.
    #[setting(default = 86_400)]
    pub publish_session: Duration,
    /// Change the publish key when a minion's key is deleted or rejected.
    #[setting(default = true)]
    pub rotate_aes_key: bool,
    /// Keep the cached data of a minion whose key is deleted.
    pub preserve_minion_cache: bool,
    /// How jobs are signed: `PKCS1v15-SHA1`, which is the default, or `PKCS1v15-SHA224`.
    pub publish_signing_algorithm: Option<String>,
    /// Sign the master's public key with the signing key.
    pub master_sign_pubkey: bool,
    /// Send a signature that was made elsewhere, so that the signing key need not be here.
    pub master_use_pubkey_signature: bool,
    /// The file in `pki_dir` that holds that signature.
    #[setting(default = "master_pubkey_signature")]
    pub master_pubkey_signature: Str,
}
