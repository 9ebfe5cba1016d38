pub(crate) mod compiled;
mod live;
mod mask;

use salar_engine::{Module, function};

pub const MODULE: Module = Module::new(
    "pillar",
    "This machine's pillar data.  A listing of it masks what was decrypted, unless `unmask=True`.",
)
.functions(&[
    function::<compiled::Items>("data").pure(),
    function::<live::Get>("fetch").pure(),
    function::<live::FileExists>("file_exists").pure(),
    function::<live::FilterBy>("filter_by").pure(),
    function::<live::Get>("get").pure(),
    function::<live::Item>("item").pure(),
    function::<compiled::Items>("items").pure(),
    function::<live::Keys>("keys").pure(),
    function::<compiled::Ls>("ls").pure(),
    function::<compiled::Obfuscate>("obfuscate").pure(),
    function::<live::Raw>("raw").pure(),
]);
