//! A file whose content another module makes, and which is never shown.

use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::Step;
use salar_host::HostMut;

use super::path::UserPath;
use super::permissions::{Mode, Ownership};
use super::placement::{Found, Placement, Wanted, Writing};

#[derive(Arguments)]
#[arg(refuse(
    attrs = "set them with a `file.managed` that has `replace: False`",
    selinux = "use `semanage` and `restorecon`",
    file_encoding = "the content is ASCII or binary"
))]
#[arg(inert(encoding_errors = "the content is ASCII or binary"))]
pub struct Generated {
    /// The absolute path of the file.
    pub name: UserPath,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode, such as `'0640'`.
    mode: Option<Mode>,
    /// Make the folders above the file.
    #[arg(default)]
    makedirs: bool,
    /// The mode of those folders.
    dir_mode: Option<Mode>,
    /// `minion` keeps each replaced version, as for `file.managed`.
    backup: Option<Value>,
    /// Make the file if it is not there.
    #[arg(default = true)]
    pub create: bool,
    /// Write through a symbolic link, rather than replace it.
    #[arg(default = true)]
    follow_symlinks: bool,
    /// A command that must accept a copy of the new content, as for `file.managed`.
    check_cmd: Vec<Str>,
    /// The folder of that copy.
    tmp_dir: Option<UserPath>,
    /// The end of that copy's name.
    #[arg(default)]
    tmp_ext: Str,
}

impl Generated {
    /// Returns what the file holds. A link that is to be replaced holds nothing.
    pub fn read(&self, cx: &Step) -> Result<Option<Vec<u8>>> {
        let found = Found::at(cx.host, &self.name)?;
        if found.is_link && !self.follow_symlinks { Ok(None) } else { cx.host.read(&self.name) }
    }

    /// Returns how the owner and mode of a file that exists differ. `usual` stands in for `mode`.
    pub fn drift(&self, cx: &Step, usual: Option<Mode>) -> Result<Map> {
        let permissions = self.ownership.with_mode(self.mode.or(usual));
        let file = cx.host.stat(&self.name)?;
        Ok(file.map(|file| permissions.drift(cx.host, &file)).unwrap_or_default())
    }

    /// Sets the owner and mode, and any new content.
    pub fn write(
        &self,
        cx: &Step,
        host: &HostMut,
        usual: Option<Mode>,
        content: Option<Vec<u8>>,
    ) -> Result<()> {
        let writing = Writing {
            backup: self.backup.clone(),
            show_changes: false,
            show_diff: false,
            create: self.create,
            new_file_diff: false,
            follow_symlinks: self.follow_symlinks,
            check_cmd: self.check_cmd.clone(),
            tmp_dir: self.tmp_dir.clone(),
            tmp_ext: self.tmp_ext.clone(),
        };
        let placement = Placement {
            path: &self.name,
            writing: &writing,
            permissions: self.ownership.with_mode(self.mode.or(usual)),
            makedirs: self.makedirs,
            dir_mode: self.dir_mode,
            is_mended: false,
        };
        let wanted = content.map_or(Wanted::Anything, Wanted::Inline);
        let (_, work) = placement.check(cx, Found::at(host, &self.name)?, wanted)?.into_parts();
        work.map_or(Ok(()), |work| placement.apply(work, cx, host).map(drop))
    }
}
