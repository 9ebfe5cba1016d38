//! The messages between a master and a minion, with their fields in the order in which they travel.
//!
//! A job and its return are not here. They pass through with whatever fields Salt gave them, and
//! `job::Target` and `job::Work` read their fixed parts.

use std::time::Duration;

use salar_data::{Map, Str, Value};

use super::message::message;
pub(crate) use super::message::{Message, Native};

message! {
    /// The clear envelope of a sign-in.
    struct SignInEnvelope {
        "enc" => encryption: String = strict,
        "version" => version: Value = raw,
        /// The [`SignIn`].
        "load" => load: Value = raw,
        /// How long a salar minion waits for the reply.
        "patience" => timeout: Option<Duration> = strict,
    }
}

message! {
    /// A minion's offer of its key.
    struct SignIn = "_auth" {
        "id" => id: String = strict,
        "pub" => public_key: Option<String> = text,
        "nonce" => nonce: Option<String> = text,
        "enc_algo" => encryption: Option<String> = text,
        "sig_algo" => signing: Option<String> = text,
        /// A challenge that only the master whose key the minion has pinned can decrypt.
        "token" => challenge: Option<Vec<u8>> = any_bytes,
        "autosign_grains" => autosign_grains: Option<Map> = any_map,
    }
}

message! {
    /// The envelope of the reply to a sign-in.
    struct SignInReplyEnvelope {
        "enc" => encryption: Value = raw,
        /// An encoded [`Accepted`] or [`NotAccepted`]. Without a signature, a plain
        /// [`NotAccepted`].
        "load" => load: Value = raw,
        "sig" => signature: Option<Vec<u8>> = any_bytes,
    }
}

message! {
    /// The reply to a minion whose key is not accepted.
    struct NotAccepted {
        /// True while the key waits, false if it is rejected or denied, and otherwise a reason.
        "ret" => verdict: Value = raw,
        "nonce" => nonce: Option<String> = text,
    }
}

message! {
    /// The reply to a minion whose key is accepted. Its secrets are encrypted to that key.
    struct Accepted {
        "enc" => encryption: Value = raw,
        "pub_key" => master_key: String = strict,
        "publish_port" => publish_port: u16 = strict,
        "aes" => publish_key: Option<Vec<u8>> = any_bytes,
        /// The session key, which a master before version 3 of the protocol does not send.
        "session" => session_key: Option<Vec<u8>> = any_bytes,
        /// The master's signature over the publish key.
        "sig" => publish_key_signature: Option<Vec<u8>> = any_bytes,
        "salar" => native: Native = native,
        /// The challenge of the [`SignIn`].
        "token" => challenge: Option<Vec<u8>> = any_bytes,
        /// With `master_sign_pubkey`, the signature over the master's key, in base64.
        "pub_sig" => master_key_signature: Option<String> = text,
        "nonce" => nonce: Option<String> = text,
    }
}

message! {
    /// The envelope of every request after the sign-in.
    struct RequestEnvelope {
        "enc_algo" => encryption_algorithm: Option<String> = text,
        "sig_algo" => signing_algorithm: Option<String> = text,
        "enc" => encryption: String = strict,
        "version" => version: Value = raw,
        "id" => id: String = strict,
        /// The command with its [`Proof`], sealed with the session key.
        "load" => load: Value = raw,
        "salar" => native: Native = native,
    }
}

message! {
    /// The fields that a minion adds to each command, to prove who sent it and when.
    struct Proof {
        "id" => id: Value = raw,
        "nonce" => nonce: Option<String> = text,
        /// The time of sending, in seconds since 1970.
        "ts" => sent: Value = raw,
        "tok" => token: Vec<u8> = bytes,
    }
}

message! {
    /// The envelope of a published job.
    struct JobEnvelope {
        "enc" => encryption: Value = raw,
        /// The job, sealed with the publish key.
        "load" => load: Value = raw,
        "sig" => signature: Option<Vec<u8>> = any_bytes,
        "sig_algo" => signing_algorithm: Option<String> = text,
    }
}

message! {
    /// A request for the pillar of a minion, or of one of its resources.
    struct GetPillar = "_pillar" {
        "grains" => grains: Map = map,
        "saltenv" => saltenv: Value = raw,
        "pillarenv" => pillarenv: Value = raw,
        "pillar_override" => overrides: Value = raw,
        "extra_minion_data" => extra_minion_data: Map = map,
        "ver" => version: Value = raw,
        "resource_id" => resource: Option<String> = text,
    }
}

message! {
    /// The reply to [`GetPillar`].
    struct PillarEnvelope {
        /// A key for this reply alone, encrypted to the minion's public key.
        "key" => key: Vec<u8> = bytes,
        /// The [`SignedPillar`], sealed with that key.
        "pillar" => sealed: Value = raw,
    }
}

message! {
    /// An encoded [`Pillar`] with the master's signature.
    struct SignedPillar {
        "sig" => signature: Vec<u8> = bytes,
        "data" => data: Vec<u8> = bytes,
    }
}

message! {
    /// A minion's pillar, bound to its request and to its envelope.
    struct Pillar {
        "key" => key: Vec<u8> = bytes,
        "pillar" => pillar: Map = strict,
        "nonce" => nonce: Option<String> = text,
        /// The values that were decrypted. Only salar tells and reads them.
        "secrets" => secrets: Option<Vec<Str>> = strict,
    }
}

message! {
    /// A request for a listing of the file roots.
    struct ListFiles {
        /// `_file_list`, `_dir_list`, `_file_list_emptydirs`, `_symlink_list`, or salar's
        /// `_listing`.
        "cmd" => command: String = strict,
        "saltenv" => saltenv: Value = raw,
        "prefix" => prefix: Option<String> = strict,
    }
}

