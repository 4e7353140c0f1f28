//! Keeps generated code and the user's code from affecting each other, through names or through lints.
//!
//! Generated code has no `#[allow]` of its own, which a `#![forbid]` would refuse. It relies on spans instead, for
//! most lints skip the tokens of a macro, and avoids the forms that the others object to.

use std::collections::BTreeSet;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Field, Fields, Index, Member};

/// A span for generated tokens whose errors should point at the user's `tokens`.
pub(crate) fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// Marks a name of the user's as generated, so that repeating it is no use of a deprecated item.
fn mark_generated(name: &mut Ident) {
    // The name moves to this crate's edition, in which `gen` is a keyword.
    if name == "gen" {
        *name = Ident::new_raw("gen", name.span());
    }
    name.set_span(at(name));
}

/// Marks the names that the type declares as generated. The types of its fields keep their spans, so that the compiler
/// reports an error in one of them once.
pub(crate) fn mark_declared_names(input: &mut DeriveInput) {
    mark_generated(&mut input.ident);
    (input.generics.lt_token, input.generics.gt_token) = (None, None);
    input.generics.lifetimes_mut().for_each(|parameter| parameter.lifetime.set_span(at(&parameter.lifetime)));
    let fields: Vec<&mut Field> = match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Union(data) => data.fields.named.iter_mut().collect(),
        Data::Enum(data) => {
            data.variants.iter_mut().for_each(|variant| mark_generated(&mut variant.ident));
            data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect()
        }
    };
    fields.into_iter().filter_map(|field| field.ident.as_mut()).for_each(mark_generated);
}

/// The name or index of each field. `Fields::members` would give an index the span of the user's type.
pub(crate) fn members(fields: &Fields) -> Vec<Member> {
    let member = |(index, field): (usize, &Field)| field.ident.clone().map_or(Index::from(index).into(), Member::Named);
    fields.iter().enumerate().map(member).collect()
}

/// The tokens, as if the macro had written them.
pub(crate) fn generated(tokens: impl ToTokens) -> TokenStream {
    let mark = |mut token: TokenTree| {
        let span = at(&token);
        match &mut token {
            // The span of `$crate` is what says which crate it means.
            TokenTree::Ident(name) if name == "$crate" => return token,
            TokenTree::Ident(name) => mark_generated(name),
            TokenTree::Group(group) => *group = Group::new(group.delimiter(), generated(group.stream())),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
        token.set_span(span);
        token
    };
    tokens.into_token_stream().into_iter().map(mark).collect()
}

/// An `#[allow]` for each lint that the user's attributes allow or expect, for code that repeats the user's tokens.
pub(crate) fn allowed_lints<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> TokenStream {
    let lists = attributes.into_iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let lists = lists.filter(|list| list.path.is_ident("allow") || list.path.is_ident("expect"));
    let lints = lists.map(|list| generated(&list.tokens));
    quote!(#(#[allow(#lints)])*)
}

/// A function for each variable that `expansion` has added to `input`. They hide any constant or unit struct of the
/// same name, which would turn the variable into a pattern.
pub(crate) fn reserve_variables(expansion: &TokenStream, input: TokenStream) -> TokenStream {
    let (used, given) = (variables(expansion.clone()), variables(input));
    let names = used.difference(&given).map(|name| Ident::new(name, Span::call_site()));
    quote!(#(fn #names() {})*)
}

/// The lower-case names that begin with `__`, apart from lifetimes, members and the later segments of paths.
fn variables(tokens: TokenStream) -> BTreeSet<String> {
    let (mut names, mut may_be_variable) = (BTreeSet::new(), true);
    for token in tokens {
        match &token {
            TokenTree::Ident(name) if may_be_variable => {
                let name = name.to_string();
                if name.strip_prefix("__").is_some_and(|rest| rest.starts_with(char::is_lowercase)) {
                    names.insert(name);
                }
            }
            TokenTree::Group(group) => names.extend(variables(group.stream())),
            _ => {}
        }
        may_be_variable = !matches!(token, TokenTree::Punct(mark) if matches!(mark.as_char(), '\'' | '.' | ':'));
    }
    names
}
