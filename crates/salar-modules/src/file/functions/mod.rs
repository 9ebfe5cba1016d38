//! The `file` functions that have no state of the same name.

pub mod change;
pub mod describe;
pub mod find;
pub mod in_place;
pub mod managing;
pub mod names;
pub mod read;
pub mod sources;
pub mod special;
pub mod transfer;

/// Declares functions whose one argument is a path.
macro_rules! of_path {
    ($($(#[$($doc:tt)*])* $name:ident($host:ident, $path:ident: $kind:ty) $body:block)*) => {$(
        $(#[$($doc)*])*
        #[derive(salar_data::Arguments)]
        pub struct $name {
            /// The path.
            path: $kind,
        }

        impl salar_engine::Function for $name {
            fn call(self, cx: &salar_engine::Call) -> salar_data::Result<salar_data::Value> {
                let ($host, $path) = (cx.host, self.path);
                Ok($body.into())
            }
        }
    )*};
}

use of_path;
