mod absent;
mod accumulated;
mod addition;
mod append;
mod backups;
mod blockreplace;
mod cached;
mod clean;
mod comment;
mod commenting;
pub(crate) mod configparser;
mod content;
mod copy;
mod decode;
mod directory;
pub(crate) mod document;
pub(crate) mod encoding;
mod exists;
mod flags;
mod functions;
mod generated;
mod hardlink;
mod keyvalue;
mod line;
mod line_change;
mod line_forms;
mod line_search;
mod managed;
mod markers;
pub(crate) mod merging;
mod missing;
mod mknod;
mod other_editors;
mod patch;
mod path;
mod permissions;
mod placement;
mod prepend;
mod pruned;
mod recurse;
mod rename;
mod replace;
mod retention_schedule;
mod selection;
mod serialize;
mod sourcing;
mod substitution;
mod symlink;
mod texts;
mod tidied;
mod touch;
mod triviality;
mod uncomment;
mod words;

pub use accumulated::lacks_accumulator;
pub use content::Content;
use functions::{
    change, describe, find, in_place, managing, names, read, sources, special, transfer,
};
pub use generated::Generated;
pub use path::UserPath;
pub use permissions::{Mode, Ownership};
use salar_engine::{Module, function, state};
pub use selection::Patterns;

pub const MODULE: Module = Module::new("file", "Files, folders and links, and edits to text.")
    .functions(&[
        function::<describe::Access>("access").reads(),
        function::<change::Append>("append"),
        function::<sources::ApplyTemplateOnContents>("apply_template_on_contents").reads(),
        function::<names::Basename>("basename").pure(),
        function::<blockreplace::BlockreplaceFunction>("blockreplace").may_answer(),
        function::<special::Chattr>("chattr"),
        function::<managing::CheckFileMeta>("check_file_meta").reads(),
        function::<describe::CheckHash>("check_hash").reads(),
        function::<managing::CheckManaged<false>>("check_managed").reads(),
        function::<managing::CheckManaged<true>>("check_managed_changes").reads(),
        function::<change::Chgrp>("chgrp"),
        function::<change::Chown<true>>("chown"),
        function::<commenting::CommentFunction<true>>("comment"),
        function::<in_place::CommentLine>("comment_line"),
        function::<read::Contains>("contains").reads(),
        function::<read::ContainsGlob>("contains_glob").reads(),
        function::<read::ContainsRegex>("contains_regex").reads(),
        function::<transfer::Copy>("copy"),
        function::<backups::Delete>("delete_backup"),
        function::<describe::DirectoryExists>("directory_exists").reads(),
        function::<names::Dirname>("dirname").pure(),
        function::<special::Diskusage>("diskusage").reads(),
        function::<sources::ExtractHash>("extract_hash").reads(),
        function::<describe::FileExists>("file_exists").reads(),
        function::<find::Find>("find").may_answer(),
        function::<special::GetDevmm>("get_devmm").reads(),
        function::<read::GetDiff>("get_diff").reads(),
        function::<describe::GetGid>("get_gid").reads(),
        function::<describe::GetGroup>("get_group").reads(),
        function::<describe::GetHash>("get_hash").reads(),
        function::<managing::GetManaged>("get_managed").reads(),
        function::<describe::GetMode>("get_mode").reads(),
        function::<special::GetSelinuxContext>("get_selinux_context").reads(),
        function::<sources::GetSourceSum>("get_source_sum").reads(),
        function::<describe::GetSum>("get_sum").reads(),
        function::<describe::GetUid>("get_uid").reads(),
        function::<describe::GetUser>("get_user").reads(),
        function::<names::GidToGroup>("gid_to_group").reads(),
        function::<read::Grep>("grep").reads(),
        function::<names::GroupToGid>("group_to_gid").reads(),
        function::<special::IsDevice<true>>("is_blkdev").reads(),
        function::<special::IsDevice<false>>("is_chrdev").reads(),
        function::<special::IsFifo>("is_fifo").reads(),
        function::<describe::IsHardlink>("is_hardlink").reads(),
        function::<describe::IsLink>("is_link").reads(),
        function::<names::Join>("join").pure(),
        function::<change::Chown<false>>("lchown"),
        function::<line::LineFunction>("line").may_answer(),
        function::<transfer::Link>("link"),
        function::<backups::List>("list_backup").reads(),
        function::<backups::List>("list_backups").reads(),
        function::<special::Lsattr>("lsattr").reads(),
        function::<describe::Lstat>("lstat").reads(),
        function::<change::Makedirs>("makedirs"),
        function::<change::Mkdir>("makedirs_perms"),
        function::<managing::ManageFile>("manage_file"),
        function::<change::Mkdir>("mkdir"),
        function::<mknod::Mknod>("mknod"),
        function::<transfer::Move>("move"),
        function::<names::Normpath>("normpath").pure(),
        function::<special::Pardir>("pardir").pure(),
        function::<patch::PatchFunction>("patch").may_answer(),
        function::<describe::PathExistsGlob>("path_exists_glob").reads(),
        function::<change::Prepend>("prepend"),
        function::<read::Read>("read").reads(),
        function::<describe::Readdir>("readdir").reads(),
        function::<describe::Readlink>("readlink").reads(),
        function::<change::Remove>("remove"),
        function::<backups::Delete>("remove_backup"),
        function::<transfer::Rename>("rename"),
        function::<replace::ReplaceFunction>("replace").may_answer(),
        function::<backups::Restore>("restore_backup"),
        function::<special::Restorecon>("restorecon"),
        function::<pruned::Rmdir>("rmdir"),
        function::<read::Search>("search").reads(),
        function::<in_place::Sed>("sed"),
        function::<read::SeekRead>("seek_read").reads(),
        function::<in_place::SeekWrite>("seek_write"),
        function::<change::SetMode>("set_mode"),
        function::<special::SetSelinuxContext>("set_selinux_context"),
        function::<sources::SourceList>("source_list").reads(),
        function::<describe::Stats>("stats").reads(),
        function::<special::Statvfs>("statvfs").reads(),
        function::<transfer::Symlink>("symlink"),
        function::<touch::Times>("touch"),
        function::<in_place::Truncate>("truncate"),
        function::<names::UidToUser>("uid_to_user").reads(),
        function::<commenting::CommentFunction<false>>("uncomment"),
        function::<names::UserToUid>("user_to_uid").reads(),
        function::<change::Write>("write"),
    ])
    .states(&[
        state::<absent::Absent>("absent").checks_ahead(),
        state::<accumulated::Accumulated>("accumulated"),
        state::<append::Append>("append").strict().checks_ahead(),
        state::<blockreplace::Blockreplace>("blockreplace").strict().checks_ahead(),
        state::<cached::Cached>("cached").strict(),
        state::<comment::Comment>("comment").strict().checks_ahead(),
        state::<copy::Copy>("copy"),
        state::<decode::Decode>("decode").strict(),
        state::<directory::Directory>("directory").checks_ahead(),
        state::<exists::Exists>("exists").checks_ahead(),
        state::<hardlink::Hardlink>("hardlink"),
        state::<keyvalue::Keyvalue>("keyvalue").strict().checks_ahead(),
        state::<line::Line>("line").strict().checks_ahead(),
        state::<managed::Managed>("managed").checks_ahead(),
        state::<missing::Missing>("missing").checks_ahead(),
        state::<mknod::Mknod>("mknod").strict(),
        state::<cached::NotCached>("not_cached").strict(),
        state::<patch::Patch>("patch"),
        state::<prepend::Prepend>("prepend").strict().checks_ahead(),
        state::<pruned::Pruned>("pruned").strict(),
        state::<recurse::Recurse>("recurse").checks_ahead(),
        state::<rename::Rename>("rename"),
        state::<replace::Replace>("replace").strict().checks_ahead(),
        state::<retention_schedule::RetentionSchedule>("retention_schedule").strict(),
        state::<serialize::Serialize>("serialize").checks_ahead(),
        state::<symlink::Symlink>("symlink").checks_ahead(),
        state::<tidied::Tidied>("tidied"),
        state::<touch::Touch>("touch").strict(),
        state::<uncomment::Uncomment>("uncomment").strict().checks_ahead(),
    ])
    .keepers(&[&flags::Letters])
    .examples(include_str!("examples.sls"));
