//! A type that borrows from the world stands for itself at every lifetime, so traits are asked about it at `'static`.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Generics, WherePredicate};

/// The tokens, with `'static` for each lifetime that `generics` declares.
pub(crate) fn to_static(tokens: impl ToTokens, generics: &Generics) -> TokenStream {
    let is_declared = |name: &Ident| generics.lifetimes().any(|parameter| parameter.lifetime.ident == *name);
    if generics.lifetimes().next().is_none() {
        return tokens.into_token_stream();
    }
    let mut follows_quote = false;
    let replace = |token: TokenTree| {
        let is_lifetime = follows_quote;
        follows_quote = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        match token {
            TokenTree::Ident(name) if is_lifetime && is_declared(&name) => Ident::new("static", name.span()).into(),
            TokenTree::Group(group) => {
                let mut replaced = Group::new(group.delimiter(), to_static(group.stream(), generics));
                replaced.set_span(group.span());
                replaced.into()
            }
            other => other,
        }
    };
    tokens.into_token_stream().into_iter().map(replace).collect()
}

/// Generics without their lifetimes, in pieces that each end in a comma.
pub(crate) struct StaticGenerics {
    /// `T: Bound, const N: usize,`
    pub(crate) parameters: TokenStream,
    /// `T, N,`
    pub(crate) arguments: TokenStream,
    /// What follows `where`.
    pub(crate) predicates: TokenStream,
}

impl StaticGenerics {
    pub(crate) fn new(generics: &Generics) -> Self {
        let (mut parameters, mut arguments) = (TokenStream::new(), TokenStream::new());
        for mut parameter in generics.params.iter().cloned() {
            let name = match &mut parameter {
                GenericParam::Lifetime(_) => continue,
                GenericParam::Type(parameter) => {
                    parameter.default = None;
                    parameter.ident.clone()
                }
                GenericParam::Const(parameter) => {
                    parameter.default = None;
                    parameter.ident.clone()
                }
            };
            parameters.extend(to_static(quote!(#parameter,), generics));
            arguments.extend(quote!(#name,));
        }
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let predicates = predicates.filter(|predicate| !matches!(predicate, WherePredicate::Lifetime(_)));
        Self { parameters, arguments, predicates: to_static(quote!(#(#predicates,)*), generics) }
    }
}
