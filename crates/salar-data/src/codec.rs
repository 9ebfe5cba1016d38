//! Values as bytes, with nothing lost: tuples, binary data, keys of any type and wide integers.

use crate::limits::Budget;
use crate::{Entries, Map, Result, Str, Value, bail, error};

const NONE: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const STR: u8 = 5;
const BYTES: u8 = 6;
const LIST: u8 = 7;
const TUPLE: u8 = 8;
const MAP: u8 = 9;
const ORDERED_MAP: u8 = 10;

/// What can be written as a value, so that [`decode`] gives that value.
pub trait Encode {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()>;
}

/// A tuple that is written from where its items are, which is quicker than making a value of them.
pub struct Tuple<'a>(pub &'a [&'a dyn Encode]);

/// Binary data that is written from where it is.
pub struct Bytes<'a>(pub &'a [u8]);

pub fn encode(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    value.write(out, &mut Budget::default())
}

fn sized(tag: u8, length: usize, content: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(&u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes());
    out.extend_from_slice(content);
}

impl Encode for Value {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        write(self, out, budget)
    }
}

impl Encode for Tuple<'_> {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        self.0.write(out, budget)
    }
}

impl Encode for Bytes<'_> {
    fn write(&self, out: &mut Vec<u8>, _: &mut Budget) -> Result<()> {
        sized(BYTES, self.0.len(), self.0, out);
        crate::limits::check_text(out.len())
    }
}

impl Encode for str {
    fn write(&self, out: &mut Vec<u8>, _: &mut Budget) -> Result<()> {
        sized(STR, self.len(), self.as_bytes(), out);
        crate::limits::check_text(out.len())
    }
}

/// A slice is written as a tuple.
impl<T: Encode> Encode for [T] {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        sized(TUPLE, self.len(), &[], out);
        budget.within(self.len(), |budget| self.iter().try_for_each(|it| it.write(out, budget)))
    }
}

impl<T: Encode> Encode for Option<T> {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        self.as_ref().map_or(&Value::None as &dyn Encode, |it| it).write(out, budget)
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        (**self).write(out, budget)
    }
}

macro_rules! written_as_values {
    ($($kind:ty),*) => {$(
        impl Encode for $kind {
            fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
                write(&self.clone().into(), out, budget)
            }
        }
    )*};
}

written_as_values!(bool, u32, u64, usize, f64, Str, Map);

fn write(value: &Value, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
    let mut sized = |tag, length, content: &[u8]| sized(tag, length, content, out);
    match value {
        Value::None => out.push(NONE),
        Value::Bool(flag) => out.push(if *flag { TRUE } else { FALSE }),
        Value::Int(number) => {
            out.push(INT);
            out.extend_from_slice(&number.to_be_bytes());
        }
        Value::Float(number) => out.extend([FLOAT].into_iter().chain(number.to_be_bytes())),
        Value::Str(text) => sized(STR, text.len(), text.as_bytes()),
        Value::Bytes(bytes) => sized(BYTES, bytes.len(), bytes),
        Value::List(list) | Value::Tuple(list) => {
            let items = list.items();
            sized(if matches!(value, Value::List(_)) { LIST } else { TUPLE }, items.len(), &[]);
            budget.within(items.len(), |budget| {
                items.iter().try_for_each(|item| write(item, out, budget))
            })?;
        }
        Value::Map(map) => {
            let entries = map.entries();
            sized(if map.is_ordered() { ORDERED_MAP } else { MAP }, entries.len(), &[]);
            let mut members = entries.iter().flat_map(|(key, value)| [key, value]);
            budget.within(entries.len(), |budget| {
                members.try_for_each(|member| write(member, out, budget))
            })?;
        }
        Value::Object(object) => write(&object.to_data()?, out, budget)?,
    }
    crate::limits::check_text(out.len())
}

pub fn decode(mut bytes: &[u8]) -> Result<Value> {
    let value = read(&mut bytes, &mut Budget::default())?;
    if !bytes.is_empty() {
        bail!("bytes follow the value");
    }
    Ok(value)
}

/// Returns each key of an encoded map with the bytes of its value, which are not decoded.
pub fn split_map(mut bytes: &[u8]) -> Result<Vec<(Value, &[u8])>> {
    let (MAP | ORDERED_MAP, length) = head(&mut bytes)? else { bail!("the value is no map") };
    let mut budget = Budget::default();
    (0..length).map(|_| Ok((read(&mut bytes, &mut budget)?, pass_over(&mut bytes)?))).collect()
}

/// Encodes a map whose values are encoded already.
pub fn join_map(entries: &[(Value, &[u8])]) -> Result<Vec<u8>> {
    // Most keys are short.
    let mut out = Vec::with_capacity(entries.iter().map(|(_, value)| value.len() + 64).sum());
    sized(MAP, entries.len(), &[], &mut out);
    for (key, value) in entries {
        encode(key, &mut out)?;
        out.extend_from_slice(value);
    }
    Ok(out)
}

