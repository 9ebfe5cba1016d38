//! The server's refusals, in a line each.

use salar_data::{Error, Prerequisite, Value, error, json};
use salar_net::kind_of_status;

use super::Request;
use super::channel::Answer;
use crate::fields::Fields;

/// The server may quote a whole object. A longer quotation is left out.
const LONGEST_QUOTATION: usize = 120;
const LONGEST_MESSAGE: usize = 2000;

/// The error of a failed request, with a cause that callers can act on.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub error: Error,
}

/// The reasons for a failed request that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No other request would fare better: the server is away or busy, or does not know us.
    Outage,
    Forbidden,
    /// The object, or another that it refers to.
    NoObject,
    NoNamespace,
    NoKind,
    /// The object does not fit its kind.
    Invalid,
    /// Another manager owns a field, and it is kubectl or one of salar's functions.
    HeldByKubectl,
    /// One of salar's functions, such as `scale` or `rollback`, has set a field.
    HeldBySalar,
    /// The object has changed since it was read, or exists already.
    Conflict,
    /// The rest of a list is no longer to be had.
    Expired,
    Other,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { cause: Cause::Other, error }
    }
}

/// Converts a [`Fault`] to its error. `From<Fault> for Error` would keep other crates from inferring the type behind a `?`.
pub trait Plain<T> {
    fn plain(self) -> Result<T, Error>;
}

impl<T> Plain<T> for Result<T, Fault> {
    fn plain(self) -> Result<T, Error> {
        self.map_err(|fault| fault.error)
    }
}

impl Fault {
    /// Classifies a refusal, and shortens and redacts the server's message.
    pub(super) fn of(answer: &Answer, request: &Request) -> Self {
        // The text of a refusal only goes into its error.
        let body = String::from_utf8_lossy(&answer.body);
        let status = json::load_str(&body).unwrap_or_default();
        let said = status
            .given("message")
            .unwrap_or_else(|| body.lines().next().unwrap_or_default().into());
        let said: String = request.redact(&abridged(&said)).chars().take(LONGEST_MESSAGE).collect();
        let code = answer.status;
        let name = status.text("details.name");
        let is_conflict = |cause: &Value| cause.text("reason") == "FieldManagerConflict";
        let conflicts: Vec<_> =
            status.items("details.causes").into_iter().filter(is_conflict).collect();
        let (cause, error) = match code {
            401 => (Cause::Outage, error!("the Kubernetes API does not accept the credentials")),
            403 => (Cause::Forbidden, error!("{}", reason_first(&said))),
            404 if name.is_empty() => {
                (Cause::NoKind, error!("the server has nothing at {}", request.target))
            }
            404 if status.text("details.kind") == "namespaces" => {
                let error = error!("the namespace `{name}` does not exist");
                (Cause::NoNamespace, error.missing(Prerequisite::other("namespace", name)))
            }
            404 => {
                let error = error!("{said}").missing(Prerequisite::other("object", name));
                (Cause::NoObject, error)
            }
            409 if !conflicts.is_empty() => {
                let fields: Vec<_> = conflicts.iter().map(conflict).collect();
                // The server names the API version only of a manager that did not apply.
                let is_salar = |it: &Value| {
                    ["salt", "salar"].contains(&&*owner(it))
                        && it.text("message").contains(" using ")
                };
                (
                    if conflicts.iter().all(is_salar) {
                        Cause::HeldBySalar
                    } else if conflicts
                        .iter()
                        .all(|it| is_salar(it) || crate::takeover::is_kubectl(&owner(it)))
                    {
                        Cause::HeldByKubectl
                    } else {
                        Cause::Other
                    },
                    error!("{}", fields.join(", "))
                        .hint("set `force_conflicts: True` to take it over"),
                )
            }
            409 => (Cause::Conflict, error!("{said}")),
            410 => (Cause::Expired, error!("{said}")),
            415 if request.content_type.contains("strategic") => (
                Cause::Other,
                error!("a custom resource takes no strategic patch")
                    .hint("set `patch_type: merge`"),
            ),
            400 | 422 => {
                let causes = status.items("details.causes");
                let faults: Vec<_> = causes
                    .iter()
                    .filter_map(invalid_field)
                    .map(|it| request.redact(&abridged(&it)))
                    .collect();
                let text = if faults.is_empty() { reason_first(&said) } else { faults.join("; ") };
                (Cause::Invalid, error!("{text:.LONGEST_MESSAGE$}"))
            }
            // An apply with an unknown field or a wrong type is answered so.
            500 if said.starts_with("failed to create typed patch object") => (
                Cause::Invalid,
                error!("{}", said.split_once("): ").map_or(&*said, |(_, fault)| fault)),
            ),
            _ => (Cause::Other, error!("the server answered {code}: {said}")),
        };
        Self { cause, error: error.or_kind(kind_of_status(code)) }
    }
}

