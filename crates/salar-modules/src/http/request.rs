use std::io::Read;
use std::time::Duration;

use salar_config::DownloadSettings;
use salar_data::{
    Arguments, Context, Map, Result, Value, bail, base64, error, json, limits, map, yaml,
};
use salar_engine::{Call, Function};
use salar_host::Host;
use salar_net::{Request, Retry, Url};

#[derive(Arguments)]
#[arg(refuse(
    cert = "salar sends no client certificate",
    cookies = "send a `Cookie` header",
    persist_session = "send a `Cookie` header",
    data_render = "render the data in the template",
    header_render = "render the headers in the template",
    header_file = "use `header_dict`",
    formdata = "salar sends no multipart forms",
    text_out = "use `file.managed` with a `source`",
    decode_out = "use `file.managed` with a `source`",
    stream = "the body is returned whole",
))]
#[arg(inert(backend = "salar has one client.", hide_fields = "No part of a request is logged."))]
pub(super) struct Options {
    /// The method.
    #[arg(default = "GET")]
    method: String,
    /// Parameters to add to the address.
    #[arg(default, text)]
    params: Map,
    /// The body: text, or a map that is sent as a form.
    data: Option<Value>,
    /// A file that holds the body.
    data_file: Option<String>,
    /// Headers, as a map.
    #[arg(default, text)]
    header_dict: Map,
    /// Headers, as `Name: value` lines.
    header_list: Vec<String>,
    /// The user, for basic authentication.
    username: Option<String>,
    /// That user's password.
    password: Option<String>,
    /// Also return the body as data, under `dict`.
    #[arg(default)]
    decode: bool,
    /// `json`, `yaml` or `plain`. With `auto`, the answer's content type decides.
    #[arg(default = "auto")]
    decode_type: String,
    /// Also return the answer's headers.
    #[arg(default)]
    headers: bool,
    /// Check the server's certificate.
    #[arg(default = true)]
    verify_ssl: bool,
    /// A file of the authorities to trust. By default it is the setting `ca_bundle`, or else the machine's.
    ca_bundle: Option<String>,
    /// An answer with a status of 400 or more has an `error`.
    #[arg(default = true)]
    raise_error: bool,
    /// How long the server may stay silent.
    #[arg(default = 300)]
    timeout: Duration,
}

fn form(fields: &Map) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, values) in fields.entries().iter() {
        values
            .one_or_many()
            .iter()
            .for_each(|value| _ = form.append_pair(&name.to_str(), &value.to_str()));
    }
    form.finish()
}

impl Options {
    fn request(&self, host: &Host, settings: &DownloadSettings, address: &str) -> Result<Request> {
        let mut url = Url::parse(address)?;
        if !self.params.is_empty() {
            url.query = Some(
                url.query.into_iter().chain([form(&self.params)]).collect::<Vec<_>>().join("&"),
            );
        }
        let mut headers: Vec<_> = self
            .header_dict
            .entries()
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        for line in &self.header_list {
            let (name, value) = line
                .split_once(':')
                .ok_or_else(|| error!("a line of `header_list` has no colon"))?;
            headers.push((name.trim().into(), value.trim().into()));
        }
        if let Some(user) = &self.username {
            let login = format!("{user}:{}", self.password.as_deref().unwrap_or_default());
            let credentials = base64::encode(login.as_bytes());
            headers.push(("Authorization".into(), format!("Basic {credentials}")));
        }
        let body = match (&self.data_file, &self.data) {
            (Some(path), _) => {
                Some(host.read(path)?.ok_or_else(|| error!("there is no file {path}"))?)
            }
            (None, Some(Value::Map(fields))) => Some(form(fields).into_bytes()),
            (None, Some(Value::Bytes(bytes))) => Some(bytes.to_vec()),
            (None, text) => text.as_ref().map(|text| text.to_string().into_bytes()),
        };
        if body.is_some()
            && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        {
            headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        }
        let mut request = Request::get(&url)
            .configured(host, settings)
            .method(&self.method)?
            .verify_tls(self.verify_ssl)
            .timeout(self.timeout);
        if let Some(path) = &self.ca_bundle {
            request = request.ca_bundle(path.into());
        }
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(body.into_iter().fold(request, Request::body))
    }