message! {
    /// A request about one file of the file roots.
    struct GetFile {
        /// `_file_find`, `_file_hash`, `_file_hash_and_stat` or `_serve_file`.
        "cmd" => command: String = strict,
        "saltenv" => saltenv: Value = raw,
        "path" => path: String = strict,
        /// The offset of the piece that `_serve_file` is to send.
        "loc" => offset: Option<u64> = strict,
        /// The level at which that piece is to be compressed.
        "gzip" => gzip: Option<u32> = strict,
    }
}

message! {
    /// The hash of a file of the file roots.
    struct FileHash {
        "hash_type" => algorithm: Option<String> = text,
        /// The hash in hex, which is absent if there is no such file.
        "hsum" => digest: Option<String> = text,
    }
}

message! {
    /// A piece of a file. An empty piece is the end.
    struct FileChunk {
        "dest" => path: Value = raw,
        "gzip" => gzip: Option<u32> = strict,
        "data" => data: Vec<u8> = bytes,
    }
}

message! {
    /// A request for the names of the file roots' environments.
    struct ListEnvironments = "_file_envs" {}
}

message! {
    /// A request for the master's settings that shape a state run.
    struct GetSettings = "_master_opts" {
        "env_only" => only_environments: Option<bool> = strict,
    }
}

message! {
    /// A request for what a Salt master's `master_tops` add to the top file.
    struct GetTops = "_master_tops" {
        "opts" => opts: Map = map,
        "grains" => grains: Map = map,
    }
}

message! {
    /// An event that a minion puts on the master's bus.
    struct FireEvent = "_minion_event" {
        "tag" => tag: Option<String> = strict,
        "data" => data: Value = raw,
        /// The start of the tag of each of `events`.
        "pretag" => prefix: Value = raw,
        /// Several events in place of the one, as Salt's beacons send them.
        "events" => events: Option<Value> = strict,
    }
}

message! {
    /// New values for a minion's entries in the mine.
    struct UpdateMine = "_mine" {
        "data" => entries: Map = strict,
        /// The minion's other entries are removed.
        "clear" => clear: bool = flag,
    }
}

message! {
    /// A request for entries of the mine. It follows the fields of a target.
    struct GetMine = "_mine_get" {
        /// A name, names separated by commas, or a list of names.
        "fun" => names: Value = raw,
    }
}

message! {
    /// A request to remove one of the minion's entries from the mine.
    struct DeleteFromMine = "_mine_delete" {
        "fun" => name: String = strict,
    }
}

message! {
    /// A request to remove all of the minion's entries from the mine.
    struct FlushMine = "_mine_flush" {}
}

message! {
    /// The whole list of the resources that a minion manages.
    struct RegisterResources = "_register_resources" {
        /// The ids, by type.
        "resources" => resources: Map = map,
        /// The grains, by `TYPE:ID`.
        "resource_grains" => grains: Map = map,
    }
}

message! {
    /// A salar master's reply to [`RegisterResources`].
    struct Registration {
        /// The reason for each id that the minion did not get.
        "refused" => refused: Map = map,
    }
}

#[cfg(test)]
mod tests {
    use salar_data::map;

    use super::*;
    use salar_data::pack;

    #[test]
    fn a_message_is_sent_in_order_and_without_its_absent_fields() {
        let request = GetFile {
            command: "_serve_file".into(),
            saltenv: Value::None,
            path: "a".into(),
            offset: Some(3),
            gzip: None,
        };
        let bytes = pack::encode(&request.into_value()).unwrap();
        assert_eq!(bytes, b"\x84\xa3cmd\xab_serve_file\xa7saltenv\xc0\xa4path\xa1a\xa3loc\x03");
        assert_eq!(FlushMine {}.into_value().to_string(), "{'cmd': '_mine_flush'}");
    }

    #[test]
    fn a_reader_ignores_other_fields_and_names_a_wrong_one() {
        let update =
            UpdateMine::read(&map! { "data" => map! { "a" => 1 }, "id" => "web" }).unwrap();
        assert_eq!((update.entries.len(), update.clear), (1, false));
        let error = UpdateMine::read(&map! { "data" => 1 }).err().unwrap();
        assert!(error.to_string().starts_with("`data`: "), "{error}");
    }
}

message! {
    /// A minion's request to run a job on others. It follows the fields of a target.
    struct PublishAsPeer = "minion_pub" {
        "fun" => function: String = strict,
        "arg" => arguments: Value = raw,
        "ret" => returner: Value = raw,
    }
}

message! {
    /// The reply to [`PublishAsPeer`].
    struct PeerJob {
        /// The job's id, or zero if the target selects nobody.
        "jid" => jid: Value = raw,
        "minions" => minions: Vec<Str> = strict,
    }
}

message! {
    /// A request for the returns that a [`PeerJob`] has so far.
    struct GetPeerReturns = "pub_ret" {
        "jid" => jid: String = strict,
    }
}

message! {
    /// A minion's call of a runner.
    struct RunAsPeer = "minion_runner" {
        "fun" => function: String = strict,
        "arg" => arguments: Value = raw,
    }
}

message! {
    /// A piece of a file that a minion sends to the master.
    struct Upload = "_file_recv" {
        /// The names of the folders, and then that of the file.
        "path" => path: Vec<Str> = strict,
        /// The size of the whole file, when the minion began.
        "size" => size: Option<u64> = strict,
        "loc" => offset: u64 = strict,
        "data" => data: Vec<u8> = bytes,
    }
}
