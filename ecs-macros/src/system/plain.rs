//! `body = name`: the body as a plain function, beside the one that makes the system.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Meta, Token};

use super::expand::argument_name;
use super::{Model, body};
use crate::hygiene;

/// `name`, or `Self::name` in an impl, which a macro cannot tell from a module.
pub(super) struct BodyName {
    owner: Option<(Token![Self], Token![::])>,
    pub(super) name: Ident,
}

impl Parse for BodyName {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let owner = if input.peek(Token![Self]) { Some((input.parse()?, input.parse()?)) } else { None };
        let name = input.parse()?;
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(input.error("`body` takes the name for a new function: `name`, or `Self::name` in an impl"));
        }
        Ok(Self { owner, name })
    }
}

impl ToTokens for BodyName {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (owner, name) = (self.owner.map(|(keyword, colons)| quote!(#keyword #colons)), &self.name);
        tokens.extend(quote!(#owner #name));
    }
}

/// The function holds the body as the system's own function otherwise does. Its own tokens are generated, so lints pass
/// over its signature, and an unused system is reported once.
pub(super) fn expand(model: &Model, name: &Ident, generic_arguments: &TokenStream, is_valid: bool) -> TokenStream {
    let (function, signature) = (&model.function, &model.function.sig);
    let (visibility, name) = (hygiene::generated(&function.vis), hygiene::generated(name));
    let (generics, bounds, output) = (&signature.generics, &signature.generics.where_clause, &signature.output);
    let names: Vec<_> = model.inputs.iter().enumerate().map(|(index, input)| argument_name(index, input)).collect();
    let types = model.inputs.iter().map(|input| body::pattern_and_type(input).1);

    let summary = format!(" The body of the system `{}`, as a plain function.", signature.ident);
    let attributes = outer_attributes(model).filter(|attribute| is_shared(attribute)).map(without_expectation);
    let inline = model.options.for_each.map(|_| quote!(#[inline(always)]));
    let crowded = (names.len() > body::MAX_PARAMETERS).then(|| quote!(#[allow(clippy::too_many_arguments)]));
    let call = if is_valid { body::call(model, generic_arguments, names.clone()) } else { quote!(loop {}) };
    let body = body::expand(model);
    quote! {
        #[doc = #summary]
        #(#attributes)* #inline #crowded
        #visibility fn #name #generics(#(#names: #types),*) #output #bounds {
            #body
            #call
        }
    }
}

pub(super) fn outer_attributes(model: &Model) -> impl Iterator<Item = &Attribute> {
    model.function.attrs.iter().filter(|attribute| body::is_outer(attribute))
}

/// Whether an outer attribute holds for the plain function too, as a lint level or `#[doc(hidden)]` does.
fn is_shared(attribute: &Attribute) -> bool {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("doc") => list.tokens.to_string() == "hidden",
        meta => !["doc", "deprecated", "must_use"].iter().any(|name| meta.path().is_ident(name)),
    }
}

/// Turns `expect` into `allow`, for the lint may arise in only one of the two functions.
pub(super) fn without_expectation(attribute: &Attribute) -> TokenStream {
    if attribute.path().is_ident("expect") { hygiene::allowed_lints([attribute]) } else { quote!(#attribute) }
}
