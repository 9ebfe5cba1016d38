//! The code that `#[derive(Settings)]` writes.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Expr, Field, LitStr, Result};

use crate::doc;

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "settings are a struct"));
    };
    let (mut declarations, mut keys, mut reads) = (Vec::new(), Vec::new(), Vec::new());
    for (index, field) in data.fields.iter().enumerate() {
        let Some(ident) = &field.ident else {
            return Err(Error::new_spanned(field, "a setting needs a name"));
        };
        let name = ident.unraw().to_string();
        declarations.push(declaration(field, &name)?);
        let key = format_ident!("{}", name.to_uppercase());
        let key_doc = format!("The key with which [`Overrides`](crate::Overrides) sets `{name}`.");
        keys.push(quote! {
            #[doc = #key_doc]
            pub const #key: crate::Key = crate::Key(<Self as crate::Settings>::DECLARATIONS[#index].name);
        });
        reads.push(quote!(#ident: reader.read(&Self::DECLARATIONS[#index])?));
    }
    let (name, doc) = (&input.ident, doc(&input.attrs));
    Ok(quote! {
        impl #name {
            #(#keys)*
        }

        impl crate::Settings for #name {
            const DOC: &'static str = #doc;
            const DECLARATIONS: &'static [crate::Declaration] = &[#(#declarations),*];

            fn read(reader: &crate::Reader) -> ::salar_data::Result<Self> {
                ::std::result::Result::Ok(Self { #(#reads),* })
            }
        }
    })
}

/// Turns each option of `#[setting(...)]` into the field of `Declaration` that has its name.
fn declaration(field: &Field, field_name: &str) -> Result<TokenStream> {
    let (ty, doc) = (&field.ty, doc(&field.attrs));
    if doc.is_empty() {
        let message = "a setting needs a doc comment: the reference is made from it";
        return Err(Error::new_spanned(field, message));
    }
    let mut name = field_name.to_owned();
    let mut options = Vec::new();
    for attribute in field.attrs.iter().filter(|it| it.path().is_ident("setting")) {
        attribute.parse_nested_meta(|meta| {
            let option = meta.path.require_ident()?.clone();
            match option.to_string().as_str() {
                "name" => name = meta.value()?.parse::<LitStr>()?.value(),
                "default" | "master_default" => {
                    let value: Expr = meta.value()?.parse()?;
                    options.push(quote!(#option: Some(|| ::salar_data::Value::from(#value))));
                }
                "imposed" | "family" => {
                    let value: Expr = meta.value()?.parse()?;
                    options.push(quote!(#option: Some(#value)));
                }
                _ => options.push(quote!(#option: true)),
            }
            Ok(())
        })?;
    }
    Ok(quote!(crate::Declaration {
        name: #name,
        doc: #doc,
        kind: <#ty as ::salar_data::FromValue>::KIND,
        #(#options,)*
        ..crate::Declaration::PLAIN
    }))
}
