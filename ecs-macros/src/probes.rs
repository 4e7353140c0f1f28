//! Code that asks the compiler about a type. Most of it does nothing, but fails to compile for a type that would be
//! refused later, or several times.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Type, TypeReference};

use crate::options::Core;
use crate::spelling;

/// The function of `__private::Check` that answers one question about `subject`, and blames `blame`.
pub(crate) fn ask(core: &Core, subject: impl ToTokens, question: TokenStream, blame: impl ToTokens) -> TokenStream {
    quote!(#core::__private::Check::<#subject>::#question::<#blame>)
}

/// Whether each component that the terms write can be written in place.
pub(crate) fn writes<'a>(core: &Core, terms: impl IntoIterator<Item = &'a TypeReference>) -> Vec<TokenStream> {
    let written = terms.into_iter().filter(|term| term.mutability.is_some());
    written.map(|term| ask(core, &term.elem, quote!(__written), &term.elem)).collect()
}

/// Like `writes`, for the terms of a query, which also cannot point to a split component.
pub(crate) fn query_terms<'a>(core: &Core, terms: impl IntoIterator<Item = &'a TypeReference>) -> Vec<TokenStream> {
    let terms = Vec::from_iter(terms);
    let borrowed = terms.iter().map(|term| ask(core, &term.elem, quote!(__borrowed), &term.elem));
    borrowed.chain(writes(core, terms.iter().copied())).collect()
}

/// Statements that name each function, and call none.
pub(crate) fn statements(core: &Core, probes: &[TokenStream]) -> Option<TokenStream> {
    let import = core.import(&["CheckPassed"]);
    (!probes.is_empty()).then(|| quote!({ #import #(let _ = #probes;)* }))
}

/// An expression that finds how to clone a parameter and to translate its ids, unless its spelling rules out a `Local`.
pub(crate) fn local_facts(spelled: &Type, ty: &TokenStream, core: &Core) -> Option<TokenStream> {
    spelling::may_hold_locals(spelled).then_some(())?;
    let import = core.import(&["ProbeLocal"]);
    Some(quote!({ #import (&&&&&&&&#core::__private::Probe::<#ty>::NEW).__local_facts() }))
}
