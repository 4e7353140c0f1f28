//! What the spelling of a type gives away. It serves early errors and docs only: meaning comes from traits, and what an alias
//! hides is still refused later.

use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{GenericArgument, Pat, PathArguments, Type, TypeReference};

use crate::options::Mistakes;

/// The type without the parentheses, visible or not, that a `macro_rules` may have put around it.
pub(crate) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(parenthesised) => bare(&parenthesised.elem),
        _ => ty,
    }
}

pub(crate) fn as_reference(ty: &Type) -> Option<&TypeReference> {
    if let Type::Reference(reference) = bare(ty) { Some(reference) } else { None }
}

/// The type arguments, if the type is spelled `name` or `name<..>`.
pub(crate) fn arguments<'a>(ty: &'a Type, name: &str) -> Option<Vec<&'a Type>> {
    let Type::Path(path) = bare(ty) else { return None };
    let segment = path.path.segments.last().filter(|segment| segment.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return Some(Vec::new()) };
    let as_type =
        |argument: &'a GenericArgument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None };
    Some(arguments.args.iter().filter_map(as_type).collect())
}

/// `T`, if the type is spelled `name<T, ..>`.
pub(crate) fn first_argument<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    arguments(ty, name)?.first().copied()
}

/// The references to components in some query data.
pub(crate) fn terms(data: &Type) -> Vec<&TypeReference> {
    match bare(data) {
        Type::Reference(reference) => vec![reference],
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(terms).collect(),
        other => first_argument(other, "Option").and_then(as_reference).into_iter().collect(),
    }
}

/// The references to components in a parameter that is a query.
pub(crate) fn query_terms(parameter: &Type) -> Vec<&TypeReference> {
    ["Query", "Single"].iter().find_map(|name| first_argument(parameter, name)).map(terms).unwrap_or_default()
}

/// The parameters in a tuple of them, at any depth. Any other type is its own only member.
pub(crate) fn members(parameter: &Type) -> Vec<&Type> {
    match bare(parameter) {
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(members).collect(),
        _ => vec![parameter],
    }
}

/// Like `members`, each with its name in `pattern`. A name's leading `_` only says that it is unused, and does not count.
pub(crate) fn named_members<'a>(pattern: &Pat, parameter: &'a Type) -> Vec<(String, &'a Type)> {
    match (pattern, bare(parameter)) {
        (Pat::Tuple(names), Type::Tuple(types)) if names.elems.len() == types.elems.len() => {
            names.elems.iter().zip(&types.elems).flat_map(|(pattern, ty)| named_members(pattern, ty)).collect()
        }
        (Pat::Ident(binding), _) => members(parameter).into_iter().map(|ty| (saved_name(&binding.ident), ty)).collect(),
        _ => members(parameter).into_iter().map(|ty| (String::new(), ty)).collect(),
    }
}

pub(crate) fn saved_name(name: &Ident) -> String {
    name.unraw().to_string().trim_start_matches('_').to_owned()
}

/// False if its spelling rules that out.
pub(crate) fn may_hold_locals(spelled: &Type) -> bool {
    const OTHERS: [&str; 10] =
        ["Query", "Single", "Res", "ResMut", "Option", "Commands", "Time", "Rng", "EventReader", "EventWriter"];
    let Type::Path(path) = bare(spelled) else { return false };
    path.path.segments.last().is_some_and(|segment| !OTHERS.iter().any(|other| segment.ident == other))
}

/// Refuses the terms of one query if they name a component twice and write it.
pub(crate) fn check_aliasing(terms: &[&TypeReference], mistakes: &mut Mistakes) {
    let component = |term: &TypeReference| term.elem.to_token_stream().to_string();
    for (index, term) in terms.iter().enumerate() {
        let name = component(term);
        let conflicts =
            |other: &&TypeReference| term.mutability.or(other.mutability).is_some() && component(other) == name;
        if terms[..index].iter().any(conflicts) {
            let name = name.replace(' ', "");
            mistakes.on(term, format!("`{name}` is taken twice, and written; keep one `&mut {name}`, which reads too"));
        }
    }
}

/// Refuses a reference into the world that claims to last for ever.
pub(crate) fn check_not_static(ty: &Type, cure: &str, mistakes: &mut Mistakes) {
    for lifetime in terms(ty).iter().filter_map(|term| term.lifetime.as_ref()).filter(|name| name.ident == "static") {
        mistakes.on(lifetime, format!("the world's data is only lent, so it cannot be `'static`; {cure}"));
    }
}

/// Refuses `Single<'w, &'w T>`. A `Query` can shorten the lifetimes of its data, but a `Single` cannot.
pub(crate) fn check_single_is_static(parameter: &Type, mistakes: &mut Mistakes) {
    let single = first_argument(parameter, "Option").unwrap_or(parameter);
    let terms = first_argument(single, "Single").map(terms).unwrap_or_default();
    if let Some(lifetime) = terms.iter().filter_map(|term| term.lifetime.as_ref()).find(|name| name.ident != "static") {
        mistakes.on(lifetime, "the data of a `Single` only names what it fetches; write `'static` here");
    }
}

/// The first `keyword` anywhere in the tokens, such as the `impl` of an `impl Trait`.
pub(crate) fn find_keyword(tokens: impl ToTokens, keyword: &str) -> Option<TokenTree> {
    tokens.into_token_stream().into_iter().find_map(|token| match &token {
        TokenTree::Ident(word) if word == keyword => Some(token),
        TokenTree::Group(group) => find_keyword(group.stream(), keyword),
        _ => None,
    })
}
