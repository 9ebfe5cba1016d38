//! A record as data, to send from an agent to its controller.

use std::time::{Duration, SystemTime};

use salar_data::{Error, FromValue, Result, Value, map};

use super::record::Course;
use super::{Record, Start};
use crate::{Synopsis, Verdict};

impl Course {
    /// Returns the number that stands for this course on the wire.
    fn code(self) -> usize {
        match self {
            Self::Ran => 0,
            Self::Guarded => 1,
            Self::Skipped => 2,
            Self::Blocked => 3,
            Self::Rejected => 4,
            Self::Uncertain => 5,
            Self::Refused => 6,
        }
    }

    /// Returns the course that has this number. A number that a newer agent sends counts as
    /// [`Course::Ran`].
    fn from_code(code: usize) -> Self {
        match code {
            1 => Self::Guarded,
            2 => Self::Skipped,
            3 => Self::Blocked,
            4 => Self::Rejected,
            5 => Self::Uncertain,
            6 => Self::Refused,
            _ => Self::Ran,
        }
    }
}

fn field<T: FromValue>(value: &Value, name: &str) -> Result<T> {
    T::from_value(value.get(name).unwrap_or_default())
        .map_err(|error| error.context(format_args!("a result's `{name}`")))
}

impl Record {
    /// Returns the record as an agent sends it.
    pub fn to_wire(&self) -> Value {
        let wire = map! {
            "tag" => &self.tag,
            "id" => &self.id,
            "sls" => self.sls.clone(),
            "function" => &self.function,
            "name" => &self.name,
            "result" => self.result,
            "changes" => self.changes.clone(),
            "comment" => &self.comment,
            "error" => self.error.as_ref().map(Error::to_value),
            "warnings" => self.warnings.iter().map(Error::to_value).collect::<Value>(),
            "noticeable" => self.noticeable,
            "inner" => self.inner.iter().map(Self::to_wire).collect::<Value>(),
            "number" => self.number,
            "duration" => self.duration.as_secs_f64(),
            "course" => self.course.code(),
            "parallel" => self.parallel, "bridged" => self.bridged.clone(),
            "inconsequential" => self.inconsequential, "has_file_part" => self.has_file_part,
        };
        if let Some(synopsis) = &self.synopsis {
            wire.insert("synopsis", synopsis.to_wire());
        }
        wire.into()
    }

    /// Reads what an agent sent. The start is reckoned by this machine's clock, from the moment
    /// that the record arrives.
    pub fn from_wire(wire: &Value) -> Result<Self> {
        let duration: Duration = field(wire, "duration")?;
        let now = SystemTime::now();
        Ok(Self {
            tag: field(wire, "tag")?,
            id: field(wire, "id")?,
            sls: field(wire, "sls")?,
            function: field(wire, "function")?,
            name: field(wire, "name")?,
            result: Verdict::from_salt(&field(wire, "result")?),
            changes: field(wire, "changes")?,
            comment: field(wire, "comment")?,
            error: field::<Option<Value>>(wire, "error")?.as_ref().map(Error::from_value),
            warnings: field::<Vec<Value>>(wire, "warnings")?
                .iter()
                .map(Error::from_value)
                .collect(),
            noticeable: field(wire, "noticeable")?,
            inner: field::<Vec<Value>>(wire, "inner")?
                .iter()
                .map(Self::from_wire)
                .collect::<Result<_>>()?,
            synopsis: wire.get("synopsis").map(|it| Synopsis::from_wire(&it).into()),
            number: field(wire, "number")?,
            started: Start::At(now.checked_sub(duration).unwrap_or(now)),
            duration,
            course: Course::from_code(field(wire, "course")?),
            parallel: field(wire, "parallel")?,
            bridged: field(wire, "bridged")?,
            inconsequential: field(wire, "inconsequential")?,
            has_file_part: field(wire, "has_file_part")?,
            was_cut_off: false,
            chunk: None,
            seal: None,
        })
    }
}
