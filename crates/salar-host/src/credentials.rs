//! The user names, passwords and tokens that web addresses carry.

use std::ops::Range;

/// A credential helper for git, which finds the login in variables and not in a command line.
pub const GIT_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$SALAR_GIT_USER" "$SALAR_GIT_PASSWORD"; }; f"#;

/// Returns where the text between `://` and `@` is, in each HTTP(S) address of `text`.
fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, _)| {
        let scheme = text[..at].rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
        let authority = text[at + 3..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
        is_web.then_some(at + 3..at + 3 + authority.rfind('@')?)
    })
}

/// Tells whether a text holds an HTTP(S) address with a login.
pub fn are_in(text: &str) -> bool {
    spans(text).next().is_some()
}

/// Hides the logins in the addresses of a text, so that it is fit to show.
pub fn redact(text: &str) -> String {
    let (mut shown, mut from) = (String::new(), 0);
    for span in spans(text) {
        shown.extend([&text[from..span.start], "<redacted>"]);
        from = span.end;
    }
    shown + &text[from..]
}

/// The user and password of an address.
pub struct Login {
    pub user: String,
    pub password: Option<String>,
}

/// Splits an address into the address without its login, and that login.
pub fn split(url: &str) -> (String, Option<Login>) {
    let Some(span) = spans(url).next() else { return (url.into(), None) };
    let mut parts = url[span.clone()].splitn(2, ':').map(unescape);
    let login = Login { user: parts.next().unwrap_or_default(), password: parts.next() };
    ([&url[..span.start], &url[span.end + 1..]].concat(), Some(login))
}

fn unescape(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_login_and_nothing_else() {
        assert_eq!(
            redact("git+https://a:b@c@host/x@v1 HTTP://token@host ssh://git@host http://host/a@b"),
            "git+https://<redacted>@host/x@v1 HTTP://<redacted>@host ssh://git@host http://host/a@b"
        );
        let (url, login) = split("https://me:a%40+=&:b@host:1/x");
        let login = login.unwrap();
        assert_eq!(
            [url, login.user, login.password.unwrap()],
            ["https://host:1/x", "me", "a@+=&:b"]
        );
    }
}
