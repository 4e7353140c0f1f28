//! `#[derive(MapEntities)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::fields;
use crate::options::{self, Core, Mistakes};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core) = (Mistakes::default(), Core::default());
    options::read(input, "map_entities", &mut mistakes, |setting| setting.core_or_unknown(&mut core, ""));
    let (name, generics) = (&input.ident, options::bounded(input, quote!('static)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let method = fields::map_method(input, &core, &quote!(map_entities), &mut mistakes);
    quote! {
        #mistakes
        #[automatically_derived]
        impl #parameters #core::MapEntities for #name #arguments #bounds {
            #method
        }
    }
}
