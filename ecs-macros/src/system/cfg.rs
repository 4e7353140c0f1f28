//! `#[cfg]` on parameters, which an attribute macro sees before the compiler has decided it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, FnArg, ItemFn};

use crate::options::Core;

/// Has the compiler decide the first `#[cfg]`: it keeps one of two versions of the system, and expands that afresh.
pub(super) fn split(function: &ItemFn, core: &Core, settings: &TokenStream) -> Option<TokenStream> {
    let (index, position, condition) = function.sig.inputs.iter().enumerate().find_map(|(index, input)| {
        let FnArg::Typed(input) = input else { return None };
        let position = input.attrs.iter().position(is_cfg)?;
        Some((index, position, &input.attrs[position].meta.require_list().ok()?.tokens))
    })?;

    let (mut with, mut without) = (function.clone(), function.clone());
    if let FnArg::Typed(input) = &mut with.sig.inputs[index] {
        input.attrs.remove(position);
    }
    let others = function.sig.inputs.iter().enumerate().filter(|(other, _)| *other != index);
    without.sig.inputs = others.map(|(_, input)| input.clone()).collect();
    Some(quote! {
        #[cfg(#condition)] #[#core::system(#settings)] #with
        #[cfg(not(#condition))] #[#core::system(#settings)] #without
    })
}

fn is_cfg(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg")
}
