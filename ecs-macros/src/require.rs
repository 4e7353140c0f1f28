//! `#[require(..)]` on a component.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{DeriveInput, Expr, Token, Type};

use crate::hygiene;
use crate::options::{self, Core, Mistakes};

/// `B`, or `B = value`.
pub(crate) struct Required {
    ty: Type,
    value: Option<Expr>,
}

impl Parse for Required {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (ty, equals) = (input.parse()?, input.parse::<Option<Token![=]>>()?);
        Ok(Self { ty, value: equals.map(|_| input.parse()).transpose()? })
    }
}

pub(crate) fn parse(input: &DeriveInput, mistakes: &mut Mistakes) -> Vec<Required> {
    let mut all: Vec<Required> = Vec::new();
    let spelling = |required: &Required| required.ty.to_token_stream().to_string();
    for attribute in options::on_type(input, "require", mistakes) {
        let list = attribute.parse_args_with(Punctuated::<Required, Token![,]>::parse_terminated);
        let Some(list) = list.ok().filter(|list| !list.is_empty()) else {
            mistakes
                .on(attribute, "name the components that this one needs: `#[require(Position, Speed = Speed(2.0))]`");
            continue;
        };
        for required in list {
            if input.ident == spelling(&required) || spelling(&required) == "Self" {
                mistakes.on(&required.ty, "a component cannot require itself; leave it out");
            } else if all.iter().any(|earlier| spelling(earlier) == spelling(&required)) {
                mistakes.on(&required.ty, "this component is required twice; keep one");
            } else {
                all.push(required);
            }
        }
    }
    all
}

/// The items for the impl of `Component`, and one for beside it, which finds a cycle even if the type is never used.
pub(crate) fn expand(input: &DeriveInput, all: &[Required], core: &Core) -> (TokenStream, TokenStream) {
    if all.is_empty() {
        return Default::default();
    }
    let (name, standard, private) = (&input.ident, core.standard(), quote!(#core::__private));
    let requirements = all.iter().map(|Required { ty, value }| {
        let default = quote_spanned!(hygiene::at(ty)=> <#ty as #standard::default::Default>::default());
        let value = value.as_ref().map_or(default, ToTokens::to_token_stream);
        quote_spanned!(hygiene::at(ty)=> #private::Requirement::of::<#ty, _>(&|| -> #ty { #value }))
    });
    let traits = all.iter().map(|Required { ty, .. }| {
        quote_spanned!(hygiene::at(ty)=> .with(#private::Requirement::traits::<#ty>(<Self as #core::Component>::TRAITS))
            .with(<#ty as #core::Component>::REQUIREMENTS_MUST_NOT_FORM_A_CYCLE))
    });
    let items = quote! {
        const REQUIREMENTS: &'static [#private::Requirement] = &[#(#requirements),*];
        const REQUIREMENTS_MUST_NOT_FORM_A_CYCLE: #private::Traits = #private::Traits::NONE #(#traits)*;
    };
    let check = quote!(const _: #private::Traits = <#name as #core::Component>::REQUIREMENTS_MUST_NOT_FORM_A_CYCLE;);
    (items, if input.generics.params.is_empty() { check } else { TokenStream::new() })
}
