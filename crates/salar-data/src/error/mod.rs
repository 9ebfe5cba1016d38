//! The one error type of salar.

mod kind;

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
pub use kind::{ErrorKind, Prerequisite};

use crate::secrets::Secrets;
use crate::{Location, Source, Value, list, map};

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = dyn std::error::Error + Send + Sync;

/// A problem. Its message, place and hint are for a person, and its kind and cause are for code.
///
/// `{}` prints it on one line; [`Error::report`] quotes the source.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    location: Option<Location>,
    hint: Option<String>,
    trail: Vec<(String, Location)>,
    kind: ErrorKind,
    cause: Option<Arc<Cause>>,
}

/// The severity tells whether a problem stops the work, or is only reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// Runaway recursion would otherwise print thousands of identical steps.
const LONGEST_TRAIL: usize = 8;

impl Error {
    /// Returns an error of the kind [`ErrorKind::Failed`], with no place.
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            message,
            location: None,
            hint: None,
            trail: Vec::new(),
            kind: ErrorKind::default(),
            cause: None,
        }))
    }

    /// Sets the place, unless a more exact one is already known.
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        if self.0.location.is_none() {
            self.0.location = location.into();
        }
        self
    }

    /// Moves every place that the error names. One that has no new place is dropped.
    pub fn relocate(mut self, find: impl Fn(&Location) -> Option<Location>) -> Self {
        self.0.location = self.0.location.as_ref().and_then(&find);
        let trail = std::mem::take(&mut self.0.trail).into_iter();
        self.0.trail = trail.filter_map(|(how, place)| Some((how, find(&place)?))).collect();
        self
    }

    /// Records how the place was reached: `via("imported from", ...)`.
    pub fn via(mut self, how: impl Into<String>, location: Location) -> Self {
        if self.0.location.is_none() {
            return self.at(location);
        }
        if self.0.trail.len() == LONGEST_TRAIL {
            self.0.trail.pop();
        }
        self.0.trail.push((how.into(), location));
        self
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Hints at the candidate that `word` may be a misspelling of.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::closest(word, candidates) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Puts what was being done in front of the message.
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    /// Sets the kind.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the kind, unless a more exact one than [`ErrorKind::Failed`] is already known.
    pub fn or_kind(self, kind: ErrorKind) -> Self {
        if self.0.kind == ErrorKind::Failed { self.with_kind(kind) } else { self }
    }

    /// Sets the kind to [`ErrorKind::Missing`].
    pub fn missing(self, prerequisite: Prerequisite) -> Self {
        self.with_kind(ErrorKind::Missing(prerequisite))
    }

    /// Keeps the typed failure that the message describes, for [`Error::cause`].
    pub fn caused_by(mut self, cause: impl Into<Box<Cause>>) -> Self {
        self.0.cause = Some(cause.into().into());
        self
    }

    /// Returns a copy whose message and hint hide these secrets. The cause could hold one, so it
    /// is dropped.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let mut error = self.clone();
        error.0.message = secrets.redact(&self.0.message).into_owned();
        error.0.hint = self.help().map(|hint| secrets.redact(hint).into_owned());
        error.0.cause = None;
        error
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Returns the failure that this error was made from, if it is a `T`.
    pub fn cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    /// Returns what went wrong, without the place and the hint. The result can only be shown: to
    /// decide what to do, ask for the [`Error::kind`] or the [`Error::cause`].
    pub fn message(&self) -> impl fmt::Display {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    pub fn help(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Returns what is missing, if the kind is [`ErrorKind::Missing`].
    pub fn prerequisite(&self) -> Option<&Prerequisite> {
        match &self.0.kind {
            ErrorKind::Missing(prerequisite) => Some(prerequisite),
            _ => None,
        }
    }

    /// Returns the error as data, to send to another process.
    pub fn to_value(&self) -> Value {
        let place = |Location { source, span }: &Location| {
            // A text that must not be quoted is sent as blanks, which keep its lines and columns.
            let blank = |c: char| if c == '\n' { c } else { ' ' };
            let before: String = source.text[..span.start].chars().map(blank).collect();
            let (text, span) = if source.sensitive {
                (&before, before.len()..before.len())
            } else {
                (&source.text, span.clone())
            };
            list![&source.name, text, source.sensitive, span.start, span.end]
        };
        let trail: Value =
            self.0.trail.iter().map(|(how, location)| list![how, place(location)]).collect();
        let fields = map! {
            "message" => &self.0.message,
            "hint" => self.help(),
            "place" => self.location().map(place),
            "trail" => trail,
        };
        if let Some(kind) = self.0.kind.wire_name() {
            fields.insert("kind", kind);
        }
        fields.into()
    }

    /// Reads what [`Error::to_value`] made. What does not fit is left out.
    pub fn from_value(value: &Value) -> Self {
        let place = |place: &Value| {
            let [name, text, sensitive, start, end] = &place.one_or_many()[..] else { return None };
            let source = Source {
                name: name.to_string(),
                text: text.to_string(),
                sensitive: sensitive.is_truthy(),
            };
            let offset = |offset: &Value| usize::try_from(offset.as_int()?).ok();
            Some(Location::new(&source.into(), offset(start)?..offset(end)?))
        };
        let field = |name| value.get(name).unwrap_or_default();
        let step = |step: &Value| {
            Some((step.as_list()?.get(0)?.to_string(), place(&step.as_list()?.get(1)?)?))
        };
        let mut error = Self::new(field("message").to_string()).at(place(&field("place")));
        error.0.kind = field("kind").as_str().map(ErrorKind::from_wire_name).unwrap_or_default();
        error.0.hint = field("hint").as_str().map(Into::into);
        error.0.trail =
            field("trail").one_or_many().iter().filter_map(step).take(LONGEST_TRAIL).collect();
        error
    }

    /// Returns the long form, with the offending line quoted.
    pub fn report(&self, severity: Severity, color: bool) -> String {
        let level = match severity {
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let mut group = Group::with_title(level.primary_title(&self.0.message));
        let mut hint = self.help();
        if let Some(location) = self.location() {
            let Location { source, span } = location;
            if source.sensitive {
                let origin =
                    Origin::path(&source.name).line(location.line()).char_column(location.column());
                group = group.element(origin);
            } else {
                let line_end =
                    source.text[span.start..].find('\n').map_or(span.end, |n| span.start + n);
                let mark = AnnotationKind::Primary
                    .span(span.start..span.end.min(line_end))
                    .label(hint.take());
                group = group
                    .element(Snippet::source(&source.text).path(&source.name).annotation(mark));
            }
        }
        for (how, location) in &self.0.trail {
            group = group.element(Level::NOTE.message(format!("{how} {location}")));
        }
        if let Some(hint) = hint {
            group = group.element(Level::HELP.message(hint));
        }
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.0.message)?;
        for (how, location) in &self.0.trail {
            write!(f, ", {how} {location}")?;
        }
        match self.help() {
            Some(hint) => write!(f, " ({hint})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

/// Turns any failure into an [`Error`] that says what was being done.
pub trait Context<T> {
    fn context<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Box<Cause>>> Context<T> for Result<T, E> {
    fn context<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| match cause.into().downcast::<Error>() {
            Ok(error) => error.context(doing()),
            Err(cause) => Error::new(format!("{}: {cause}", doing())).caused_by(cause),
        })
    }
}

/// Builds an [`Error`] from a format string.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(format!($($format)*)) };
}

/// Returns an [`Error`] built from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error!($($format)*).into()) };
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn context_keeps_the_kind_and_the_cause() {
        let failed: Result<(), _> = Err(io::Error::from(io::ErrorKind::TimedOut));
        let inner = failed.context(|| "inner").map_err(|it| it.with_kind(ErrorKind::Unreachable));
        let error = inner.context(|| "outer").unwrap_err();
        assert_eq!(error.to_string(), "outer: inner: timed out");
        assert_eq!(error.kind(), &ErrorKind::Unreachable);
        assert_eq!(error.cause::<io::Error>().map(io::Error::kind), Some(io::ErrorKind::TimedOut));
    }

    #[test]
    fn every_kind_but_missing_reaches_another_process() {
        use ErrorKind::*;
        let sent = |kind| Error::from_value(&Error::new("x").with_kind(kind).to_value()).0.kind;
        for kind in [Invalid, Unsupported, Denied, Unreachable, Cancelled, Failed, Internal] {
            assert_eq!(sent(kind.clone()), kind);
        }
        assert_eq!(sent(Missing(Prerequisite::path("/a"))), Failed);
    }
}
