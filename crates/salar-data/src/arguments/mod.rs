//! A state or a function declares its arguments once. Parsing, "did you mean", `sys.doc` and the
//! reference all come from that.

mod from_value;
mod reader;

pub use from_value::FromValue;
pub use reader::{Reader, Spellings};

use crate::Result;
use crate::yaml::Spelling;

/// Derive this on a struct whose fields are the arguments, in Salt's positional order. The doc
/// comments are the manual.
///
/// | on a field | meaning |
/// |---|---|
/// | nothing | Required, unless the type is an `Option` or a `Vec`. |
/// | `#[arg(needed)]` | Required, though Salt's signature has a default: Salt reports that failure in another form. |
/// | `#[arg(default)]`, `#[arg(default = true)]` | Optional. A literal is read as the user's value would be. |
/// | `#[arg(name = "type")]`, `#[arg(alias = "old")]` | Its name, and further ones. |
/// | `#[arg(flatten)]` | The fields of another such struct. |
/// | `#[arg(rest)]` | A `Vec` of the remaining positional arguments. |
/// | `#[arg(extra)]` | A `Map` of the remaining named arguments. It comes last. |
/// | `#[arg(text)]` | A `Value` or `Map` that ends up as text. It gets `1.10` and `no` as they were typed. |
/// | `#[arg(numbers_as_text)]` | Like `text`, but a boolean stays a boolean. |
/// | `#[arg(secret)]` | Its value is hidden in reports, logs and the job store. One with a name such as `password` is anyway. |
/// | `#[arg(numeric)]` | Text in which a number is a number, so that `05` is `5`. |
///
/// | on the struct | meaning |
/// |---|---|
/// | `#[arg(refuse(key = "why"))]` | Salt has it and we do not: an error, unless it is null or false. |
/// | `#[arg(inert(key = "why"))]` | Accepted, and documented as having nothing to act on here. |
pub trait Arguments: Sized {
    const DOC: &'static str;

    fn describe(out: &mut Vec<Parameter>);

    fn read(reader: &mut Reader) -> Result<Self>;

    fn parameters() -> Vec<Parameter> {
        described(Self::describe)
    }
}

fn described(describe: fn(&mut Vec<Parameter>)) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    describe(&mut parameters);
    parameters
}

/// The description of one parameter of a function or state.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    /// The type, in a word or two.
    pub kind: &'static str,
    /// Which of its scalars are taken as they were typed.
    pub spelling: Spelling,
    pub role: Role,
    /// Its value is a secret, whatever its name.
    pub is_secret: bool,
}

/// The way in which a parameter takes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Required,
    /// `default` is empty when there is none worth showing.
    Optional {
        default: &'static str,
    },
    Rest,
    Extra,
    Refused,
    Inert,
}

impl Parameter {
    /// Tells whether a user may write `name=value`.
    pub fn is_named(&self) -> bool {
        matches!(self.role, Role::Required | Role::Optional { .. } | Role::Inert)
    }
}
