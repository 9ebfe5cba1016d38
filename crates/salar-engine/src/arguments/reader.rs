use salar_data::{Args, Error, Map, Result, Str, Value, error};

use super::{Arguments, FromValue};

/// Hands the arguments of one call to the fields of an [`Arguments`] struct.
pub struct Reader {
    positional: std::vec::IntoIter<Value>,
    named: Args,
    /// The engine's own arguments, such as `runas`: a field may read one, and none is left over.
    keywords: Args,
    extra: Vec<Str>,
    /// The argument that the last error was about, so that the message can point at its line.
    culprit: Option<Str>,
}

impl Reader {
    pub fn new(mut args: Args) -> Self {
        let positional = std::mem::take(&mut args.positional).into_iter();
        Self { positional, named: args, keywords: Args::new(), extra: Vec::new(), culprit: None }
    }

    pub(crate) fn with_keywords(self, keywords: Args) -> Self {
        Self { keywords, ..self }
    }

    /// Reads a whole call. As in Python, an argument too many is an error.
    pub fn parse<A: Arguments>(args: Args) -> Result<A> {
        let given = args.positional.len();
        let mut reader = Self::new(args);
        let parsed = A::read(&mut reader)?;
        if let Some((name, _)) = reader.named.named.first() {
            let error = error!("there is no argument `{name}`");
            return Err(error.suggest(name, A::near(name)));
        }
        match reader.positional.len() {
            0 => Ok(parsed),
            left => Err(error!(
                "takes at most {} positional arguments, and was given {given}",
                given - left
            )),
        }
    }

    /// The next field's value. Null counts as not given where the type has no meaning for it.
    pub fn take<T: FromValue>(&mut self, name: &str, aliases: &[&str]) -> Result<Option<T>> {
        let mut found = self.positional.next().map(|value| (name, value));
        for key in std::iter::once(name).chain(aliases.iter().copied()) {
            match (self.named.take(key).or_else(|| self.keywords.take(key)), &found) {
                (None, _) | (Some(Value::None), Some(_)) => {}
                (Some(value), None | Some((_, Value::None))) => found = Some((key, value)),
                (Some(value), Some((_, first))) if value == *first => {}
                (Some(_), Some(_)) => {
                    return Err(self.blame(key, error!("argument `{name}` is given twice")));
                }
            }
        }
        match found {
            None => Ok(None),
            Some((_, Value::None)) => Ok(T::from_value(Value::None).ok()),
            Some((key, value)) => match T::from_value(value) {
                Ok(value) => Ok(Some(value)),
                Err(error) => Err(self.blame(key, error.context(format_args!("argument `{key}`")))),
            },
        }
    }

    /// An argument that cannot be given by position.
    pub fn take_named(&mut self, name: &str) -> Option<Value> {
        self.named.take(name)
    }

    pub fn required<T: FromValue>(name: &str, taken: Option<T>) -> Result<T> {
        taken.or_else(T::absent).ok_or_else(|| error!("argument `{name}` is required"))
    }

    pub fn needed<T: FromValue>(&mut self, name: &str, taken: Option<T>) -> Result<T> {
        Self::required(name, taken).map_err(|error| self.blame(name, error))
    }

    pub fn rest<T: FromValue>(&mut self, name: &str) -> Result<Vec<T>> {
        let values: Result<_> = self.positional.by_ref().map(T::from_value).collect();
        values.map_err(|error| error.context(format_args!("argument `{name}`")))
    }

    pub fn extra(&mut self) -> Map {
        self.extra.extend(self.named.named.iter().map(|(name, _)| name.clone()));
        self.named.named.drain(..).collect()
    }

    pub fn refuse(&mut self, name: &str, why: &str) -> Result<()> {
        match self.named.take(name).or_else(|| self.keywords.take(name)) {
            Some(value) if value.is_truthy() => {
                Err(self.blame(name, error!("argument `{name}` is not supported").hint(why)))
            }
            _ => Ok(()),
        }
    }

    pub fn discard(&mut self, name: &str) {
        self.named.take(name);
    }

    fn blame(&mut self, name: &str, error: Error) -> Error {
        self.culprit = Some(name.into());
        error
    }

    pub(crate) fn culprit(&self) -> Option<&str> {
        self.culprit.as_deref()
    }

    /// The names that no field took, and those in the `extra` field that `used` denies.
    pub(crate) fn unknown(&self, used: impl Fn(&str) -> bool) -> Vec<Str> {
        let extra = self.extra.iter().filter(|name| !used(name));
        self.named.named.iter().map(|(name, _)| name).chain(extra).cloned().collect()
    }
}
