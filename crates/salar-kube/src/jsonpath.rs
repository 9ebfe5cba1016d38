//! The JSONPath that `kubectl wait` is given: fields, indexes, `*`, and filters by `==` or `!=`.

use salar_data::{FromValue, Result, Str, Value, error};

/// A parsed JSONPath expression, with the text that the user wrote.
pub struct JsonPath {
    pub text: Str,
    steps: Vec<Step>,
}

/// One step of a [`JsonPath`].
enum Step {
    Field(String),
    Index(isize),
    Every,
    Filter { path: Vec<Step>, value: String, is_equal: bool },
}

impl FromValue for JsonPath {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?;
        let bare = text
            .trim()
            .strip_prefix('{')
            .and_then(|it| it.strip_suffix('}'))
            .unwrap_or(text.trim());
        let steps = parse(bare.trim_start_matches('$'))
            .filter(|steps| !steps.is_empty())
            .ok_or_else(|| {
                error!("cannot read the path `{text}`")
                    .hint("it may hold `.field`, `[0]`, `[*]` and `[?(@.field==\"value\")]`")
            })?;
        Ok(Self { text, steps })
    }
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn parse(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        if let Some(filter) = rest.strip_prefix("[?(@") {
            let (filter, after) = filter.split_once(")]")?;
            let (path, value) = filter.split_once("==").or_else(|| filter.split_once("!="))?;
            let value = unquoted(value.trim()).unwrap_or(value.trim()).into();
            steps.push(Step::Filter {
                path: parse(path.trim())?,
                value,
                is_equal: filter.contains("=="),
            });
            rest = after;
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (inside, after) = bracketed.split_once(']')?;
            steps.push(match unquoted(inside) {
                Some(field) => Step::Field(field.replace("\\.", ".")),
                None if inside == "*" => Step::Every,
                None => Step::Index(inside.parse().ok()?),
            });
            rest = after;
        } else {
            let field = rest.strip_prefix('.').unwrap_or(rest);
            let mut ends = field.match_indices(['.', '[']).map(|(at, _)| at);
            let (field, after) = field
                .split_at(ends.find(|at| !field[..*at].ends_with('\\')).unwrap_or(field.len()));
            steps.push(match field {
                "*" => Step::Every,
                _ if field.is_empty() || field.contains([' ', '{', '}', ']', '=']) => return None,
                _ => Step::Field(field.replace("\\.", ".")),
            });
            rest = after;
        }
    }
    Some(steps)
}

/// Tells whether a value is this text. A boolean may be written as JSON or as Python writes it.
pub fn reads_as(value: &Value, text: &str) -> bool {
    if value.as_bool().is_some() {
        value.to_str().eq_ignore_ascii_case(text)
    } else {
        value.to_str().as_str() == text
    }
}

fn follow(steps: &[Step], root: &Value) -> Vec<Value> {
    let members = |value: &Value| value.as_list().map(|list| list.to_vec()).unwrap_or_default();
    let take = |step: &Step, value: &Value| match step {
        Step::Field(name) => Vec::from_iter(value.get(name)),
        Step::Index(index) => {
            let items = members(value);
            let index = if *index < 0 { items.len() } else { 0 }.checked_add_signed(*index);
            Vec::from_iter(index.and_then(|index| items.get(index).cloned()))
        }
        Step::Every => value
            .as_map()
            .map_or_else(|| members(value), |map| map.entries().values().cloned().collect()),
        Step::Filter { path, value: text, is_equal } => {
            let passes =
                |item: &Value| follow(path, item).iter().any(|it| reads_as(it, text) == *is_equal);
            members(value).into_iter().filter(passes).collect()
        }
    };
    steps.iter().fold(vec![root.clone()], |found, step| {
        found.iter().flat_map(|it| take(step, it)).collect()
    })
}

impl JsonPath {
    /// Returns the values that the path selects in `object`, except nulls.
    pub fn find(&self, object: &Value) -> Vec<Value> {
        follow(&self.steps, object).into_iter().filter(|it| !it.is_none()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_followed_or_refused() {
        let object =
            salar_data::yaml::load_str("{a: {b.c: 1}, l: [{t: x, v: 2}, {t: y, v: 3}]}").unwrap();
        let find = |path: &str| {
            JsonPath::from_value(path.into())
                .ok()
                .map(|it| Value::from(it.find(&object)).to_string())
        };
        for (path, found) in [
            (r"{.a.b\.c}", "[1]"),
            ("$.a['b.c']", "[1]"),
            ("l[-1].v", "[3]"),
            (".l[*].v", "[2, 3]"),
            (r#".l[?(@.t=="x")].v"#, "[2]"),
            (".l[?(@.t != 'x')].v", "[3]"),
            (".l[5].v", "[]"),
        ] {
            assert_eq!(find(path).as_deref(), Some(found), "{path}");
        }
        for path in ["", "..a", ".l[", ".l[1:2]", ".l[?(@.v>2)]", "{.a}={.l}"] {
            assert_eq!(find(path), None, "{path}");
        }
    }
}