    /// Sends the request and returns Salt's map, always with `status`. A server that cannot be
    /// reached is an `error` in it, with status 0.
    pub(super) fn ask(
        &self,
        host: &Host,
        settings: &DownloadSettings,
        address: &str,
    ) -> Result<Map> {
        let mut response = match self.request(host, settings, address)?.send(host) {
            Ok(response) => response,
            Err(error) => {
                return Ok(map! { "status" => 0, "error" => error.message().to_string() });
            }
        };
        let mut body = Vec::new();
        response
            .by_ref()
            .take(limits::TEXT as u64 + 1)
            .read_to_end(&mut body)
            .context(|| "cannot read the answer")?;
        limits::check_text(body.len())?;
        let body = String::from_utf8(body)
            .map_or_else(|binary| Value::bytes(binary.into_bytes()), Value::from);
        let answer = map! { "body" => &body, "status" => u32::from(response.status) };
        if self.raise_error && response.status >= 400 {
            answer.insert("error", format!("HTTP {}", response.status));
            return Ok(answer);
        }
        if self.headers {
            let headers = response.headers().map(|(name, value)| (titled(name), value));
            answer.insert("headers", headers.collect::<Map>());
        }
        let kind = if self.decode_type == "auto" {
            response.header("content-type").unwrap_or("json")
        } else {
            &self.decode_type
        };
        match ["json", "yaml", "xml"]
            .into_iter()
            .find(|format| kind.contains(format))
            .filter(|_| self.decode)
        {
            Some("json") => answer.insert("dict", json::load_str(&body.to_str())?),
            Some("yaml") => answer.insert("dict", yaml::load_str(&body.to_str())?),
            Some(other) => bail!("salar cannot decode {other}"),
            None => self.decode.then(|| answer.insert("text", body)).flatten(),
        };
        Ok(answer)
    }
}

fn titled(name: &str) -> String {
    name.split_inclusive('-')
        .flat_map(|word| {
            word.char_indices().map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
        })
        .collect()
}

#[derive(Arguments)]
pub(super) struct RetryOptions {
    /// Try again for this long. `wait_for_successful_query` does for 300 seconds by default.
    wait_for: Option<Duration>,
    /// The pause between tries.
    #[arg(default = 0.25)]
    request_interval: Duration,
}

impl RetryOptions {
    /// Returns the result of the first attempt that is `good`, or else that of the last.
    pub(super) fn run<T>(
        &self,
        waits: bool,
        attempt: impl Fn() -> Result<T>,
        good: fn(&T) -> bool,
    ) -> Result<T> {
        let timeout = self.wait_for.unwrap_or(Duration::from_secs(if waits { 300 } else { 0 }));
        let mut retry = Retry::at_interval(timeout, self.request_interval);
        loop {
            let result = attempt()?;
            if good(&result) || !retry.wait() {
                return Ok(result);
            }
        }
    }
}

/// Send a request, and return the `body`, or an `error`. `http.wait_for_successful_query` tries until there is no error.
#[derive(Arguments)]
pub struct QueryFunction<const WAITS: bool> {
    /// The address.
    url: String,
    /// Also return the `status`.
    #[arg(default)]
    status: bool,
    /// Also return the body under `text`.
    #[arg(default)]
    text: bool,
    #[arg(flatten)]
    retry: RetryOptions,
    #[arg(flatten)]
    options: Options,
}

impl<const WAITS: bool> Function for QueryFunction<WAITS> {
    fn call(self, cx: &Call) -> Result<Value> {
        if !["GET", "HEAD", "OPTIONS"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(&self.options.method))
        {
            cx.before_change()?;
        }
        let answer = self.retry.run(
            WAITS,
            || self.options.ask(cx.host, &cx.settings().downloads, &self.url),
            |answer| !answer.contains("error"),
        )?;
        let refused = answer.contains("error") && answer.contains("body");
        if !self.status && !refused {
            answer.remove("status");
        }
        if let Some(body) = answer.get("body").filter(|_| self.text && !refused) {
            answer.insert("text", body);
        }
        Ok(answer.into())
    }
}
