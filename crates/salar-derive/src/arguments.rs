//! The code that `#[derive(Arguments)]` writes.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, LitStr, Result};

use crate::doc;

/// What one argument adds to `describe` and to `read`.
struct Code {
    describe: TokenStream,
    read: TokenStream,
}

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "arguments are a struct"));
    };
    let fields = data.fields.iter().map(field).collect::<Result<Vec<_>>>()?;
    let fieldless = fieldless(&input.attrs)?;
    let describe = fields.iter().chain(&fieldless).map(|code| &code.describe);
    let (screen, read) =
        (fieldless.iter().map(|code| &code.read), fields.iter().map(|code| &code.read));
    let (name, doc) = (&input.ident, doc(&input.attrs));
    let (generics, parameters, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[allow(unused_variables)]
        impl #generics ::salar_data::Arguments for #name #parameters #bounds {
            const DOC: &'static str = #doc;

            fn describe(out: &mut ::std::vec::Vec<::salar_data::Parameter>) {
                #(#describe)*
            }

            fn read(reader: &mut ::salar_data::Reader) -> ::salar_data::Result<Self> {
                #(#screen)*
                ::std::result::Result::Ok(Self { #(#read),* })
            }
        }
    })
}

fn parameter(
    name: &str,
    aliases: &[String],
    doc: &str,
    kind: TokenStream,
    spelling: &TokenStream,
    role: TokenStream,
    is_secret: bool,
) -> TokenStream {
    quote! {
        out.push(::salar_data::Parameter {
            name: #name,
            aliases: &[#(#aliases),*],
            doc: #doc,
            kind: #kind,
            spelling: #spelling,
            role: { use ::salar_data::Role; #role },
            is_secret: #is_secret,
        });
    }
}

/// The struct's own `#[arg(refuse(...))]` and `#[arg(inert(...))]`.
fn fieldless(attributes: &[Attribute]) -> Result<Vec<Code>> {
    let mut codes = Vec::new();
    for attribute in attributes.iter().filter(|a| a.path().is_ident("arg")) {
        attribute.parse_nested_meta(|group| {
            let refused = group.path.is_ident("refuse");
            if !refused && !group.path.is_ident("inert") {
                return Err(group.error("expected `refuse` or `inert`"));
            }
            group.parse_nested_meta(|entry| {
                let name = entry.path.require_ident()?.unraw().to_string();
                let why = entry.value()?.parse::<LitStr>()?.value();
                let (role, read) = if refused {
                    (quote!(Role::Refused), quote!(reader.refuse(#name, #why)?;))
                } else {
                    (quote!(Role::Inert), quote!(reader.discard(#name);))
                };
                let spelling = quote!(::salar_data::yaml::Spelling::Yaml);
                let describe = parameter(&name, &[], &why, quote!(""), &spelling, role, false);
                codes.push(Code { describe, read });
                Ok(())
            })
        })?;
    }
    Ok(codes)
}

#[derive(Default)]
struct Options {
    name: Option<String>,
    aliases: Vec<String>,
    /// The expression, and how the reference prints it.
    default: Option<(TokenStream, String)>,
    needed: bool,
    flatten: bool,
    rest: bool,
    extra: bool,
    secret: bool,
    /// The variant of `Spelling` that overrides the type's own.
    spelling: Option<TokenStream>,
}

fn options(field: &Field) -> Result<Options> {
    let mut options = Options::default();
    for attribute in field.attrs.iter().filter(|a| a.path().is_ident("arg")) {
        attribute.parse_nested_meta(|meta| {
            match meta.path.require_ident()?.to_string().as_str() {
                "name" => options.name = Some(meta.value()?.parse::<LitStr>()?.value()),
                "alias" => options.aliases.push(meta.value()?.parse::<LitStr>()?.value()),
                "default" if meta.input.peek(syn::Token![=]) => {
                    options.default = Some(default(meta.value()?.parse()?))
                }
                "default" => {
                    let is_bool = field.ty.to_token_stream().to_string() == "bool";
                    let shown = if is_bool { "false" } else { "" };
                    options.default =
                        Some((quote!(::std::default::Default::default()), shown.into()));
                }
                "needed" => options.needed = true,
                "flatten" => options.flatten = true,
                "rest" => options.rest = true,
                "extra" => options.extra = true,
                "secret" => options.secret = true,
                "text" => options.spelling = Some(quote!(::salar_data::yaml::Spelling::Text)),
                "numeric" => options.spelling = Some(quote!(::salar_data::yaml::Spelling::Yaml)),
                "numbers_as_text" => {
                    options.spelling = Some(quote!(::salar_data::yaml::Spelling::Numbers))
                }
                _ => return Err(meta.error("unknown option")),
            }
            Ok(())
        })?;
    }
    Ok(options)
}

/// A literal is read as if the user had written it, so it suits any type of field.
fn default(expression: Expr) -> (TokenStream, String) {
    let shown = expression.to_token_stream().to_string();
    match expression {
        Expr::Lit(_) => (quote!(::salar_data::FromValue::from_value((#expression).into())?), shown),
        _ => (quote!(#expression), shown),
    }
}

fn field(field: &Field) -> Result<Code> {
    let ident = field
        .ident
        .as_ref()
        .ok_or_else(|| Error::new_spanned(field, "an argument needs a name"))?;
    let (options, ty, doc) = (options(field)?, &field.ty, doc(&field.attrs));
    if options.flatten {
        return Ok(Code {
            describe: quote!(<#ty as ::salar_data::Arguments>::describe(out);),
            read: quote!(#ident: ::salar_data::Arguments::read(reader)?),
        });
    }
    if doc.is_empty() {
        return Err(Error::new_spanned(
            field,
            "an argument needs a doc comment: the reference is made from it",
        ));
    }
    let (name, aliases) =
        (options.name.unwrap_or_else(|| ident.unraw().to_string()), &options.aliases);
    let from_value = quote!(<#ty as ::salar_data::FromValue>);
    let spelling = options.spelling.clone().unwrap_or_else(|| quote!(#from_value::SPELLING));
    let take = quote!(reader.take_spelt::<#ty>(#name, &[#(#aliases),*], #spelling)?);
    let (role, read) = match &options.default {
        _ if options.rest => (quote!(Role::Rest), quote!(reader.rest(#name)?)),
        _ if options.extra => (quote!(Role::Extra), quote!(reader.extra(#spelling))),
        _ if options.needed => {
            (quote!(Role::Required), quote!({ let taken = #take; reader.needed(#name, taken)? }))
        }
        Some((default, shown)) => (
            quote!(Role::Optional { default: #shown }),
            quote!(match #take { Some(value) => value, None => #default }),
        ),
        None => (
            quote!(if #from_value::absent().is_some() { Role::Optional { default: "" } } else { Role::Required }),
            quote!(::salar_data::Reader::required(#name, #take)?),
        ),
    };
    Ok(Code {
        describe: parameter(
            &name,
            aliases,
            &doc,
            quote!(#from_value::KIND),
            &spelling,
            role,
            options.secret,
        ),
        read: quote!(#ident: #read),
    })
}