/// Takes the bytes of one value.
fn pass_over<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let (start, mut values) = (*bytes, 1_usize);
    while values > 0 {
        let (size, members) = match head(bytes)? {
            (NONE | FALSE | TRUE, _) => (0, 0),
            (INT, _) => (size_of::<i128>(), 0),
            (FLOAT, _) => (size_of::<f64>(), 0),
            (STR | BYTES, length) => (length, 0),
            (LIST | TUPLE, length) => (0, length),
            (MAP | ORDERED_MAP, length) => (0, 2 * length),
            (other, _) => bail!("{other} is not the tag of a value"),
        };
        take(bytes, size)?;
        values = (values - 1).saturating_add(members);
    }
    Ok(&start[..start.len() - bytes.len()])
}

/// Takes the tag of a value, and its length if it has one.
fn head(bytes: &mut &[u8]) -> Result<(u8, usize)> {
    let [tag] = fixed(bytes)?;
    Ok((tag, if tag >= STR { u32::from_be_bytes(fixed(bytes)?) as usize } else { 0 }))
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    bytes.split_off(..count).ok_or_else(|| error!("a value is cut short"))
}

fn fixed<const COUNT: usize>(bytes: &mut &[u8]) -> Result<[u8; COUNT]> {
    let mut array = [0; COUNT];
    array.copy_from_slice(take(bytes, COUNT)?);
    Ok(array)
}

fn read(bytes: &mut &[u8], budget: &mut Budget) -> Result<Value> {
    let (tag, length) = head(bytes)?;
    Ok(match tag {
        NONE => Value::None,
        FALSE | TRUE => Value::Bool(tag == TRUE),
        INT => Value::Int(i128::from_be_bytes(fixed(bytes)?)),
        FLOAT => Value::Float(f64::from_be_bytes(fixed(bytes)?)),
        STR => {
            str::from_utf8(take(bytes, length)?).map_err(|_| error!("text is not UTF-8"))?.into()
        }
        BYTES => Value::bytes(take(bytes, length)?),
        LIST | TUPLE => {
            let items = budget
                .within(length, |budget| (0..length).map(|_| read(bytes, budget)).collect())?;
            if tag == LIST { Value::List(items) } else { Value::Tuple(items) }
        }
        MAP | ORDERED_MAP => {
            let entries: Entries = budget.within(length, |budget| {
                (0..length).map(|_| Ok((read(bytes, budget)?, read(bytes, budget)?))).collect()
            })?;
            if tag == MAP { Map::from(entries) } else { Map::ordered(entries) }.into()
        }
        other => bail!("{other} is not the tag of a value"),
    })
}

#[cfg(test)]
mod tests {
    use crate::{list, map};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn encoded(value: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode(value, &mut bytes).unwrap();
        bytes
    }

    #[test]
    fn every_kind_of_value_survives() {
        let value = Value::from(
            map! { 1 => list![(), true, 1.5, i128::MIN], "é" => Value::tuple([Value::bytes([0, 255])]) },
        );
        let bytes = encoded(&value);
        assert_eq!(decode(&bytes).unwrap().to_string(), value.to_string());
        let entries = split_map(&bytes).unwrap();
        assert_eq!(decode(entries[1].1).unwrap(), value.get("é").unwrap());
        assert_eq!(join_map(&entries).unwrap(), bytes);
        assert!(split_map(&bytes[..bytes.len() - 1]).is_err());
    }

    #[test]
    fn a_tuple_in_place_is_written_as_its_value_is() {
        let (mut bytes, inner) = (Vec::new(), Tuple(&[&Some(7_u32), &None::<Str>]));
        let tuple = Tuple(&[&"é", &Bytes(&[255]), &inner, &true]);
        tuple.write(&mut bytes, &mut Budget::default()).unwrap();
        let inner = Value::tuple([7.into(), Value::None]);
        assert_eq!(
            bytes,
            encoded(&Value::tuple(["é".into(), Value::bytes([255]), inner, true.into()]))
        );
    }

    #[test]
    fn lengths_and_nesting_are_not_believed() {
        assert!(
            decode(&[STR, 255, 255, 255, 255])
                .unwrap_err()
                .message()
                .to_string()
                .contains("cut short")
        );
        assert!(
            decode(&[LIST, 255, 255, 255, 255])
                .unwrap_err()
                .message()
                .to_string()
                .contains("more than")
        );
        assert!(
            decode(&[LIST, 0, 0, 0, 1].repeat(100_000))
                .unwrap_err()
                .message()
                .to_string()
                .contains("deep")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_decodes_is_stable(bytes in prop::collection::vec(prop_oneof![Just(0_u8), 0..12_u8], 0..24)) {
            if let Ok(value) = decode(&bytes) {
                prop_assert_eq!(pass_over(&mut &bytes[..]).unwrap(), &bytes[..]);
                prop_assert_eq!(encoded(&decode(&encoded(&value)).unwrap()), encoded(&value));
            }
        }
    }
}
