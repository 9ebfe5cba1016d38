//! msgpack as it comes out of a sealed box, and what a master and a minion read from it.

use salar_data::pack;
use salar_fleet::master::fuzzing;

pub fn run(input: &[u8]) {
    let Some(load) = pack::decode(input).ok().or_else(|| crate::as_json(input)) else { return };
    if let Ok(once) = pack::encode(&load) {
        let copy = pack::decode(&once).expect("what was written");
        assert_eq!(pack::encode(&copy).expect("it was written before"), once);
        fuzzing::read_load(&copy, &crate::data());
    }
}
