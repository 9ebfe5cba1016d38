mod change;
mod manifests;
mod read;
mod wait;

use salar_engine::{FunctionEntry, function};

pub const FUNCTIONS: &[FunctionEntry] = &[
    function::<manifests::Apply>("apply"),
    function::<manifests::DeleteManifest>("delete_manifest"),
    function::<change::DeleteObject>("delete_object"),
    function::<read::GetObject>("get_object").reads(),
    function::<read::InvalidateCaches>("invalidate_caches").reads(),
    function::<read::ListClusters>("list_clusters").reads(),
    function::<read::ListResource>("list_resource").reads(),
    function::<change::PatchObject>("patch_object"),
    function::<read::Ping>("ping").reads(),
    function::<change::Restart>("restart"),
    function::<change::Scale>("scale"),
    function::<wait::WaitFor>("wait_for").reads(),
];
