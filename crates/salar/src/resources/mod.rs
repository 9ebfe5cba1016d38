//! The resource types that reach other machines. `docs/resources.md` is the manual.

mod agent;
mod custom;
mod instances;
mod kubernetes;
mod listing;
mod ssh;

use salar_fleet::resource::{Dummy, Type};
use salar_incus::Flavour;

/// Every type, `dummy` among them. The last stands for those of the tree.
pub const TYPES: &[&dyn Type] = &[
    &Dummy,
    &instances::Instances(Flavour::Incus),
    &kubernetes::Clusters,
    &instances::Instances(Flavour::Lxd),
    &ssh::Hosts,
    &custom::TreeTypes,
];
