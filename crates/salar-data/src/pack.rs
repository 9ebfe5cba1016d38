//! msgpack as Salt uses it.

use crate::limits::{self, Budget};
use crate::{Entries, Map, Result, Value, bail, error};
use rmp::{Marker, encode};

/// Salt's extension type for a time, whose content is text.
const TIME: u8 = 78;

/// Encodes a value as Salt's msgpack.
pub fn encode(value: &Value) -> Result<Vec<u8>> {
    let mut out = encode::ByteBuf::new();
    write(value, &mut out, &mut Budget::default())?;
    Ok(out.into_vec())
}

fn write(value: &Value, out: &mut encode::ByteBuf, budget: &mut Budget) -> Result<()> {
    // Writing to memory cannot fail, and the limits keep lengths within 32 bits.
    match value {
        Value::None => _ = encode::write_nil(out),
        Value::Bool(flag) => _ = encode::write_bool(out, *flag),
        Value::Int(number) => match (i64::try_from(*number), u64::try_from(*number)) {
            (Ok(signed), _) => _ = encode::write_sint(out, signed),
            (_, Ok(unsigned)) => _ = encode::write_uint(out, unsigned),
            _ => _ = encode::write_str(out, &number.to_string()),
        },
        Value::Float(number) => _ = encode::write_f64(out, *number),
        Value::Str(text) => _ = encode::write_str(out, text),
        Value::Bytes(bytes) => _ = encode::write_bin(out, bytes),
        Value::List(list) | Value::Tuple(list) => {
            let items = list.items();
            _ = encode::write_array_len(out, items.len() as u32);
            budget.within(items.len(), |budget| {
                items.iter().try_for_each(|item| write(item, out, budget))
            })?;
        }
        Value::Map(map) => {
            let entries = map.entries();
            _ = encode::write_map_len(out, entries.len() as u32);
            budget.within(entries.len(), |budget| {
                entries.iter().try_for_each(|(key, value)| {
                    match key {
                        Value::Tuple(_) => write(&key.to_str().into(), out, budget)?,
                        _ => write(key, out, budget)?,
                    }
                    write(value, out, budget)
                })
            })?;
        }
        Value::Object(object) => write(&object.to_data()?, out, budget)?,
    }
    limits::check_text(out.as_slice().len())
}

/// Decodes Salt's msgpack. What is not UTF-8 is bytes, whichever type it was sent as.
pub fn decode(bytes: &[u8]) -> Result<Value> {
    decode_at_most(bytes, limits::VALUES)
}

