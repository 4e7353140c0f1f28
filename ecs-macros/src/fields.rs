//! The methods that components and resources derive alike: finding their entities, hashing and cloning.

use proc_macro2::{Ident, Span, TokenStream};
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
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("entities")) {
        mistakes.on(attribute, "`#[entities]` goes on a field; move it to each one that holds entities");
    }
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
    let hash = hash(input, core);
    quote! {
        #hash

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

/// The fields of a union or a packed struct cannot be borrowed, so those go in as a whole.
fn hash(input: &DeriveInput, core: &Core) -> TokenStream {
    let probe = |ty: &dyn quote::ToTokens, value: &dyn quote::ToTokens| quote!((&&&&#core::__private::Probe::<#ty>::NEW).hash_field(#value, __hasher););
    let arm = |path: TokenStream, fields: &Fields, variant: Option<u64>| {
        let (members, names) = (fields.members(), field_names(fields));
        let variant = variant.map(|variant| quote!(__hasher.__word(#variant);));
        let visits = fields.iter().zip(&names).map(|(field, name)| probe(&field.ty, name));
        quote!(#path { #(#members: #names),* } => { #variant #(#visits)* })
    };
    let arms: Vec<TokenStream> = match &input.data {
        // A tag keeps the trait's empty method.
        Data::Struct(data) if data.fields.is_empty() => return TokenStream::new(),
        Data::Struct(data) if !is_packed(input) => vec![arm(quote!(Self), &data.fields, None)],
        Data::Enum(data) => (data.variants.iter().zip(0..))
            .map(|(syn::Variant { ident, fields, .. }, index)| arm(quote!(Self::#ident), fields, Some(index)))
            .collect(),
        Data::Struct(_) | Data::Union(_) => {
            let whole = probe(&quote!(Self), &quote!(self));
            vec![quote!(_ => { #whole })]
        }
    };
    quote! {
        #[inline]
        #[allow(unused_imports, unreachable_patterns)]
        fn hash_fields(&self, __hasher: &mut #core::__private::StateHasher) {
            use #core::__private::{ProbeHash as _, ProbeOwnHash as _};
            if !(&#core::__private::Probe::<Self>::NEW).hash_whole(self, __hasher) {
                match self {
                    #(#arms)*
                    _ => {}
                }
            }
        }
    }
}

fn field_names(fields: &Fields) -> Vec<Ident> {
    (0..fields.len()).map(|index| format_ident!("__field{index}")).collect()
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
    let names = field_names(fields);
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
