use crate::yaml::Spelling;
use crate::{Args, Context, Error, ErrorKind, Map, Result, Str, Value, error};

use super::{Arguments, FromValue, Parameter};

/// A declaration that knows how its arguments were typed, such as a state in an SLS file.
pub trait Spellings {
    /// Returns the value of an argument, with the scalars that `spelling` names as they were typed.
    fn as_typed(&self, argument: &str, value: Value, spelling: Spelling) -> Value;
}

/// Hands the arguments of one call to the fields of an [`Arguments`] struct.
pub struct Reader<'a> {
    positional: std::vec::IntoIter<Value>,
    named: Args,
    /// The engine's own arguments, such as `runas`: a field may read one, and none is left over.
    keywords: Args,
    /// The declaration that the arguments were written in, if they are a state's.
    declaration: Option<&'a dyn Spellings>,
    extra: Vec<(Str, Value)>,
    /// Each name that is given has its [`mark`] here. A state has many fields, and is given few of them.
    marks: u128,
    /// The argument that the last error was about, so that the message can point at its line.
    culprit: Option<Str>,
}

/// Returns one bit that few other names have.
fn mark(name: &str) -> u128 {
    1 << ((usize::from(name.bytes().next().unwrap_or_default()) + 26 * name.len()) % 128)
}

fn marks(args: &Args) -> u128 {
    args.named.iter().fold(0, |all, (name, _)| all | mark(name))
}

impl<'a> Reader<'a> {
    /// Makes a reader of the arguments of a function call.
    pub fn new(mut args: Args) -> Self {
        let positional = std::mem::take(&mut args.positional).into_iter();
        Self {
            positional,
            marks: marks(&args),
            named: args,
            keywords: Args::new(),
            declaration: None,
            extra: Vec::new(),
            culprit: None,
        }
    }

    /// Makes a reader of a state's own arguments, and of the engine's keywords beside them.
    pub fn for_state(declaration: &'a dyn Spellings, args: Args, keywords: Args) -> Self {
        let marks = marks(&args) | marks(&keywords);
        Self { keywords, marks, declaration: Some(declaration), ..Self::new(args) }
    }

    fn as_typed(&self, name: &str, value: Value, spelling: Spelling) -> Value {
        match self.declaration {
            Some(declaration) => declaration.as_typed(name, value, spelling),
            None => value,
        }
    }

    /// Reads a whole call. As in Python, an argument too many is an error.
    pub fn parse<A: Arguments>(args: Args) -> Result<A> {
        let given = args.positional.len();
        let mut reader = Self::new(args);
        let parsed = A::read(&mut reader)?;
        reader.finish(given, A::parameters)?;
        Ok(parsed)
    }

    /// Fails if a call has an argument that no field took.
    fn finish(self, given: usize, parameters: fn() -> Vec<Parameter>) -> Result<()> {
        if let Some((name, _)) = self.named.named.first() {
            let error = error!("there is no argument `{name}`").with_kind(ErrorKind::Invalid);
            let known = parameters().into_iter().filter(|parameter| parameter.is_named());
            return Err(error.suggest(name, known.map(|parameter| parameter.name)));
        }
        match self.positional.len() {
            0 => Ok(()),
            left => Err(error!(
                "takes at most {} positional arguments, and was given {given}",
                given - left
            )
            .with_kind(ErrorKind::Invalid)),
        }
    }

    /// Takes the next field's value. Null counts as not given where the type has no meaning for it.
    pub fn take<T: FromValue>(&mut self, name: &str, aliases: &[&str]) -> Result<Option<T>> {
        self.take_spelt(name, aliases, T::SPELLING)
    }

    /// Takes a value as [`Reader::take`] does, for a field that chooses which scalars it gets as
    /// they were typed.
    pub fn take_spelt<T: FromValue>(
        &mut self,
        name: &str,
        aliases: &[&str],
        spelling: Spelling,
    ) -> Result<Option<T>> {
        match self.take_value(name, aliases, spelling)? {
            None => Ok(None),
            Some((_, Value::None)) => Ok(T::from_value(Value::None).ok()),
            Some((key, value)) => T::from_value(value).map(Some).map_err(|it| self.wrong(key, it)),
        }
    }

