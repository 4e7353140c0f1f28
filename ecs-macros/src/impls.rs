//! The impl of a trait for the type that derives it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Generics, parse_quote};

/// The type's generics, with a further bound on the type itself if it has any.
pub(crate) fn bounded(input: &DeriveInput, bound: TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
        generics.make_where_clause().predicates.push(parse_quote!(#name #arguments: #bound));
    }
    generics
}

/// Implements the safe trait at `path`.
pub(crate) fn implement(
    input: &DeriveInput,
    generics: &Generics,
    path: TokenStream,
    items: TokenStream,
) -> TokenStream {
    let (name, (parameters, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] impl #parameters #path for #name #arguments #bounds { #items })
}
