//! A value on a stream, as an agent and Python's helper get it: its length in four bytes, and then
//! its encoding.

use std::io::{self, ErrorKind, Read};

use salar_data::codec::{self, Encode};
use salar_data::limits::{self, Budget};
use salar_data::{Result, Value};

pub fn encode(value: &Value) -> Result<Vec<u8>> {
    encode_from(value)
}

/// Works like [`encode`], for anything that is written as a value.
pub(crate) fn encode_from(value: &dyn Encode) -> Result<Vec<u8>> {
    // Most values are small, and this spares them the growing.
    let mut frame = Vec::with_capacity(256);
    frame.extend([0; 4]);
    value.write(&mut frame, &mut Budget::default())?;
    let length = u32::try_from(frame.len() - 4).unwrap_or(u32::MAX);
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

/// Reads a value. The outer error is the stream's. The inner one says that what came is no value.
pub fn read(from: &mut dyn Read) -> io::Result<Result<Value>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if let Err(error) = limits::check_text(length) {
        return Ok(Err(error));
    }
    // Memory is taken as the bytes come, not as the length claims.
    let mut body = Vec::new();
    if from.take(length as u64).read_to_end(&mut body)? < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(codec::decode(&body))
}
