//! `http_json`: pillar that a web server gives.

use std::time::Duration;

use salar_data::{Arguments, Map, Result, Str, Value, bail, base64, error, keypath, map};
use salar_engine::Scope;
use salar_net::{Request, Url, percent_encoded};

use crate::web::json_of;

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Arguments)]
pub(super) struct Source {
    /// `%s` stands for the minion's id.
    url: String,
    /// Let `<NAME>` stand for that grain.
    #[arg(default)]
    with_grains: bool,
    /// Headers to send.
    header_dict: Option<Map>,
    /// A name and a password.
    #[arg(default, secret)]
    auth: Vec<Str>,
    /// In place of `auth`, the name.
    username: Option<Str>,
    /// And the password.
    #[arg(secret)]
    password: Option<Str>,
    /// Put the answer under this key.
    namespace: Option<Str>,
}

/// Returns what a minion says of itself as text that stays one part of an address.
fn quoted(text: &str) -> Result<String> {
    if text.chars().all(|c| c == '.') {
        bail!("`{text}` cannot be a part of an address");
    }
    Ok(percent_encoded(text))
}

impl Source {
    fn address(&self, scope: &Scope) -> Result<Url> {
        let mut url = self.url.replace("%s", &quoted(&scope.id())?);
        while self.with_grains
            && let Some((before, rest)) = url.split_once('<')
            && let Some((name, after)) = rest.split_once('>')
        {
            let grain = keypath::get(&scope.grains()?.into(), name, ":").filter(Value::is_truthy);
            let grain = grain.ok_or_else(|| error!("the minion has no grain `{name}`"))?;
            url = format!("{before}{}{after}", quoted(&grain.to_str())?);
        }
        Url::parse(&url)
    }

    pub(super) fn read(&self, scope: &Scope) -> Result<Value> {
        let mut request = Request::get(&self.address(scope)?).timeout(TIMEOUT);
        for (name, value) in self.header_dict.clone().unwrap_or_default().entries().iter() {
            request = request.header(&name.to_str(), &value.to_str());
        }
        let login = self.username.as_ref().zip(self.password.as_ref());
        if let Some((name, password)) = login.or(self.auth.first().zip(self.auth.get(1))) {
            let encoded = base64::encode(format!("{name}:{password}").as_bytes());
            request = request.header("Authorization", &format!("Basic {encoded}"));
        }
        let request = request.configured(scope.host(), &scope.settings().downloads);
        let data = json_of(request.send(scope.host())?.successful()?)?;
        Ok(self.namespace.iter().fold(data, |data, key| map! { key => data }.into()))
    }
}
