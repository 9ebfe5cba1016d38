//! The derive macros. `Arguments` is documented beside its trait in `salar-data`, and `Settings`
//! beside its trait in `salar-config`.

mod arguments;
mod settings;

use syn::{Attribute, DeriveInput, Error, Expr, Lit};

/// Declares the arguments of a state or a function.
#[proc_macro_derive(Arguments, attributes(arg))]
pub fn derive_arguments(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    arguments::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Declares the settings of one subject.
#[proc_macro_derive(Settings, attributes(setting))]
pub fn derive_settings(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    settings::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Returns the text of an item's doc comment.
fn doc(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    };
    let lines: Vec<_> =
        attributes.iter().filter(|a| a.path().is_ident("doc")).filter_map(line).collect();
    lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}
