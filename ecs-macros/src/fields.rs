//! The methods that components and resources derive alike: finding their entities, hashing, printing and cloning.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::{Data, DeriveInput, Field, Fields, Generics, Variant};

use crate::options::{self, Core, Mistakes};
use crate::{hygiene, impls};

/// The generics for the impl. `clone` is where the user promised that the type is `Clone`.
pub(crate) fn generics(input: &DeriveInput, core: &Core, clone: Option<Span>) -> Generics {
    let (storable, standard) = (core.storable(), core.standard());
    let clone = clone.map(|_| quote!(+ #standard::clone::Clone));
    impls::bounded(input, quote!(#storable #clone))
}

/// A method called `name` that translates the ids in each field.
pub(crate) fn map_method(input: &DeriveInput, core: &Core, name: &TokenStream, mistakes: &mut Mistakes) -> TokenStream {
    for attribute in options::named(&input.attrs, "entities") {
        mistakes.on(attribute, "`#[entities]` goes on a field; move it to each one that holds entities");
    }
    let standard = core.standard();
    let map_field = |field: &Field, name: &Ident| {
        let ty = &field.ty;
        if options::named(&field.attrs, "entities").is_empty() {
            let probe = quote!(#core::__private::Probe::<#ty>::NEW);
            let refuse = quote_spanned!(hygiene::at(ty)=> __refuse_ids);
            quote! {
                if let #standard::option::Option::Some(__rest) = (&&&&#probe).__map_field(#name, __map) {
                    (&&&(&&&#probe).__show_ids(#name, __rest, __map)).#refuse();
                }
            }
        } else {
            quote_spanned!(hygiene::at(ty)=> <#ty as #core::MapEntities>::map_entities(#name, __map);)
        }
    };
    let arms = match_arms(input, |_| quote!(), map_field).unwrap_or_else(|fields| {
        for field in fields.iter().filter(|field| !options::named(&field.attrs, "entities").is_empty()) {
            let cure = "use a plain struct or an enum";
            mistakes.on(&field.ty, format!("`#[entities]` cannot reach into a union or a packed struct; {cure}"));
        }
        Vec::new()
    });
    let import = core.import(&["ProbeEntities", "ProbeHiddenIds", "ProbeMissed", "ProbeNoIds"]);
    quote! {
        #[inline]
        fn #name(&mut self, __map: &mut dyn #standard::ops::FnMut(#core::Entity) -> #core::Entity) {
            #import
            match self {
                #(#arms)*
                _ => {}
            }
        }
    }
}

pub(crate) fn methods(input: &DeriveInput, core: &Core, clone: Option<Span>, mistakes: &mut Mistakes) -> TokenStream {
    let standard = core.standard();
    let import = core.import(&["ProbeClone"]);
    let cloner = match clone {
        Some(span) => quote_spanned!(span=> #standard::option::Option::Some(<Self as #standard::clone::Clone>::clone)),
        None => quote!(#import (&#core::__private::Probe::<Self>::NEW).__cloner()),
    };
    let (hash, map) = (hash(input, core), map_method(input, core, &quote!(map_entity_fields), mistakes));
    let import_debug = core.import(&["ProbeDebug"]);
    quote! {
        #hash
        #map

        #[inline]
        fn debug_text(&self) -> #core::__private::DebugText {
            #import_debug
            (&#core::__private::Probe::<Self>::NEW).__debug_text(self)
        }

        #[inline]
        fn cloner() -> #standard::option::Option<fn(&Self) -> Self> {
            #cloner
        }
    }
}

fn hash(input: &DeriveInput, core: &Core) -> TokenStream {
    // A tag keeps the trait's empty method.
    if matches!(&input.data, Data::Struct(data) if data.fields.is_empty()) {
        return TokenStream::new();
    }
    let probe = |ty: &dyn quote::ToTokens, value: &dyn quote::ToTokens| quote!((&&&&#core::__private::Probe::<#ty>::NEW).__hash_field(#value, __hasher););
    let arms = match_arms(input, |index| quote!(__hasher.__word(#index);), |field, name| probe(&field.ty, name));
    let arms = arms.unwrap_or_else(|_| {
        let whole = probe(&quote!(Self), &quote!(self));
        vec![quote!(_ => { #whole })]
    });
    let import = core.import(&["ProbeHash", "ProbeOwnHash"]);
    quote! {
        #[inline]
        fn hash_fields(&self, __hasher: &mut #core::__private::StateHasher) {
            #import
            if !(&#core::__private::Probe::<Self>::NEW).__hash_whole(self, __hasher) {
                match self {
                    #(#arms)*
                    _ => {}
                }
            }
        }
    }
}

/// The arms of a `match self`. Each has a statement for its variant's index, if it has one, and then one for each field.
/// The fields of a union or a packed struct cannot be borrowed, so those come back as the error.
fn match_arms(
    input: &DeriveInput,
    visit_variant: impl Fn(u64) -> TokenStream,
    visit_field: impl Fn(&Field, &Ident) -> TokenStream,
) -> Result<Vec<TokenStream>, Vec<&Field>> {
    let arm = |path: TokenStream, fields: &Fields, variant: Option<TokenStream>| {
        let (members, names) = (hygiene::members(fields), field_names(fields));
        let visits = fields.iter().zip(&names).map(|(field, name)| visit_field(field, name));
        quote!(#path { #(#members: #names),* } => { #variant #(#visits)* })
    };
    match &input.data {
        Data::Struct(data) if !is_packed(input) => Ok(vec![arm(quote!(Self), &data.fields, None)]),
        Data::Enum(data) => Ok((data.variants.iter().zip(0..))
            .map(|(Variant { ident, fields, .. }, index)| arm(quote!(Self::#ident), fields, Some(visit_variant(index))))
            .collect()),
        Data::Struct(data) => Err(data.fields.iter().collect()),
        Data::Union(data) => Err(data.fields.named.iter().collect()),
    }
}

pub(crate) fn field_names(fields: &Fields) -> Vec<Ident> {
    (0..fields.len()).map(|index| format_ident!("__field{index}")).collect()
}

pub(crate) fn is_packed(input: &DeriveInput) -> bool {
    let lists = options::named(&input.attrs, "repr").into_iter().filter_map(|repr| repr.meta.require_list().ok());
    lists.map(|list| list.tokens.clone()).any(says_packed)
}

/// A `macro_rules` may have put the word in an invisible group.
fn says_packed(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => says_packed(group.stream()),
        other => other.to_string() == "packed",
    })
}

/// The constant that reads a struct's first field of a type called `Entity`, if it has one.
pub(crate) fn first_id(input: &DeriveInput, core: &Core) -> Option<TokenStream> {
    let Data::Struct(data) = &input.data else { return None };
    let is_id = |field: &syn::Field| match &field.ty {
        syn::Type::Path(ty) => ty.path.segments.last().is_some_and(|last| last.ident == "Entity"),
        _ => false,
    };
    let (_, member) =
        data.fields.iter().zip(data.fields.members()).find(|(field, _)| is_id(field) && !is_packed(input))?;
    let standard = core.standard();
    Some(quote! {
        const FIRST_ID: #standard::option::Option<fn(&Self) -> #core::Entity> =
            #standard::option::Option::Some(|__this| #core::__private::as_id(&__this.#member));
    })
}
