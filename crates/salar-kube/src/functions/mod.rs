mod change;
mod manifests;
mod nodes;
mod pods;
mod read;
mod typed;
mod wait;

use salar_engine::{FunctionEntry, function};
use typed::Typed;

use crate::kinds::with_kinds;

macro_rules! functions {
    ($($stem:ident $plural:ident: $api_version:literal $kind:ident, $scope:ident, $content:ident;)*) => {
        pub const FUNCTIONS: &[FunctionEntry] = &[
            function::<manifests::Apply>("apply"),
            function::<read::ClusterInfo>("cluster_info").reads(),
            function::<nodes::Cordon>("cordon"),
            function::<pods::CopyFrom>("cp_from"),
            function::<pods::CopyTo>("cp_to"),
            function::<manifests::DeleteManifest>("delete_manifest"),
            function::<change::DeleteObject>("delete_object"),
            function::<nodes::Drain>("drain"),
            function::<pods::Exec>("exec").asks(),
            function::<read::GetObject>("get_object").reads(),
            function::<read::InvalidateCaches>("invalidate_caches").reads(),
            function::<read::ListClusters>("list_clusters").reads(),
            function::<read::ListResource>("list_resource").reads(),
            function::<pods::Logs>("logs").reads(),
            function::<nodes::Show>("node").reads(),
            function::<nodes::AddKey>("node_add_annotation"),
            function::<nodes::AddKey>("node_add_label"),
            function::<nodes::Keys>("node_annotations").reads(),
            function::<nodes::Keys>("node_labels").reads(),
            function::<nodes::RemoveKey>("node_remove_annotation"),
            function::<nodes::RemoveKey>("node_remove_label"),
            function::<nodes::Nodes>("nodes").reads(),
            function::<manifests::Normalise>("normalise_manifest_input").reads(),
            function::<change::PatchObject>("patch_object"),
            function::<read::Ping>("ping").reads(),
            function::<change::Restart>("restart"),
            function::<change::Rollback>("rollback"),
            function::<change::Scale>("scale"),
            function::<nodes::Taint>("taint"),
            function::<nodes::Uncordon>("uncordon"),
            function::<nodes::Untaint>("untaint"),
            function::<wait::WaitFor>("wait_for").reads(),
            $(
                function::<Typed<typed::List>>(stringify!($plural)).reads(),
                function::<Typed<typed::Show>>(concat!("show_", stringify!($stem))).reads(),
                function::<Typed<typed::Create>>(concat!("create_", stringify!($stem))),
                function::<Typed<typed::Replace>>(concat!("replace_", stringify!($stem))),
                function::<Typed<typed::Amend>>(concat!("patch_", stringify!($stem))),
                function::<Typed<typed::Delete>>(concat!("delete_", stringify!($stem))),
            )*
        ];
    };
}

with_kinds!(functions);
