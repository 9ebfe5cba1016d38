use salar_data::regex::Pattern;
use salar_data::{Arguments, Result, Value, bail};
use salar_engine::{Outcome, Plan, State, Step, Verdict};
use salar_host::{Host, HostMut};

use super::request::{Options, RetryOptions};

/// Send a request, and fail unless the answer is as expected. `http.wait_for_successful_query` tries until it is.
///
/// A dry run sends nothing, because a request may change things.
#[derive(Arguments)]
#[arg(refuse(test_url = "a dry run sends no request"))]
pub struct Query<const WAITS: bool> {
    /// The address.
    name: String,
    /// What the body must hold.
    r#match: Option<String>,
    /// `string`, or `pcre` for a regular expression.
    #[arg(default = "string")]
    match_type: String,
    /// The status, or a list of which it must be one.
    status: Vec<String>,
    /// `string` or `list`, or `pcre` for a regular expression.
    #[arg(default = "string")]
    status_type: String,
    #[arg(flatten)]
    retry: RetryOptions,
    #[arg(flatten)]
    options: Options,
}

fn fits(kind: &str, expected: &str, found: &str, plain: fn(&str, &str) -> bool) -> Result<bool> {
    if kind == "pcre" {
        Pattern::new(expected, Default::default())?.is_found(found)
    } else {
        Ok(plain(found, expected))
    }
}

impl<const WAITS: bool> Query<WAITS> {
    fn attempt(&self, cx: &Step, host: &Host) -> Result<Outcome> {
        let answer = self.options.ask(host, &cx.settings().downloads, &self.name)?;
        let [status, body, error] =
            ["status", "body", "error"].map(|key| answer.get(key).unwrap_or_default());
        if body.is_none() {
            return Ok(Outcome::failure(error.to_string()));
        }
        let statuses = self
            .status
            .iter()
            .map(|expected| fits(&self.status_type, expected, &status.to_str(), |a, b| a == b));
        if !self.status.is_empty() && !statuses.collect::<Result<Vec<_>>>()?.contains(&true) {
            return Ok(Outcome::failure(format!(
                "The status is {status}, not {}",
                self.status.join(" or ")
            )));
        }
        // As in Salt, an error page holds nothing.
        let body = if error.is_none() { body } else { Value::from("") };
        Ok(match &self.r#match {
            Some(expected)
                if !fits(&self.match_type, expected, &body.to_str(), |a, b| a.contains(b))? =>
            {
                Outcome::failure(format!(
                    "The answer, with status {status}, does not match `{expected}`"
                ))
            }
            _ => Outcome::success(format!("The answer, with status {status}, is as expected")),
        })
    }
}

impl<const WAITS: bool> State for Query<WAITS> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        self.lint(cx).map(|()| Plan::change((), Outcome::pending("The request would be sent")))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        self.retry.run(
            WAITS,
            || self.attempt(cx, host),
            |outcome| outcome.result == Verdict::Success,
        )
    }

    fn lint(&self, _: &Step) -> Result<()> {
        if self.r#match.is_none() && self.status.is_empty() {
            bail!("give `match` or `status`");
        }
        if !matches!(
            (&*self.match_type, &*self.status_type),
            ("string" | "pcre", "string" | "list" | "pcre")
        ) {
            bail!("`match_type` is string or pcre, and `status_type` is string, list or pcre");
        }
        Ok(())
    }
}
