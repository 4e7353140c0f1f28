//! `#[derive(Resource)]` and `#[derive(Event)]`, whose traits have the same items.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::DeriveInput;

use crate::fields;
use crate::options::{self, Core, Mistakes};

pub(crate) fn derive_as(kind: &str, input: &DeriveInput) -> TokenStream {
    let (attribute, kind) = (kind.to_lowercase(), format_ident!("{kind}"));
    let (mut mistakes, mut core, mut clone) = (Mistakes::default(), Core::default(), None);
    options::read(input, &attribute, &mut mistakes, |setting| match setting.name.as_str() {
        "clone" => setting.flag(&mut clone),
        _ => setting.core_or_unknown(&mut core, "`clone` and "),
    });

    let (name, generics) = (&input.ident, fields::generics(input, &core, clone));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let methods = fields::methods(input, &core, clone, &mut mistakes);
    quote! {
        #mistakes
        #[automatically_derived]
        impl #parameters #core::#kind for #name #arguments #bounds {
            #methods
        }
    }
}
