//! Writes a connection as a kubeconfig, so that another program reaches the same cluster as the same user.

use salar_data::{Map, Result, base64, error, json, list, map};

use super::Connection;

impl Connection {
    /// Returns the text of a kubeconfig with one context, `salar`. It holds the credentials.
    pub fn to_kubeconfig(&self) -> Result<String> {
        let scheme = if self.server.contains("://") { "" } else { "https://" };
        let cluster = map! {
            "server" => format!("{scheme}{}", self.server),
            "certificate-authority-data" => self.authority.as_deref().filter(|_| !self.insecure).map(base64::encode),
            "tls-server-name" => self.server_name.clone(),
            "insecure-skip-tls-verify" => self.insecure,
            "proxy-url" => self.proxy.clone(),
        };
        if let Some(config) = &self.plugin_config {
            let extension = map! { "name" => "client.authentication.k8s.io/exec", "extension" => json::load_str(config)? };
            cluster.insert("extensions", list![extension]);
        }
        let entry = |section, content: Map| list![map! { "name" => "salar", section => content }];
        let whole = map! {
            "apiVersion" => "v1",
            "kind" => "Config",
            "current-context" => "salar",
            "contexts" => entry("context", map! { "cluster" => "salar", "user" => "salar" }),
            "clusters" => entry("cluster", cluster),
            "users" => entry("user", self.exported_user()?),
        };
        json::dump(&whole.into(), &json::Style::default())
    }

    fn exported_user(&self) -> Result<Map> {
        let user = &self.user;
        let headers = |name| {
            user.impersonation
                .iter()
                .filter(move |(header, _)| *header == name)
                .map(|(_, it)| it.clone())
        };
        let exported = map! {
            "tokenFile" => user.token_file.as_ref().and_then(|path| std::path::absolute(path).ok()),
            "client-certificate-data" => user.identity.as_ref().map(|it| base64::encode(&it.certificate)),
            "client-key-data" => user.identity.as_ref().map(|it| base64::encode(&it.key)),
            "exec" => user.plugin.as_ref().map(super::Plugin::to_kubeconfig),
            "as" => headers("impersonate-user").next(),
            "as-uid" => headers("impersonate-uid").next(),
            "as-groups" => headers("impersonate-group").collect::<Vec<_>>(),
        };
        match user.authorization.as_ref().and_then(|header| header.split_once(' ')) {
            None => {}
            Some(("Bearer", token)) => drop(exported.insert("token", token)),
            Some(("Basic", pair)) => {
                let pair = String::from_utf8_lossy(&base64::decode(pair)?).into_owned();
                let (name, password) = pair.split_once(':').unwrap_or_default();
                exported.update(&map! { "username" => name, "password" => password });
            }
            Some(_) => return Err(error!("a kubeconfig cannot hold this `api_key_prefix`")),
        }
        Ok(exported)
    }
}
