use salar_data::limits::check_text;
use salar_data::{Args, Map, Result, Str, Value, bail};

use crate::State;
use crate::methods::text::{self, like};
use crate::objects::defined;
use crate::python::{self, Operator, bind, expect_int, expect_str, flag, is_space, to_str};

pub fn convert(value: &Value, args: Args, change: fn(&str) -> String) -> Result<Value> {
    bind(args, [], [])?;
    to_str(value).map(|text| like(&text, change(&text)))
}

pub fn title(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let text = to_str(&value)?;
    let words = text.split_inclusive(|c| is_space(c) || "-({[<".contains(c));
    Ok(words.map(python::capitalize).collect::<String>().into())
}

pub fn center(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [width]) = bind(args, [], ["width"])?;
    text::center(&to_str(&value)?, Args::new().arg(width.unwrap_or(Value::Int(80))))
}

pub fn format(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let values = match (args.positional.is_empty(), args.named.is_empty()) {
        (_, true) => Value::tuple(args.positional),
        (true, false) => Map::from_iter(args.named).into(),
        (false, false) => bail!("give the values by position or by name, not both"),
    };
    python::percent(&to_str(&value)?, &values).map(Value::from)
}

pub fn indent(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [width, first, blank]) = bind(args, [], ["width", "first", "blank"])?;
    let margin = match width.unwrap_or(Value::Int(4)) {
        Value::Str(margin) => margin,
        width => python::repeat(" ", expect_int(&width)?)?.into(),
    };
    let (text, first, blank) = (expect_str(&value)?, flag(first)?, flag(blank)?);
    let mut out = String::with_capacity(text.len() * 2);
    for (index, (line, _)) in python::split_lines(&[text, "\n"].concat()).enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.extend([
            if index == 0 { "" } else { "\n" },
            if is_indented { &margin } else { "" },
            line,
        ]);
        check_text(out.len())?;
    }
    Ok(like(text, out))
}

pub fn replace(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([old, new], [count]) = bind(args, ["old", "new"], ["count"])?;
    let escapes = state.autoescape() && [&value, &old, &new].into_iter().any(python::is_markup);
    let subject =
        if escapes { python::escape(&value)? } else { to_str(&value)?.with_markup(false) };
    let count = python::given(count).unwrap_or(Value::Int(-1));
    text::replace(&subject, Args::new().arg(to_str(&old)?).arg(to_str(&new)?).arg(count))
}

pub fn truncate(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [length, kill_words, end, leeway]) =
        bind(args, [], ["length", "killwords", "end", "leeway"])?;
    let length = length.as_ref().map_or(Ok(255), expect_int)?;
    let leeway = python::given(leeway).as_ref().map_or(Ok(5), expect_int)?;
    let end = end.unwrap_or_else(|| "...".into());
    let Ok(room) = usize::try_from(length.saturating_sub(python::length(&end)? as i128)) else {
        bail!("`length` must leave room for `end`");
    };
    if leeway < 0 {
        bail!("`leeway` cannot be negative");
    }
    if python::length(&value)? as i128 <= length.saturating_add(leeway) {
        return Ok(value);
    }
    let text: &Str = expect_str(defined(&value)?)?;
    let kept: String = text.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(kept.as_str(), |(words, _)| words);
    Operator::Add.apply(&like(text, if flag(kill_words)? { &kept } else { whole_words }), &end)
}

pub fn word_count(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let text = to_str(&value)?;
    Ok(text
        .split(|c: char| c != '_' && !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .count()
        .into())
}
