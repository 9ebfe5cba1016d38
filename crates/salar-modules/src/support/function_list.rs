//! A short way to write many small functions.

/// Declares functions. Each is a struct of arguments, and an expression that has the arguments and
/// the call under their names.
macro_rules! functions {
    ($(
        $(#[$($outer:tt)*])*
        $name:ident $(<$flag:ident>)? ($cx:pat) { $($(#[$($inner:tt)*])* $field:ident: $kind:ident $(<$of:ty>)?,)* } => $value:expr;
    )*) => {$(
        #[derive(salar_data::Arguments)]
        $(#[$($outer)*])*
        pub struct $name $(<const $flag: bool>)? { $($(#[$($inner)*])* $field: $kind $(<$of>)?,)* }

        impl $(<const $flag: bool>)? salar_engine::Function for $name $(<$flag>)? {
            fn call(self, $cx: &salar_engine::Call) -> salar_data::Result<salar_data::Value> {
                let Self { $($field),* } = self;
                Ok(salar_data::Value::from($value))
            }
        }
    )*};
}
pub(crate) use functions;
