//! The derives that expand to one safe impl.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Type};

use crate::fields;
use crate::impls::{bounded, implement};
use crate::options::{self, Core, Mistakes};
use crate::placement::Placement;

/// `Resource` and `Event` have the same items. `kind` names one of them.
pub(crate) fn resource_or_event(kind: &str, input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let (attribute, kind) = (kind.to_lowercase(), format_ident!("{kind}"));
    let (mut core, mut clone) = (Core::default(), None);
    options::read(input, &attribute, mistakes, |setting| match setting.name.as_str() {
        "clone" => setting.flag(&mut clone),
        _ => setting.core_or_unknown(&mut core, "`clone` and "),
    });
    let methods = fields::methods(input, &core, clone, mistakes);
    implement(input, &fields::generics(input, &core, clone), quote!(#core::#kind), methods)
}

pub(crate) fn map_entities(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let core = Core::read(input, "map_entities", mistakes);
    let method = fields::map_method(input, &core, &quote!(map_entities), mistakes);
    implement(input, &bounded(input, quote!('static)), quote!(#core::MapEntities), method)
}

pub(crate) fn playback_point(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let core = Core::read(input, "playback_point", mistakes);
    implement(input, &bounded(input, quote!('static)), quote!(#core::PlaybackPoint), quote!())
}

pub(crate) fn system_group(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let (mut core, mut placement) = (Core::default(), Placement::<Type>::default());
    options::read(input, "system_group", mistakes, |setting| {
        let known = "`group = G`, `before = G`, `after = G`, `first`, `last`, `in_state = S` and ";
        placement.parse(&setting).unwrap_or_else(|| setting.core_or_unknown(&mut core, known))
    });
    placement.validate(&input.ident, mistakes);

    let placement =
        placement.expand(&core, |group| quote!(.before_group::<#group>()), |group| quote!(.after_group::<#group>()));
    let method = quote!(fn placement() -> #core::__private::Placement { #placement });
    implement(input, &bounded(input, quote!('static)), quote!(#core::SystemGroup), method)
}