fn owner(cause: &Value) -> String {
    let message = cause.text("message");
    message.split('"').nth(1).unwrap_or(&message).into()
}

fn conflict(cause: &Value) -> String {
    format!("`{}` is owned by `{}`", cause.text("field").trim_start_matches('.'), owner(cause))
}

/// Says what is wrong with one field. The server quotes the value before its reason, and the value may
/// be a whole Pod template.
fn invalid_field(cause: &Value) -> Option<String> {
    let (field, message) = (cause.given("field")?, cause.given("message")?);
    let quoted = message.strip_prefix("Invalid value: ").and_then(|rest| {
        let end = ["}: ", "]: "]
            .iter()
            .find_map(|end| {
                rest.rfind(end).filter(|_| {
                    !rest.starts_with('"')
                        && rest.starts_with(|c: char| !c.is_ascii_digit() && c != '-')
                })
            })
            .map(|at| at + 1);
        let end = end
            .or_else(|| rest.starts_with('"').then(|| rest.find("\": ").map(|at| at + 1))?)
            .or_else(|| rest.find(": "))?;
        Some((&rest[..end], &rest[end + 2..]))
    });
    Some(match quoted {
        Some((value, reason)) if value.len() <= LONGEST_QUOTATION => {
            format!("`{field}`: {reason} (it is {value})")
        }
        Some((_, reason)) => format!("`{field}`: {reason}"),
        None => format!("`{field}`: {message}"),
    })
}

/// Puts the reason of a refusal before the words that say who refused what.
fn reason_first(said: &str) -> String {
    if let Some((who, reason)) =
        said.split_once(" denied the request: ").or_else(|| said.split_once(" denied request: "))
    {
        return format!(
            "{reason} (denied by {})",
            who.rsplit(" is forbidden: ").next().unwrap_or(who)
        );
    }
    said.split_once(" is forbidden: ")
        .map_or_else(|| said.into(), |(_, reason)| format!("{reason} (forbidden)"))
}

/// Leaves out long quotations, and the dumps of Go values.
fn abridged(said: &str) -> String {
    let mut short = String::new();
    let mut rest = said;
    while let Some((before, quoted)) = rest.split_once('"') {
        let mut is_escaped = false;
        let is_end = |c| {
            let is_end = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        };
        let end = quoted.find(is_end).unwrap_or(quoted.len());
        short.extend([
            before,
            "\"",
            if end > LONGEST_QUOTATION { "..." } else { &quoted[..end] },
            "\"",
        ]);
        rest = quoted.get(end + 1..).unwrap_or_default();
    }
    short += rest;
    let lines = short
        .lines()
        .map(|line| line.split_once(", got &").map_or(line, |(expected, _)| expected).trim());
    lines.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::abridged;

    #[test]
    fn an_echoed_object_is_left_out_and_the_cause_is_kept() {
        let echo = r#"{\"a\":\"b\\\\\"}"#.repeat(20);
        assert_eq!(
            abridged(&format!(r#"value: "{echo}": unknown field "x""#)),
            r#"value: "...": unknown field "x""#
        );
        assert_eq!(
            abridged("errors:\n  .a: expected string, got &{1}\n  .b: bad"),
            "errors: .a: expected string .b: bad"
        );
    }
}
