//! `#[derive(PlaybackPoint)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::options::{self, Core, Mistakes};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core) = (Mistakes::default(), Core::default());
    options::read(input, "playback_point", &mut mistakes, |setting| setting.core_or_unknown(&mut core, ""));

    let (name, generics) = (&input.ident, options::bounded(input, quote!('static)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #mistakes
        #[automatically_derived]
        impl #parameters #core::PlaybackPoint for #name #arguments #bounds {}
    }
}
