//! Reads kubeconfig files as kubectl does. It never writes one.

use std::path::{Path, PathBuf};

use salar_data::{Context, Result, Source, Value, bail, base64, error, json, yaml};
use salar_host::Host;

use super::{Connection, Identity, Plugin, User, absent, basic, bearer, read};
use crate::fields::Fields;

/// A kubeconfig that is merged from one or more files. The first file to define a name wins.
pub struct Kubeconfig {
    name: String,
    files: Vec<Entry>,
}

/// A kubeconfig file or a part of one, with the folder that it came from.
struct Entry {
    content: Value,
    /// What its paths are relative to.
    folder: PathBuf,
}

impl Kubeconfig {
    /// Reads the files in `paths`, which are joined by colons. Only one of them need exist.
    pub fn read(host: &Host, paths: &str) -> Result<Self> {
        let expand = |path: &str| match (path.strip_prefix("~/"), host.env("HOME")) {
            (Some(below), Some(home)) => Path::new(&home).join(below),
            _ => path.into(),
        };
        if paths.contains('\n') {
            return Err(
                error!("`kubeconfig` is a path, not the file's text").hint("use `kubeconfig-data`")
            );
        }
        let mut files = Vec::new();
        for path in paths.split(':').filter(|path| !path.is_empty()).map(expand) {
            let Some(text) = host.read_text(&path)? else { continue };
            let content = yaml::load_standard(&Source::sensitive(path.to_string_lossy(), text))?;
            files.push(Entry { content, folder: path.parent().unwrap_or(&path).into() });
        }
        if files.is_empty() {
            return Err(absent(&expand(paths), "kubeconfig"));
        }
        Ok(Self { name: format!("the kubeconfig {paths}"), files })
    }

    /// Reads a kubeconfig that is given in Base64, as text, or as a map.
    pub fn decode(data: &Value) -> Result<Self> {
        let name = "`kubeconfig-data`";
        let parse = |text: &str| yaml::load_standard(&Source::sensitive("kubeconfig-data", text));
        let content = match data.as_str() {
            Some(text) if text.contains(':') => parse(text)?,
            Some(encoded) => {
                let bytes = base64::decode(encoded).context(|| name)?;
                yaml::load_standard(&Source::decode("kubeconfig-data", bytes, true)?)?
            }
            None => data.clone(),
        };
        Ok(Self { name: name.into(), files: vec![Entry { content, folder: PathBuf::new() }] })
    }

    fn entries(&self, section: &str) -> impl Iterator<Item = (Value, &Entry)> {
        let list = format!("{section}s");
        self.files
            .iter()
            .flat_map(move |file| file.content.items(&list).into_iter().map(move |it| (it, file)))
    }

    fn find(&self, section: &str, name: &str) -> Result<Entry> {
        let Some((entry, file)) = self.entries(section).find(|(it, _)| it.text("name") == name)
        else {
            let names: Vec<_> = self.entries(section).map(|(it, _)| it.text("name")).collect();
            return Err(error!("{} has no {section} `{name}`", self.name)
                .suggest(name, names.iter().map(String::as_str)));
        };
        Ok(Entry { content: entry.at(section), folder: file.folder.clone() })
    }

    /// Returns the connection of the named context, or else of the current one.
    pub fn connection(&self, host: &Host, context: Option<String>) -> Result<Connection> {
        let current = || self.files.iter().find_map(|file| file.content.given("current-context"));
        let Some(context) = context.or_else(current) else {
            return Err(error!("{} has no current context", self.name).hint("set `context`"));
        };
        let (name, context) = (context.clone(), self.find("context", &context)?.content);
        let cluster = self.find("cluster", &context.text("cluster"))?;
        let Some(server) = cluster.content.given("server") else {
            bail!("the cluster `{}` of {} has no server", context.text("cluster"), self.name);
        };
        let user = context.given("user").map(|name| {
            self.find("user", &name)?
                .user(host)
                .context(|| format!("the user `{name}` of {}", self.name))
        });
        let extensions = cluster.content.items("extensions");
        let for_plugin =
            extensions.iter().find(|it| it.text("name") == "client.authentication.k8s.io/exec");
        Ok(Connection {
            server,
            context: Some(name),
            plugin_config: for_plugin
                .map(|it| json::dump(&it.at("extension"), &json::Style::default()))
                .transpose()?,
            authority: cluster.pem(host, "certificate-authority")?,
            server_name: cluster.content.given("tls-server-name"),
            insecure: cluster.content.at("insecure-skip-tls-verify").as_bool() == Some(true),
            proxy: cluster.content.given("proxy-url"),
            user: user.transpose()?.unwrap_or_default(),
            ..Connection::default()
        })
    }
}

impl Entry {
    fn pem(&self, host: &Host, field: &str) -> Result<Option<Vec<u8>>> {
        if let Some(data) = self.content.given(&format!("{field}-data")) {
            return base64::decode(&data).context(|| format!("`{field}-data`")).map(Some);
        }
        self.content.given(field).map(|path| read(host, &self.folder.join(path), field)).transpose()
    }

    fn user(&self, host: &Host) -> Result<User> {
        let user = &self.content;
        if let Some(field) =
            ["auth-provider", "as-user-extra"].into_iter().find(|it| user.at(it).is_truthy())
        {
            return Err(error!("`{field}` is not supported").hint("use an `exec` plugin"));
        }
        let token = user.given("token").map(|token| bearer(&token));
        let impersonation = [
            ("as", "impersonate-user"),
            ("as-uid", "impersonate-uid"),
            ("as-groups", "impersonate-group"),
        ]
        .into_iter()
        .flat_map(|(field, header)| {
            user.items(field).into_iter().map(move |it| (header, it.to_string()))
        });
        let plugin = Some(user.at("exec")).filter(Value::is_truthy);
        Ok(User {
            authorization: token
                .or_else(|| Some(basic(&user.given("username")?, &user.text("password")))),
            token_file: user.given("tokenFile").map(|path| self.folder.join(path)),
            identity: Identity::new(
                self.pem(host, "client-certificate")?,
                self.pem(host, "client-key")?,
            )?,
            plugin: plugin.map(|it| Plugin::parse(&it, Some(&self.folder))).transpose()?,
            impersonation: impersonation.filter(|(_, value)| !value.is_empty()).collect(),
        })
    }
}
