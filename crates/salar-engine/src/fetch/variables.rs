//! Tells a template's own variable from a misspelt argument, by looking for it in the template.

use std::collections::HashSet;

use super::{Download, Fetcher, Origin};

impl Fetcher<'_> {
    /// Tells whether one of these templates, or one that they load by a literal name, uses
    /// `variable`. A template that cannot be read yet is taken to use it.
    pub fn has_variable<S: AsRef<str>>(
        &self,
        sources: impl IntoIterator<Item = S>,
        variable: &str,
    ) -> bool {
        let mut pending = Vec::new();
        for source in sources {
            match self.origin(source.as_ref()) {
                Ok(Origin::Local(path)) if !self.host.exists(&path) => return true,
                Ok(Origin::Web(_)) => return true,
                origin => pending.extend(origin),
            }
        }
        let mut seen = HashSet::new();
        while let Some(origin) = pending.pop() {
            let bytes = self.read(&origin, &Download::default()).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            for code in code_of(&text) {
                if words(code).any(|word| word == variable) {
                    return true;
                }
                let loads = words(code).any(|it| matches!(it, "include" | "import" | "extends"));
                let name = code.split(['"', '\'']).nth(1).filter(|_| loads);
                if let Some(name) = name.filter(|name| seen.insert(name.to_string())) {
                    pending.push(Origin::Roots { saltenv: self.saltenv.into(), path: name.into() });
                }
            }
        }
        false
    }
}

/// Returns what stands between Jinja's tags, or all of a template that is written in another
/// language.
fn code_of(text: &str) -> Vec<&str> {
    let between = |open, close: &'static str| {
        text.split(open).skip(1).map(move |rest| rest.split(close).next().unwrap_or(rest))
    };
    let tags: Vec<_> = between("{{", "}}").chain(between("{%", "%}")).collect();
    if tags.is_empty() && text.contains("def run") { vec![text] } else { tags }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}
