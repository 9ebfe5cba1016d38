//! An index of the hosts file, for the many states that find it already right.

use std::collections::HashMap;
use std::sync::Arc;

use salar_engine::Step;

use super::table::Hosts;
use crate::support::{TextFile, file_index, machine};

/// The lines of the hosts file by address, and its addresses by name.
pub struct Index {
    lines: HashMap<Vec<u8>, Vec<Vec<u8>>>,
    addresses: HashMap<Vec<u8>, Vec<Vec<u8>>>,
}

impl Index {
    /// Returns the index, if it is worth having.
    pub fn of(cx: &Step) -> Option<Arc<Self>> {
        let path = machine::configured_path(cx, "hosts.file").ok()?;
        file_index::of(cx, &path, cx.host.stat(&path).ok()?, || {
            let hosts = Hosts::open(cx, cx.host).ok()?;
            let lines = hosts.entries().map(|(address, _, line)| (address.into(), line.into()));
            let pairs = hosts.entries().flat_map(|(address, names, _)| {
                names.map(move |name| (name.into(), address.into()))
            });
            Some(Self { lines: file_index::grouped(lines), addresses: file_index::grouped(pairs) })
        })
    }

    /// Returns the addresses that have a name. One may come twice.
    pub fn addresses(&self, name: &str) -> &[Vec<u8>] {
        self.addresses.get(name.as_bytes()).map_or(&[], Vec::as_slice)
    }

    /// Returns the lines of an address, to be looked at and never saved.
    pub fn excerpt(&self, address: &str) -> Hosts {
        let lines = bstr::join("\n", self.lines.get(address.as_bytes()).into_iter().flatten());
        Hosts { file: TextFile { path: Default::default(), lines: lines.into(), existed: true } }
    }
}
