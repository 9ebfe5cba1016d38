//! The flags that name returners.

use salar_data::{Context, FromValue, Result, cli};
use salar_fleet::returners::Route;

#[derive(clap::Args)]
pub struct Returning {
    /// Also give each return to these returners, separated by commas
    #[arg(long = "return", value_name = "NAMES")]
    returners: Option<String>,
    /// The prefix of other settings for them
    #[arg(long = "return_config", alias = "return-config", value_name = "NAME")]
    return_config: Option<String>,
    /// Options for them, which win over the settings
    #[arg(long = "return_kwargs", alias = "return-kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,
}

impl Returning {
    pub fn route(&self) -> Result<Route> {
        let options = self.return_kwargs.as_deref().map(cli::parse_value).unwrap_or_default();
        Ok(Route {
            ret: Vec::from_iter(self.returners.clone()),
            ret_config: self.return_config.clone(),
            ret_kwargs: FromValue::from_value(options).context(|| "--return_kwargs")?,
        })
    }
}
