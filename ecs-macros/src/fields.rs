//! The methods that components and resources derive alike: finding their entities, and cloning.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, Fields, Generics};

use crate::options::{self, Core, Mistakes};

/// The generics for the impl. `clone` is where the user promised that the type is `Clone`.
pub(crate) fn generics(input: &DeriveInput, clone: Option<Span>) -> Generics {
    let (storable, clone) = (options::storable(), clone.map(|_| quote!(+ ::core::clone::Clone)));
    options::bounded(input, quote!(#storable #clone))
}

pub(crate) fn methods(input: &DeriveInput, core: &Core, clone: Option<Span>, mistakes: &mut Mistakes) -> TokenStream {
    let arms: Vec<TokenStream> = match &input.data {
        Data::Struct(data) if !is_packed(input) => vec![arm(quote!(Self), &data.fields, core)],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| arm(quote!(Self::#ident), fields, core))
            .collect(),
        Data::Struct(data) => unreachable_fields(data.fields.iter(), mistakes),
        Data::Union(data) => unreachable_fields(data.fields.named.iter(), mistakes),
    };
    let cloner = match clone {
        Some(span) => quote_spanned!(span=> ::core::option::Option::Some(<Self as ::core::clone::Clone>::clone)),
        None => quote!(use #core::__private::ProbeClone as _; (&#core::__private::Probe::<Self>::NEW).cloner()),
    };
    quote! {
        #[inline]
        #[allow(unused_imports, unused_variables, unreachable_patterns)]
        fn map_entity_fields(&mut self, __map: &mut dyn ::core::ops::FnMut(#core::Entity) -> #core::Entity) {
            use #core::__private::ProbeEntities as _;
            match self {
                #(#arms)*
                _ => {}
            }
        }

        #[inline]
        fn cloner() -> ::core::option::Option<fn(&Self) -> Self> {
            #cloner
        }
    }
}

pub(crate) fn is_packed(input: &DeriveInput) -> bool {
    let lists = input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
        .filter_map(|repr| repr.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).any(|token| token.to_string() == "packed")
}

fn arm(path: TokenStream, fields: &Fields, core: &Core) -> TokenStream {
    let members = fields.members();
    let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("__field{index}")).collect();
    let visits = fields.iter().zip(&names).map(|(field, name)| {
        let ty = &field.ty;
        if is_marked(field) {
            quote_spanned!(ty.span()=> <#ty as #core::MapEntities>::map_entities(#name, __map);)
        } else {
            quote!((&#core::__private::Probe::<#ty>::NEW).map_field(#name, __map);)
        }
    });
    quote!(#path { #(#members: #names),* } => { #(#visits)* })
}

fn unreachable_fields<'a>(fields: impl Iterator<Item = &'a Field>, mistakes: &mut Mistakes) -> Vec<TokenStream> {
    for field in fields.filter(|field| is_marked(field)) {
        mistakes
            .on(&field.ty, "`#[entities]` cannot reach into a union or a packed struct; use a plain struct or an enum");
    }
    Vec::new()
}

fn is_marked(field: &Field) -> bool {
    field.attrs.iter().any(|attribute| attribute.path().is_ident("entities"))
}
