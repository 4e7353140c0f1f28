//! `#[derive(Bundle)]`

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DeriveInput, Fields, Type, parse_quote};

use crate::fields::is_packed;
use crate::options::{self, Core, Mistakes};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core) = (Mistakes::default(), Core::default());
    options::read(input, "bundle", &mut mistakes, |setting| setting.core_or_unknown(&mut core, ""));
    // After a mistake the crate does not compile, so an impl with no parts is harmless.
    let expansion = expand(input, validate(input, &mut mistakes).unwrap_or(&Fields::Unit), &core);
    quote!(#mistakes #expansion)
}

fn validate<'a>(input: &'a DeriveInput, mistakes: &mut Mistakes) -> Option<&'a Fields> {
    match &input.data {
        Data::Struct(data) if !is_packed(input) => {
            check_repeats(&data.fields, mistakes);
            return Some(&data.fields);
        }
        Data::Struct(_) => mistakes.on(&input.ident, "a bundle cannot be packed; remove `#[repr(packed)]`"),
        _ => mistakes.on(&input.ident, "only a struct can be a bundle; for an enum, use `#[derive(Component)]`"),
    }
    None
}

/// Repeats that are spelled differently or nested are left for the world to judge.
fn check_repeats(fields: &Fields, mistakes: &mut Mistakes) {
    let mut seen = HashSet::new();
    for ty in fields.iter().map(|field| &field.ty).filter(|ty| matches!(ty, Type::Path(_))) {
        if !seen.insert(ty.to_token_stream().to_string()) {
            mistakes.on(ty, "the bundle holds this type twice; an entity has at most one of each, so leave one out");
        }
    }
}

fn expand(input: &DeriveInput, fields: &Fields, core: &Core) -> TokenStream {
    let name = &input.ident;
    let members: Vec<_> = fields.members().collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let mut generics = options::bounded(input, options::storable());
    if !generics.params.is_empty() {
        generics
            .make_where_clause()
            .predicates
            .extend(types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #core::Bundle) }));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (own_parameters, _, own_bounds) = input.generics.split_for_impl();
    let without_drop = quote_spanned!(name.span()=> impl #own_parameters ABundleIsTakenApartSoItCannotImplementDrop for #name #arguments #own_bounds {});
    quote! {
        // The struct is nothing but its fields, and the block below refuses one with a `Drop` of its own.
        #[automatically_derived]
        #[allow(unused_variables)]
        unsafe impl #parameters #core::Bundle for #name #arguments #bounds {
            const PART_TRAITS: #core::__private::Traits = #core::__private::Traits::NONE #(.with(<#types as #core::Bundle>::PART_TRAITS))*;

            #[inline(always)]
            fn visit_parts(__base: ::core::primitive::usize, __visit: &mut impl ::core::ops::FnMut(&'static #core::ComponentInfo, ::core::primitive::usize)) {
                #(<#types as #core::Bundle>::visit_parts(__base + ::core::mem::offset_of!(Self, #members), __visit);)*
            }

            #[inline(always)]
            fn map_part_entities(&mut self, __map: &mut dyn ::core::ops::FnMut(#core::Entity) -> #core::Entity) {
                #(<#types as #core::Bundle>::map_part_entities(&mut self.#members, __map);)*
            }
        }

        #[allow(dead_code, drop_bounds)]
        const _: () = {
            trait ABundleIsTakenApartSoItCannotImplementDrop {}
            impl<T: ::core::ops::Drop> ABundleIsTakenApartSoItCannotImplementDrop for T {}
            #without_drop
        };
    }
}
