use std::path::PathBuf;

use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

use super::listing;
use super::rule::{Files, Holder, Kind, Rights};
use crate::support::Program;

#[derive(Arguments)]
#[arg(inert(raise_err = "a failure is always an error"))]
struct Operands {
    /// The files and folders.
    #[arg(rest)]
    args: Vec<PathBuf>,
    /// Also everything below the folders.
    #[arg(default)]
    recursive: bool,
}

impl Operands {
    fn files(self) -> Files {
        Files { paths: self.args, recursive: self.recursive }
    }
}

/// Return the entries of each file.
#[derive(Arguments)]
pub struct Getfacl {
    #[arg(flatten)]
    operands: Operands,
}

impl Function for Getfacl {
    fn call(self, cx: &Call) -> Result<Value> {
        let listings = listing::read(cx.host, &self.operands.files())?;
        Ok(Value::Map(listings.iter().map(|it| (it.path(), it.describe())).collect()))
    }
}

/// Add or change an entry. Returns true.
#[derive(Arguments)]
pub struct Modfacl {
    /// `user`, `group`, `mask` or `other`, perhaps after `default:`.
    acl_type: Kind,
    /// The user or group. Empty text is the file's own.
    #[arg(default = "")]
    acl_name: Holder,
    /// The rights, such as `r-x`.
    #[arg(default = "")]
    perms: Rights,
    #[arg(flatten)]
    operands: Operands,
}

impl Function for Modfacl {
    fn call(self, cx: &Call) -> Result<Value> {
        self.operands.files().grant(
            &cx.host_mut()?,
            &self.acl_type,
            &[self.acl_name],
            &self.perms,
        )?;
        Ok(true.into())
    }
}

/// Remove an entry. Returns true.
#[derive(Arguments)]
pub struct Delfacl {
    /// `user`, `group` or `mask`, perhaps after `default:`.
    acl_type: Kind,
    /// The user or group.
    #[arg(default = "")]
    acl_name: Holder,
    #[arg(flatten)]
    operands: Operands,
}

impl Function for Delfacl {
    fn call(self, cx: &Call) -> Result<Value> {
        self.operands
            .files()
            .revoke(&cx.host_mut()?, &self.acl_type, &[self.acl_name])
            .map(|()| true.into())
    }
}

/// Remove all the entries that go beyond the mode. Returns true.
#[derive(Arguments)]
pub struct Wipefacls {
    #[arg(flatten)]
    operands: Operands,
}

impl Function for Wipefacls {
    fn call(self, cx: &Call) -> Result<Value> {
        self.operands.files().wipe(&cx.host_mut()?).map(|()| true.into())
    }
}

/// Return the version of `getfacl`.
#[derive(Arguments)]
pub struct Version;

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let text = Program::new(["getfacl", "--version"]).read(cx.host)?;
        Ok(text.split_whitespace().nth(1).into())
    }
}
