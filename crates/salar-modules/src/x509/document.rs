//! Makes a state and functions out of a signing request or a revocation list.

use std::marker::PhantomData;

use salar_data::{Arguments, Map, Parameter, Prerequisite, Reader, Result, Value, error, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut};

use super::functions::{Delivery, returned};
use super::pem::{Encoding, blocks, load};
use crate::file::Generated;

/// The arguments from which a signed document is made. Documents are passed in DER.
pub trait Document: Arguments {
    const NOUN: &'static str;
    /// The label of its PEM block.
    const LABEL: &'static str;
    /// Its name in a function's answer.
    const SHORT: &'static str;

    fn encoding(&self) -> Result<Encoding>;

    fn is_one(der: &[u8]) -> bool;

    /// Notes why the current document must be made again.
    fn compare(&self, host: &Host, current: &[u8], changes: &Map) -> Result<()>;

    fn make(&self, host: &Host, current: Option<&[u8]>) -> Result<Vec<u8>>;
}

fn find<T: Document>(bytes: &[u8]) -> Option<Vec<u8>> {
    blocks(bytes, T::LABEL).into_iter().next().filter(|it| T::is_one(it))
}

/// The state that keeps a document in a file.
pub struct Managed<T>(Generated, T);

impl<T: Document> Arguments for Managed<T> {
    const DOC: &'static str = T::DOC;

    fn describe(out: &mut Vec<Parameter>) {
        out.extend([Generated::parameters(), T::parameters()].concat());
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self(Arguments::read(reader)?, T::read(reader)?))
    }
}

impl<T: Document> State for Managed<T> {
    /// The new content, unless only the permissions change, and the changes.
    type Work = (Result<Option<Vec<u8>>>, Map);
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.0.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (Self(file, document), name) = (self, &self.0.name);
        let (bytes, encoding) = (file.read(cx)?, document.encoding()?);
        let current = bytes.as_deref().and_then(find::<T>);
        let changes = match (&bytes, &current) {
            (None, _) if !file.create => {
                return Ok(name.unchanged("is not there, and `create` is off"));
            }
            (None, _) => map! { "created" => name.text() },
            (_, None) => map! { "replaced" => name.text() },
            (_, Some(current)) => {
                let changes = Map::new();
                document.compare(cx.host, current, &changes)?;
                changes
            }
        };
        let is_stale = !changes.is_empty();
        if current.is_some() && bytes.as_deref().map(Encoding::of) != Some(encoding) {
            changes.insert("encoding", encoding.name());
        }
        let der = if is_stale {
            document.make(cx.host, current.as_deref()).map(Some)
        } else {
            Ok(current.filter(|_| !changes.is_empty()))
        };
        changes.update(&file.drift(cx, None)?);
        if changes.is_empty() {
            return Ok(name.unchanged(&format!("is the {} that it should be", T::NOUN)));
        }
        let obstacle = der.as_ref().err().cloned();
        let content = der.map(|it| it.map(|der| encoding.write(T::LABEL, &der)));
        let preview = name.pending("would be written", changes.clone()).with_file_part();
        let plan = Plan::change((content, changes), preview).creates(Prerequisite::path(name));
        Ok(obstacle.into_iter().fold(plan, Plan::needs))
    }

    fn apply(&self, (content, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        self.0.write(cx, host, None, content?)?;
        Ok(self.0.name.done("was written", changes).with_file_part())
    }
}

/// The function that makes a document.
pub struct Create<T>(T, Delivery);

impl<T: Document> Arguments for Create<T> {
    const DOC: &'static str = "Sign a request or a revocation list, and return it.";

    fn describe(out: &mut Vec<Parameter>) {
        out.extend([T::parameters(), Delivery::parameters()].concat());
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self(T::read(reader)?, Delivery::read(reader)?))
    }
}

impl<T: Document> Function for Create<T> {
    fn call(self, cx: &Call) -> Result<Value> {
        let encoding = self.0.encoding()?;
        self.1.deliver(
            cx,
            &encoding.write(T::LABEL, &self.0.make(cx.host, None)?),
            encoding,
            T::SHORT,
        )
    }
}

#[derive(Arguments)]
struct Conversion {
    /// An absolute path, PEM text or base64.
    #[arg(alias = "csr", alias = "crl")]
    source: Value,
    /// `pem` or `der`.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Return bytes. Otherwise DER is returned in base64.
    #[arg(default)]
    raw: bool,
}

/// The function that converts a document.
pub struct Encode<T>(Conversion, PhantomData<T>);

impl<T: Document> Arguments for Encode<T> {
    const DOC: &'static str = "Return a request or a revocation list in another encoding.";

    fn describe(out: &mut Vec<Parameter>) {
        Conversion::describe(out);
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self(Conversion::read(reader)?, PhantomData))
    }
}

impl<T: Document> Function for Encode<T> {
    fn call(self, cx: &Call) -> Result<Value> {
        let Conversion { source, encoding, raw } = self.0;
        let der = find::<T>(&load(cx.host, &source)?)
            .ok_or_else(|| error!("this is not a {}", T::NOUN))?;
        Ok(returned(&encoding.plain()?.write(T::LABEL, &der), encoding, raw))
    }
}
