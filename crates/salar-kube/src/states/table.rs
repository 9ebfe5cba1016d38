//! The list of the module's states.

use salar_engine::{StateEntry, state};

use super::absent::{ManifestAbsent, SetAbsent};
use super::patched::ObjectPatched;
use super::present::ManifestPresent;
use super::typed::{Absent, Present};
use super::{helm, nodes};
use crate::kinds::with_kinds;

macro_rules! states {
    ($($stem:ident $plural:ident: $api_version:literal $kind:ident, $scope:ident, $content:ident;)*) => {
        pub const STATES: &[StateEntry] = &[
            state::<helm::Absent>("helm_release_absent").strict(),
            state::<helm::Present>("helm_release_present").strict(),
            state::<ManifestAbsent>("manifest_absent"),
            state::<ManifestPresent>("manifest_present"),
            state::<nodes::KeyAbsent>("node_annotation_absent"),
            state::<nodes::FolderAbsent>("node_annotation_folder_absent"),
            state::<nodes::KeyPresent>("node_annotation_present"),
            state::<nodes::Cordoned>("node_cordoned"),
            state::<nodes::KeyAbsent>("node_label_absent"),
            state::<nodes::FolderAbsent>("node_label_folder_absent"),
            state::<nodes::KeyPresent>("node_label_present"),
            state::<nodes::Tainted>("node_tainted"),
            state::<nodes::Uncordoned>("node_uncordoned"),
            state::<nodes::Untainted>("node_untainted"),
            state::<ObjectPatched>("object_patched"),
            state::<SetAbsent>("set_absent").strict(),
            $(
                state::<Absent>(concat!(stringify!($stem), "_absent")),
                state::<Present>(concat!(stringify!($stem), "_present")),
            )*
        ];
    };
}

with_kinds!(states);
