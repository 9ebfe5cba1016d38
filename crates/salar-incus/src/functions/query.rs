use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use crate::place::Place;

/// Send any request that the API answers in JSON, wait for the operation that it starts, and return the answer's `metadata`.
///
/// A dry run sends only `GET`.
#[derive(Arguments)]
pub struct Query {
    /// Such as `/1.0/instances?recursion=1`. It is for the project, unless it names one.
    path: Str,
    /// `GET`, `POST`, `PUT`, `PATCH` or `DELETE`.
    #[arg(default = "GET")]
    method: Str,
    /// The body.
    data: Option<Map>,
    #[arg(flatten)]
    place: Place,
}

impl Function for Query {
    fn call(self, cx: &Call) -> Result<Value> {
        let is_below = |rest: &&str| rest.is_empty() || rest.starts_with(['/', '?']);
        let Some(path) = self.path.strip_prefix("/1.0").filter(is_below) else {
            bail!("`path` must start with `/1.0`");
        };
        let method = self.method.to_uppercase();
        let client = self.place.client(cx)?;
        match method.as_str() {
            "GET" if self.data.is_some() => bail!("a GET request has no `data`; set `method`"),
            "GET" => client.get(path),
            "POST" | "PUT" | "PATCH" | "DELETE" => {
                cx.before_change()?;
                client.change(&method, path, self.data)
            }
            _ => bail!("`method` must be GET, POST, PUT, PATCH or DELETE"),
        }
    }
}
