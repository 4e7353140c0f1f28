//! The function that holds the body of a system.
//!
//! Clippy should judge the body as that of any function, but not the signature: its advice there, such as to take a
//! `Res` by reference, does not hold for a system. So the function is a method in the impl of a trait.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Pat, PatType, parse_quote};

use super::{Input, Model, Source};
use crate::hygiene;

/// The attributes that are about the item that callers see. Lint levels reach the body from there. All others, such as
/// `#[cold]` or a profiler's, are about the body.
const OUTER_ATTRIBUTES: [&str; 10] =
    ["doc", "cfg", "cfg_attr", "allow", "expect", "warn", "deny", "forbid", "deprecated", "must_use"];

/// Clippy objects to a function with more parameters, even in generated code.
pub(super) const MAX_PARAMETERS: usize = 7;

pub(super) fn is_outer(attribute: &Attribute) -> bool {
    OUTER_ATTRIBUTES.iter().any(|name| attribute.path().is_ident(name))
}

pub(super) fn expand(model: &Model) -> TokenStream {
    let (core, function, signature) = (&model.options.core, &model.function, &model.function.sig);
    let mut attributes: Vec<_> = function.attrs.iter().filter(|attribute| !is_outer(attribute)).cloned().collect();
    let mut block = function.block.clone();
    if model.options.for_each.is_some() {
        // The tuned loop needs the body inlined. Only an explicit `#[inline(never)]` overrules that.
        attributes.retain(|attribute| !attribute.meta.require_path_only().is_ok_and(|path| path.is_ident("inline")));
        if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
            attributes.push(parse_quote!(#[inline(always)]));
            // Clippy's `inline_always` skips a function that begins with an item.
            block.stmts.insert(0, parse_quote! { const _: () = (); });
        }
    }
    let input_attributes = model.inputs.iter().map(|input| &input.declared.attrs).map(|all| quote!(#(#all)*));
    let input_attributes = fit(input_attributes.collect(), TokenStream::from_iter);
    let (patterns, types) = model.inputs.iter().map(pattern_and_type).unzip();
    let (patterns, types) = (fit(patterns, tuple), fit(types, tuple));

    let (asyncness, safety, output) = (&signature.asyncness, &signature.safety, &signature.output);
    let (generics, bounds) = (&signature.generics, &signature.generics.where_clause);
    // With the user's own `fn`, clippy does not take the body for generated code.
    let (keyword, name) = (&signature.fn_token, name(model));
    quote! {
        trait __Body {
            #asyncness #safety fn #name #generics(#(_: #core::__private::Same<#types>),*) #output #bounds;
        }

        enum __System {}

        impl __Body for __System {
            #(#attributes)*
            #asyncness #safety #keyword #name #generics(#(#input_attributes #patterns: #types),*) #output #bounds
            #block
        }
    }
}

/// Calls the body with a value for each input.
pub(super) fn call(model: &Model, generic_arguments: &TokenStream, values: Vec<TokenStream>) -> TokenStream {
    let (name, values) = (name(model), fit(values, tuple));
    quote!(<__System as __Body>::#name::<#generic_arguments>(#(#values),*))
}

/// The system's own name, for an attribute such as `#[tracing::instrument]` shows it.
fn name(model: &Model) -> TokenStream {
    hygiene::generated(&model.function.sig.ident)
}

pub(super) fn pattern_and_type(input: &Input) -> (TokenStream, TokenStream) {
    let PatType { pat, ty, .. } = &input.declared;
    match &**pat {
        Pat::Ident(syn::PatIdent { ident, .. }) if input.source == Source::LentArgument => {
            (quote!(#ident), quote!(&#ty))
        }
        _ => (quote!(#pat), quote!(#ty)),
    }
}

/// Joins the last parts into one, if there are too many for a function.
fn fit(mut parts: Vec<TokenStream>, join: impl FnOnce(Vec<TokenStream>) -> TokenStream) -> Vec<TokenStream> {
    if parts.len() > MAX_PARAMETERS {
        let rest = parts.split_off(MAX_PARAMETERS - 1);
        parts.push(join(rest));
    }
    parts
}

fn tuple(parts: Vec<TokenStream>) -> TokenStream {
    quote!((#(#parts,)*))
}
