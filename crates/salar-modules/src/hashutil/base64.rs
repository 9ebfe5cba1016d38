use std::path::PathBuf;

use salar_data::{Arguments, Result, Str, Value, base64, error};
use salar_engine::{Call, Function};

use super::Bytes;

/// Encode as Base64, on one line.
#[derive(Arguments)]
pub struct Encode {
    /// The text or binary data.
    instr: Bytes,
}

impl Function for Encode {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(base64::encode(&self.instr.0).into())
    }
}

/// Encode as Base64, in lines of 76 characters.
#[derive(Arguments)]
pub struct EncodeLines {
    /// The text or binary data.
    instr: Bytes,
}

impl Function for EncodeLines {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(base64::encode_lines(&self.instr.0).into())
    }
}

/// Return a file as Base64, in lines of 76 characters.
#[derive(Arguments)]
pub struct EncodeFile {
    /// The file.
    fname: PathBuf,
}

impl Function for EncodeFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let bytes = cx.host.read(&self.fname)?;
        let bytes = bytes.ok_or_else(|| error!("there is no file {}", self.fname.display()))?;
        Ok(base64::encode_lines(&bytes).into())
    }
}

/// Decode Base64, to text if it is UTF-8 and otherwise to binary data.
#[derive(Arguments)]
pub struct Decode {
    /// The Base64.
    instr: Str,
}

impl Function for Decode {
    fn call(self, _: &Call) -> Result<Value> {
        let text = String::from_utf8(base64::decode(&self.instr)?);
        Ok(text.map_or_else(|binary| Value::bytes(binary.into_bytes()), Value::from))
    }
}

/// Decode Base64 into a file.
#[derive(Arguments)]
pub struct DecodeFile {
    /// The Base64.
    instr: Str,
    /// The file to write.
    outfile: PathBuf,
}

impl Function for DecodeFile {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.write(&self.outfile, base64::decode(&self.instr)?)?;
        Ok(true.into())
    }
}