/// Decodes a message of at most this many values, from a peer that has not shown who it is.
pub fn decode_at_most(bytes: &[u8], values: usize) -> Result<Value> {
    let mut reader = Reader { bytes, values };
    let value = reader.value(&mut Budget::default())?;
    if !reader.bytes.is_empty() {
        bail!("bytes follow the message");
    }
    Ok(value)
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// How many more may follow.
    values: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..count).ok_or_else(|| error!("the message is cut short"))
    }

    fn unsigned(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn length(&mut self, marker: Marker) -> Result<usize> {
        use Marker::*;
        Ok(match marker {
            FixStr(length) | FixArray(length) | FixMap(length) => length.into(),
            Str8 | Bin8 | Ext8 => self.unsigned(1)?,
            Str16 | Bin16 | Ext16 | Array16 | Map16 => self.unsigned(2)?,
            Str32 | Bin32 | Ext32 | Array32 | Map32 => self.unsigned(4)?,
            FixExt1 => 1,
            FixExt2 => 2,
            FixExt4 => 4,
            FixExt8 => 8,
            FixExt16 => 16,
            _ => 0,
        } as usize)
    }

    fn value(&mut self, budget: &mut Budget) -> Result<Value> {
        use Marker::*;
        self.values = self
            .values
            .checked_sub(1)
            .ok_or_else(|| error!("the message holds too many values"))?;
        let marker = Marker::from_u8(self.unsigned(1)? as u8);
        let length = self.length(marker)?;
        let text =
            |bytes: &[u8]| str::from_utf8(bytes).map_or_else(|_| Value::bytes(bytes), Value::from);
        Ok(match marker {
            Null => Value::None,
            True | False => Value::Bool(marker == True),
            FixPos(number) => u32::from(number).into(),
            FixNeg(number) => i32::from(number).into(),
            U8 => self.unsigned(1)?.into(),
            U16 => self.unsigned(2)?.into(),
            U32 => self.unsigned(4)?.into(),
            U64 => self.unsigned(8)?.into(),
            I8 => i32::from(self.unsigned(1)? as i8).into(),
            I16 => i32::from(self.unsigned(2)? as i16).into(),
            I32 => (self.unsigned(4)? as i32).into(),
            I64 => (self.unsigned(8)? as i64).into(),
            F32 => f64::from(f32::from_bits(self.unsigned(4)? as u32)).into(),
            F64 => f64::from_bits(self.unsigned(8)?).into(),
            FixStr(_) | Str8 | Str16 | Str32 => text(self.take(length)?),
            Bin8 | Bin16 | Bin32 => Value::bytes(self.take(length)?),
            FixArray(_) | Array16 | Array32 => {
                budget.within(length, |budget| (0..length).map(|_| self.value(budget)).collect())?
            }
            FixMap(_) | Map16 | Map32 => {
                let entries: Entries = budget.within(length, |budget| {
                    (0..length).map(|_| Ok((self.key(budget)?, self.value(budget)?))).collect()
                })?;
                Map::from(entries).into()
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                match (self.unsigned(1)? as u8, self.take(length)?) {
                    (TIME, content) => text(content),
                    (_, content) => Value::bytes(content),
                }
            }
            Reserved => bail!("the message is not msgpack"),
        })
    }

    fn key(&mut self, budget: &mut Budget) -> Result<Value> {
        Ok(match self.value(budget)? {
            Value::Bytes(bytes) => {
                str::from_utf8(&bytes).map_or(Value::Bytes(bytes.clone()), Value::from)
            }
            // A tuple. Were a map allowed in it, each level of keys would double the text.
            Value::List(list) if list.items().iter().all(Value::is_hashable) => {
                Value::List(list).to_str().into()
            }
            Value::List(_) | Value::Map(_) => bail!("a key of the message is nested"),
            scalar => scalar,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{list, map};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn values_survive() {
        let numbers = list![-1, -200, -40_000, i64::MIN, 200, 70_000, u64::MAX, 1.5];
        let value = map! { "n" => numbers, 1 => list![(), true, "é".repeat(200)], "b" => Value::bytes([255]) };
        let value = Value::from(value);
        assert_eq!(decode(&encode(&value).unwrap()).unwrap().to_string(), value.to_string());
    }

    #[test]
    fn salts_habits_are_understood() {
        assert_eq!(decode(b"\xa2\xff\x00").unwrap(), Value::bytes([255, 0]));
        assert_eq!(decode(b"\xc7\x03\x4e12T").unwrap(), "12T");
        assert_eq!(encode(&(1_i128 << 64).into()).unwrap(), b"\xb418446744073709551616");
    }

    #[test]
    fn lengths_and_nesting_are_not_believed() {
        let fault = |bytes: &[u8]| decode(bytes).unwrap_err().to_string();
        assert!(fault(b"\xdb\xff\xff\xff\xff").contains("cut short"));
        assert!(fault(b"\xdd\xff\xff\xff\xff").contains("more than"));
        assert!(fault(&[&[0x81; 40][..], b"\xa1\\", &[0; 40]].concat()).contains("nested"));
        assert!(fault(&[0x91; 100_000]).contains("deep"));
        assert!(decode_at_most(b"\x93\x01\x02\x03", 3).unwrap_err().to_string().contains("many"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_decodes_is_stable(bytes in prop::collection::vec(prop_oneof![0..4_u8, 0x80..=255_u8], 0..12)) {
            if let Ok(value) = decode(&bytes) {
                let once = encode(&value).unwrap();
                prop_assert_eq!(encode(&decode(&once).unwrap()).unwrap(), once);
            }
        }
    }
}
