use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

use super::catalogue::{self, Locale};
use super::default;
use crate::support::verdict;

/// List the compiled locales.
#[derive(Arguments)]
pub struct ListAvail;

impl Function for ListAvail {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(catalogue::list(cx.host)?.into())
    }
}

/// Tell whether a locale is compiled.
#[derive(Arguments)]
pub struct Avail {
    /// The locale.
    locale: Locale,
}

impl Function for Avail {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.locale.is_compiled(cx.host)?.into())
    }
}

/// Compile a locale. Returns whether that worked.
#[derive(Arguments)]
#[arg(refuse(verbose = "the cause of a failure is in the log"))]
pub struct GenLocale {
    /// The locale, such as `en_US.UTF-8`.
    locale: Locale,
}

impl Function for GenLocale {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(
            self.locale
                .recipe(cx.host)
                .and_then(|recipe| self.locale.compile(&cx.host_mut()?, recipe)),
        )
    }
}

/// Return the default locale, or empty text.
#[derive(Arguments)]
pub struct GetLocale;

impl Function for GetLocale {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(default::get(cx.host)?.into())
    }
}

/// Set the default locale. Returns true.
#[derive(Arguments)]
pub struct SetLocale {
    /// The locale.
    locale: Locale,
}

impl Function for SetLocale {
    fn call(self, cx: &Call) -> Result<Value> {
        default::set(&cx.host_mut()?, &self.locale).map(|()| true.into())
    }
}