    /// Takes the next field's value, and returns it with the name under which it was given.
    fn take_value<'n>(
        &mut self,
        name: &'n str,
        aliases: &[&'n str],
        spelling: Spelling,
    ) -> Result<Option<(&'n str, Value)>> {
        let mut found = self.positional.next().map(|value| (name, value));
        for key in std::iter::once(name).chain(aliases.iter().copied()) {
            match (self.take_given(key), &found) {
                (None, _) | (Some(Value::None), Some(_)) => {}
                (Some(value), None | Some((_, Value::None))) => found = Some((key, value)),
                (Some(value), Some((_, first))) if value == *first => {}
                (Some(_), Some(_)) => {
                    return Err(self.blame(key, error!("argument `{name}` is given twice")));
                }
            }
        }
        Ok(found.map(|(key, value)| match value {
            Value::None => (key, value),
            value => (key, self.as_typed(key, value, spelling)),
        }))
    }

    fn take_given(&mut self, name: &str) -> Option<Value> {
        if self.marks & mark(name) == 0 {
            return None;
        }
        self.named.take(name).or_else(|| self.keywords.take(name))
    }

    fn wrong(&mut self, name: &str, error: Error) -> Error {
        self.blame(name, error.context(format_args!("argument `{name}`")))
    }

    /// Takes an argument that cannot be given by position.
    pub fn take_named(&mut self, name: &str) -> Option<Value> {
        self.named.take(name)
    }

    /// Fails for an argument that was left out, unless its type allows that.
    pub fn required<T: FromValue>(name: &str, taken: Option<T>) -> Result<T> {
        taken.or_else(T::absent).ok_or_else(|| Self::lacking(name))
    }

    fn lacking(name: &str) -> Error {
        error!("argument `{name}` is required").with_kind(ErrorKind::Invalid)
    }

    /// Fails as [`Reader::required`] does, and blames the argument for it.
    pub fn needed<T: FromValue>(&mut self, name: &str, taken: Option<T>) -> Result<T> {
        Self::required(name, taken).map_err(|error| self.blame(name, error))
    }

    /// Takes the remaining positional arguments.
    pub fn rest<T: FromValue>(&mut self, name: &str) -> Result<Vec<T>> {
        let values: Result<_> = self.positional.by_ref().map(T::from_value).collect();
        values
            .context(|| format!("argument `{name}`"))
            .map_err(|error| error.or_kind(ErrorKind::Invalid))
    }

    /// Takes the remaining named arguments.
    pub fn extra(&mut self, spelling: Spelling) -> Map {
        self.extra = std::mem::take(&mut self.named.named);
        let typed = |(name, value): &(Str, Value)| {
            (name.clone(), self.as_typed(name, value.clone(), spelling))
        };
        self.extra.iter().map(typed).collect()
    }

    /// Fails if an argument that salar lacks is turned on.
    pub fn refuse(&mut self, name: &str, why: &str) -> Result<()> {
        match self.take_given(name) {
            Some(value) if value.is_truthy() => {
                let error = error!("argument `{name}` is not supported").hint(why);
                Err(self.blame(name, error.with_kind(ErrorKind::Unsupported)))
            }
            _ => Ok(()),
        }
    }

    /// Drops an argument that has no effect.
    pub fn discard(&mut self, name: &str) {
        self.named.take(name);
    }

    fn blame(&mut self, name: &str, error: Error) -> Error {
        self.culprit = Some(name.into());
        error.or_kind(ErrorKind::Invalid)
    }

    /// Returns the name of the argument that the last error was about.
    pub fn culprit(&self) -> Option<&str> {
        self.culprit.as_deref()
    }

    /// Returns the arguments that no field took.
    pub fn untaken(&self) -> &[(Str, Value)] {
        &self.named.named
    }

    /// Returns the arguments that went to the `extra` field.
    pub fn taken_as_extra(&self) -> &[(Str, Value)] {
        &self.extra
    }
}
