//! Filters that look at the machine or the network. Each asks a function to do it.

use salar_data::{Args, Result, Value, bail, list};
use salar_jinja::python::{self, bind, expect_str};
use salar_jinja::{Filter, State};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "which" => {
            |state, name, args| bind(args, [], []).and_then(|_| ask(state, "cmd.which", &name))
        }
        "http_query" => |state, url, mut args| {
            if let Some(method) = args.positional.pop() {
                args = args.with("method", method);
            }
            args.positional.insert(0, expect_str(&url)?.into());
            state.host().call("http.query", args)
        },
        "dns_check" => |_, _, _| bail!("it is not supported"),
        "get_uid" => |state, user, args| {
            bind(args, [], [])?;
            Ok(ask(state, "file.user_to_uid", &user)?.as_int().into())
        },
        "file_hashsum" => |state, path, args| {
            let ([], [form, _]) = bind(args, [], ["form", "chunk_size"])?;
            let form = form.unwrap_or_else(|| "sha256".into());
            state.host().call("file.get_hash", Args::new().arg(expect_str(&path)?).arg(form))
        },
        "is_empty" => |state, path, args| {
            Ok(start_of(state, &path, args, 1)?.is_some_and(|start| start.is_empty()).into())
        },
        "is_bin_file" => |state, path, args| {
            Ok(start_of(state, &path, args, 2048)?.is_some_and(|s| is_binary(&s)).into())
        },
        "is_text_file" => |state, path, args| {
            Ok(start_of(state, &path, args, 512)?.is_some_and(|s| !is_binary(&s)).into())
        },
        "list_files" => |state, folder, args| {
            bind(args, [], [])?;
            let found = ask(state, "file.find", &folder)?;
            Ok(if found.is_truthy() { found } else { list![folder].into() })
        },
        _ => return None,
    })
}

fn ask(state: &State, function: &str, argument: &Value) -> Result<Value> {
    state.host().call(function, Args::new().arg(expect_str(argument)?))
}

/// Returns the first bytes of a file, if there is such a file.
fn start_of(state: &State, path: &Value, args: Args, length: usize) -> Result<Option<Vec<u8>>> {
    bind(args, [], [])?;
    if !python::is_true(&ask(state, "file.file_exists", path)?)? {
        return Ok(None);
    }
    Ok(Some(
        match state.host().call("file.seek_read", Args::new().arg(path).arg(length).arg(0))? {
            Value::Bytes(bytes) => bytes.to_vec(),
            text => expect_str(&text)?.as_bytes().to_vec(),
        },
    ))
}

/// Tells whether a file is binary, by Salt's guess: a zero byte, or more than three tenths that are
/// not text.
fn is_binary(start: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    let is_text =
        |byte: &u8| matches!(byte, b' '..=b'~' | 8..=10 | 12 | 13) || (is_utf8 && !byte.is_ascii());
    start.contains(&0) || start.iter().filter(|byte| !is_text(byte)).count() * 10 > start.len() * 3
}
