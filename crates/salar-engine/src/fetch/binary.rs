//! Telling text from binary content.

/// This many bytes at the start of a file decide whether it is binary.
pub const BINARY_SAMPLE: usize = 512;

/// Guesses as Salt does: content is binary if its start has a NUL byte or is over 30 % unprintable.
pub fn is_binary(bytes: &[u8]) -> bool {
    let sample = bytes.get(..BINARY_SAMPLE).unwrap_or(bytes);
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    let is_odd = |byte: &&u8| match **byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => false,
        0x80.. => !is_utf8,
        _ => true,
    };
    sample.contains(&0) || sample.iter().filter(is_odd).count() * 10 > sample.len() * 3
}
