//! The field types that an `unsafe impl` rests on.
//!
//! The same tokens can mean two types in two places, as a macro or `Self` does. So each type is written once, as an
//! associated type of a private trait, and the impl names only that.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{DeriveInput, Field, Generics, Type};

use crate::lifetimes::to_static;
use crate::options::Core;
use crate::{hygiene, probes};

pub(crate) struct FieldTypes {
    /// The trait, its impl, and a constant that checks the types that depend on no generic parameter.
    pub(crate) items: TokenStream,
    /// Statements that check the other types, for a function of the impl.
    pub(crate) generic_checks: TokenStream,
    pub(crate) types: Vec<TokenStream>,
}

impl FieldTypes {
    /// `owner` is the struct as the impl spells it. The checks only turn several errors into one: a type that fails in
    /// the constant is gated, and so is reported nowhere else.
    pub(crate) fn new(
        input: &DeriveInput,
        fields: &[&Field],
        owner: &TokenStream,
        core: &Core,
        checks_for: impl Fn(&Type) -> Vec<TokenStream>,
    ) -> Self {
        let (mut concrete, mut generic) = (Vec::new(), Vec::new());
        let mut define = |ty: &Type| {
            if needs_impl_scope(ty.to_token_stream(), &input.generics) {
                generic.extend(checks_for(ty));
                quote!(#ty)
            } else {
                concrete.extend(checks_for(ty));
                quote!(#core::__private::Gated<__CHECKED, #ty>)
            }
        };
        let definitions: Vec<_> = fields.iter().map(|field| define(&field.ty)).collect();
        let [checks, generic_checks] =
            [concrete, generic].map(|checks| to_static(probes::statements(core, &checks), &input.generics));

        let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("Field{index}")).collect();
        let types = fields.iter().zip(&names).map(|(field, name)| {
            let span = hygiene::at(&field.ty);
            let name = Ident::new(&name.to_string(), span);
            quote_spanned!(span=> <#owner as __Fields>::#name)
        });
        let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
        let items = quote! {
            const __CHECKED: #core::__private::core::primitive::bool = { #checks true };

            trait __Fields {
                #(type #names;)*
            }

            impl #parameters __Fields for #name #arguments #bounds {
                #(type #names = #definitions;)*
            }
        };
        Self { items, generic_checks, types: types.collect() }
    }
}

/// Whether the tokens name `Self` or a type or const parameter, or have a macro that could name such a parameter.
fn needs_impl_scope(tokens: TokenStream, generics: &Generics) -> bool {
    let parameters = || {
        let constants = generics.const_params().map(|parameter| &parameter.ident);
        generics.type_params().map(|parameter| &parameter.ident).chain(constants)
    };
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "Self" || parameters().any(|name| *name == word),
        TokenTree::Punct(mark) => mark.as_char() == '!' && parameters().next().is_some(),
        TokenTree::Group(group) => needs_impl_scope(group.stream(), generics),
        TokenTree::Literal(_) => false,
    })
}
