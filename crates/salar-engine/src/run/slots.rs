//! `__slot__:salt:function(arguments).key ~ suffix`: a value that is computed when its state runs.

use salar_data::{Args, Map, Result, Value, bail, error, keypath};

use crate::Call;

const PREFIX: &str = "__slot__:";

/// Tells whether a value holds a slot. A slot may be an argument, a member of its list or map, or a
/// value of a map in its list.
pub fn contains(value: &Value) -> bool {
    let is_slot = |value: &Value| value.as_str().is_some_and(|text| text.starts_with(PREFIX));
    let shallow = |value: &Value| {
        is_slot(value) || value.as_map().is_some_and(|map| map.entries().values().any(is_slot))
    };
    shallow(value) || value.as_list().is_some_and(|list| list.items().iter().any(shallow))
}

/// Returns `value` with each slot replaced by its result.
pub(super) fn fill(value: &Value, cx: &Call) -> Result<Value> {
    let one = |value: &Value| match value.as_str().and_then(|text| text.strip_prefix(PREFIX)) {
        Some(slot) => evaluate(slot, cx),
        None => Ok(value.clone()),
    };
    let shallow = |value: &Value| match value {
        Value::Map(map) => Ok(map
            .entries()
            .iter()
            .map(|(key, value)| Ok((key, one(value)?)))
            .collect::<Result<Map>>()?
            .into()),
        other => one(other),
    };
    match value {
        Value::List(list) => list.items().iter().map(shallow).collect(),
        other => shallow(other),
    }
}

fn evaluate(slot: &str, cx: &Call) -> Result<Value> {
    let parsed = slot
        .strip_prefix("salt:")
        .and_then(|call| call.split_once('('))
        .and_then(|(name, rest)| Some((name, arguments(rest)?)));
    let Some((function, (args, rest))) = parsed else {
        return Err(error!("the slot is not a function call")
            .hint("write `__slot__:salt:module.function(arguments)`"));
    };
    let mut value = cx.call(function.trim(), args)?;
    let (path, suffix) =
        rest.split_once('~').map_or((rest, None), |(path, suffix)| (path, Some(suffix.trim())));
    if let Some((_, path)) = path.split_once('.') {
        value = keypath::get(&value, path.trim(), ".").unwrap_or_default();
    }
    let Some(suffix) = suffix else { return Ok(value) };
    let Some(text) = value.as_str() else {
        bail!("`~` appends to text, and the slot gave {}", value.kind())
    };
    let unquoted =
        ['"', '\''].into_iter().find_map(|quote| suffix.strip_prefix(quote)?.strip_suffix(quote));
    Ok(format!("{text}{}", unquoted.unwrap_or(suffix)).into())
}

/// Parses the arguments up to the closing parenthesis, and returns them with what follows it. Each
/// is text, and as in Salt, a space counts only inside quotes.
fn arguments(text: &str) -> Option<(Args, &str)> {
    let (mut args, mut word, mut key) = (Args::new(), None::<String>, None::<String>);
    let (mut quote, mut depth) = (None, 0_usize);
    let mut chars = text.char_indices();
    while let Some((offset, c)) = chars.next() {
        match (quote, c) {
            (_, '\\') => {
                let (_, escaped) = chars.next()?;
                let kept = quote.is_some_and(|quote| escaped != quote && escaped != '\\');
                word.get_or_insert_default()
                    .extend(kept.then_some('\\').into_iter().chain([escaped]));
            }
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, _) if c.is_whitespace() => {}
            (None, '=') if depth == 0 => key = word.take(),
            (None, ',' | ')') if depth == 0 => {
                match key.take() {
                    Some(key) => args = args.with(&key, word.take().unwrap_or_default()),
                    None => args.positional.extend(word.take().map(Value::from)),
                }
                if c == ')' {
                    return Some((args, &text[offset + 1..]));
                }
            }
            _ => {
                match (quote, c) {
                    (None, '(' | '[' | '{') => depth += 1,
                    (None, ')' | ']' | '}') => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                word.get_or_insert_default().push(c);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::arguments;

    #[test]
    fn reads_quotes_brackets_and_names() {
        let (args, rest) = arguments(r#"a b, 'c, d)', key="x\"y", [1, 2]).k ~ z"#).unwrap();
        assert_eq!(
            format!("{:?} {:?} {rest}", args.positional, args.named),
            r#"['ab', 'c, d)', '[1,2]'] [("key", 'x"y')] .k ~ z"#
        );
        assert!(arguments("open").is_none());
    }
}
