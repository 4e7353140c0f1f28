//! `#[derive(Bundle)]`

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DeriveInput, Fields, Type, WherePredicate, parse_quote};

use crate::field_types::FieldTypes;
use crate::fields::{field_names, is_packed};
use crate::options::{Core, Mistakes};
use crate::{hygiene, impls};

pub(crate) fn derive(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let core = Core::read(input, "bundle", mistakes);
    match validate(input, mistakes) {
        Some(fields) => expand(input, fields, &core),
        // This impl only prevents further errors. It must not return, for a user can silence `compile_error!`.
        None => implement(input, &Fields::Unit, &core, &[], &quote!(loop {}), &quote!()),
    }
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
    let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let (members, variables) = (hygiene::members(fields), field_names(fields));
    // The bounds of a generic impl check its fields.
    let checks_for = |ty: &Type| {
        Vec::from_iter(input.generics.params.is_empty().then(|| quote!(#core::__private::bundle_field::<#ty>)))
    };
    let FieldTypes { items, types, .. } =
        FieldTypes::new(input, &Vec::from_iter(fields), &quote!(Self), core, checks_for);

    // The offsets are computed here because the path of `offset_of!` could lead to another macro.
    let visit = quote! {
        let _ = <Self as #core::Bundle>::require_no_drop;
        #(<#types as #core::Bundle>::visit_parts(
            __base + const {
                let __blank = <Self as #core::Bundle>::UNINIT;
                let __whole = (&__blank).as_ptr();
                // Both pointers are into `__blank`, and nothing is read.
                unsafe { (&raw const (*__whole).#members).byte_offset_from_unsigned(__whole) }
            },
            __visit,
        );)*
    };
    // The pattern proves that these are all the fields and that each is aligned. The pointers prove their types.
    let map = quote! {
        let Self { #(#members: #variables),* } = self;
        #(let _: *mut #types = #variables;)*
        #(<#types as #core::Bundle>::map_part_entities(#variables, __map);)*
    };
    let bundle = implement(input, fields, core, &types, &visit, &map);
    let private = quote!(#core::__private);
    let no_drop = quote_spanned! {name.span()=>
        impl #parameters #private::ABundleIsTakenApartSoItCannotImplementDrop for #name #arguments #bounds {
            type Destructor = ();
        }
    };
    quote!(#items #bundle #no_drop)
}

fn implement(
    input: &DeriveInput,
    fields: &Fields,
    core: &Core,
    types: &[TokenStream],
    visit: &TokenStream,
    map: &TokenStream,
) -> TokenStream {
    let (name, standard) = (&input.ident, core.standard());
    let mut generics = impls::bounded(input, core.storable());
    if !generics.params.is_empty() {
        let is_bundle = |ty: &Type| -> WherePredicate { parse_quote!(#ty: #core::Bundle) };
        generics.make_where_clause().predicates.extend(fields.iter().map(|field| is_bundle(&field.ty)));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #core::Bundle for #name #arguments #bounds {
            const PART_TRAITS: #core::__private::Traits =
                <() as #core::Bundle>::PART_TRAITS #(.with(<#types as #core::Bundle>::PART_TRAITS))*;

            #[inline(always)]
            fn visit_parts(
                __base: #standard::primitive::usize,
                __visit: &mut impl #standard::ops::FnMut(&'static #core::ComponentInfo, #standard::primitive::usize),
            ) {
                #visit
            }

            #[inline(always)]
            fn map_part_entities(&mut self, __map: &mut dyn #standard::ops::FnMut(#core::Entity) -> #core::Entity) {
                #map
            }
        }
    }
}
