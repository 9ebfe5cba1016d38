//! Why a request got no answer. The errors of the system, rustls and ureq are classified here only.

use std::time::Duration;
use std::{fmt, io};

use rustls::{AlertDescription, CertificateError};
use salar_data::{Error, ErrorKind};

/// Returns the kind of error that an HTTP status stands for, unless it is a success.
pub fn kind_of_status(status: u16) -> ErrorKind {
    match status {
        401 | 403 | 407 => ErrorKind::Denied,
        429 | 502..=504 => ErrorKind::Unreachable,
        _ => ErrorKind::Failed,
    }
}

/// The reason why a request got no whole answer. Its text calls the server "it".
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    reason: String,
}

/// The classes of [`Failure`] that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The connection could not be made, or broke.
    Connection,
    /// The server was silent for longer than its timeout.
    Timeout,
    /// The server's certificate leads to no trusted authority.
    UnknownIssuer,
    /// One side refused the other's certificate for another reason.
    Certificate,
    /// The request could not be put together, or the answer is not valid.
    Message,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, reason: impl fmt::Display) -> Self {
        Self { kind, reason: reason.to_string() }
    }

    pub(crate) fn timeout(timeout: Duration) -> Self {
        Self::new(FailureKind::Timeout, format_args!("it was silent for {timeout:.0?}"))
    }

    pub(crate) fn closed() -> Self {
        Self::new(FailureKind::Connection, "it closed the connection")
    }

    pub(crate) fn not_http() -> Self {
        Self::new(FailureKind::Message, "its answer is not HTTP")
    }

    /// Wraps the failure so that it passes unchanged through a reader, a writer or ureq.
    pub(crate) fn into_io(self) -> io::Error {
        io::Error::other(self)
    }

    /// Turns the failure into an error, to which the caller adds what it was doing.
    pub fn into_error(self) -> Error {
        let kind = match self.kind {
            FailureKind::Connection | FailureKind::Timeout => ErrorKind::Unreachable,
            FailureKind::UnknownIssuer | FailureKind::Certificate => ErrorKind::Denied,
            FailureKind::Message => ErrorKind::Failed,
        };
        Error::new(&self.reason).with_kind(kind).caused_by(self)
    }

    fn of_tls(cause: &rustls::Error) -> Self {
        use AlertDescription::{
            BadCertificate, CertificateExpired, CertificateRequired, UnknownCA,
        };
        let kind = match cause {
            // Only our own verifier makes this variant.
            rustls::Error::General(reason) => return Self::new(FailureKind::Certificate, reason),
            rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
                FailureKind::UnknownIssuer
            }
            rustls::Error::InvalidCertificate(_)
            | rustls::Error::NoCertificatesPresented
            | rustls::Error::AlertReceived(
                BadCertificate | CertificateExpired | CertificateRequired | UnknownCA,
            ) => FailureKind::Certificate,
            _ => FailureKind::Connection,
        };
        match cause {
            // Custom modules and runbooks know this fault by the code that Python gives it.
            rustls::Error::InvalidCertificate(_) => {
                Self::new(kind, format_args!("{cause} [SSL: CERTIFICATE_VERIFY_FAILED]"))
            }
            _ => Self::new(kind, cause),
        }
    }

    fn of_http(cause: &ureq::Error) -> Self {
        use ureq_proto::Error::{
            ChunkExpectedCrLf, ChunkLenNotANumber, ChunkLenNotAscii, HttpParseFail,
        };
        match cause {
            ureq::Error::Io(cause) => Self::of_io(cause),
            ureq::Error::Protocol(
                HttpParseFail(_) | ChunkLenNotAscii | ChunkLenNotANumber | ChunkExpectedCrLf,
            ) => Self::not_http(),
            ureq::Error::BodyStalled => Self::closed(),
            ureq::Error::Timeout(_) => Self::new(FailureKind::Timeout, cause),
            _ => Self::new(FailureKind::Message, cause),
        }
    }

    fn of_io(cause: &io::Error) -> Self {
        if let Some(inner) = cause.get_ref() {
            if let Some(failure) = inner.downcast_ref::<Self>() {
                return failure.clone();
            }
            if let Some(cause) = inner.downcast_ref() {
                return Self::of_tls(cause);
            }
            if let Some(cause) = inner.downcast_ref() {
                return Self::of_http(cause);
            }
        }
        if cause.kind() == io::ErrorKind::UnexpectedEof {
            return Self::closed();
        }
        let number = cause.raw_os_error().map(|code| format!(" (os error {code})"));
        let text = cause.to_string();
        Self::new(FailureKind::Connection, text.trim_end_matches(&number.unwrap_or_default()))
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::of_io(&cause)
    }
}

impl From<ureq::Error> for Failure {
    fn from(cause: ureq::Error) -> Self {
        Self::of_http(&cause)
    }
}

impl From<tungstenite::Error> for Failure {
    fn from(cause: tungstenite::Error) -> Self {
        use tungstenite::error::ProtocolError::{
            HandshakeIncomplete, HttparseError, ResetWithoutClosingHandshake,
        };
        match cause {
            tungstenite::Error::Io(cause) => cause.into(),
            tungstenite::Error::Protocol(HandshakeIncomplete | ResetWithoutClosingHandshake) => {
                Self::closed()
            }
            tungstenite::Error::Protocol(HttparseError(_)) => Self::not_http(),
            cause => Self::new(FailureKind::Message, cause),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Failure {}
