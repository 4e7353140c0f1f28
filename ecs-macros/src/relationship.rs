//! `#[relationship]` on a component, and `#[derive(Link)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Generics, Member, Meta};

use crate::options::{self, Core, Mistakes, Setting};
use crate::{fields, hygiene};

/// The options that both kinds have.
#[derive(Default)]
struct Rules {
    acyclic: Option<Span>,
    cascade: Option<Span>,
    part: Option<Span>,
}

pub(crate) struct ToOne {
    pub(crate) span: Span,
    rules: Rules,
    /// `None` if that is a mistake.
    target: Option<(Member, Span)>,
}

impl ToOne {
    /// `None` unless the type has the attribute.
    pub(crate) fn parse(input: &DeriveInput, mistakes: &mut Mistakes) -> Option<Self> {
        options::refuse_inside(input, "relationship", mistakes);
        let attributes = || input.attrs.iter().filter(|attribute| attribute.path().is_ident("relationship"));
        let span = hygiene::at(attributes().next()?.path());
        let mut rules = Rules::default();
        for attribute in attributes().filter(|attribute| !matches!(attribute.meta, Meta::Path(_))) {
            mistakes.check(attribute.parse_nested_meta(|meta| {
                let setting = Setting::new(meta);
                match setting.name.as_str() {
                    "acyclic" => setting.flag(&mut rules.acyclic),
                    "cascade" => setting.flag(&mut rules.cascade),
                    "part" => setting.flag(&mut rules.part),
                    _ => Err(setting.unknown("`acyclic`, `cascade` and `part`")),
                }
            }));
        }
        let target = find_target(input);
        if target.is_none() {
            let cure = "make it a struct whose only field is an `Entity`, or mark that field `#[target]`";
            mistakes.add(span, format!("a relationship needs exactly one target; {cure}"));
        }
        Some(Self { span, rules, target })
    }

    pub(crate) fn expand(&self, input: &DeriveInput, generics: &Generics, core: &Core) -> TokenStream {
        let (name, (parameters, arguments, bounds), standard) =
            (&input.ident, generics.split_for_impl(), core.standard());
        let target = self
            .target
            .as_ref()
            .map_or_else(|| quote!(#core::Entity::DANGLING), |(member, span)| quote_spanned!(*span=> self.#member));
        let targets = quote!(#standard::iter::once(<Self as #core::relationship::ToOne>::target(__holder)));
        let kind = expand_kind(input, generics, core, &self.rules, (&quote!(Self), true), &targets, &quote!());
        quote! {
            #kind

            #[automatically_derived]
            impl #parameters #core::relationship::ToOne for #name #arguments #bounds {
                #[inline]
                fn target(&self) -> #core::Entity {
                    #target
                }
            }
        }
    }
}

fn find_target(input: &DeriveInput) -> Option<(Member, Span)> {
    let Data::Struct(data) = &input.data else { return None };
    let is_marked = |field: &syn::Field| field.attrs.iter().any(|attribute| attribute.path().is_ident("target"));
    let mut candidates =
        data.fields.iter().zip(data.fields.members()).filter(|(field, _)| data.fields.len() == 1 || is_marked(field));
    let (field, member) = candidates.next().filter(|_| candidates.next().is_none() && !fields::is_packed(input))?;
    Some((member, hygiene::at(&field.ty).located_at(field.ty.span())))
}

pub(crate) fn derive_link(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core, mut clone, mut rules) = (Mistakes::default(), Core::default(), None, Rules::default());
    options::read(input, "relationship", &mut mistakes, |setting| match setting.name.as_str() {
        "acyclic" => setting.flag(&mut rules.acyclic),
        "cascade" => setting.flag(&mut rules.cascade),
        "clone" => setting.flag(&mut clone),
        _ => setting.core_or_unknown(&mut core, "`acyclic`, `cascade`, `clone` and "),
    });
    let (name, generics, standard) = (&input.ident, fields::generics(input, &core, clone), core.standard());
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let methods = fields::methods(input, &core, clone, &mut mistakes);
    let edits = quote! {
        #[inline]
        fn __links_to(__holder: &Self::Holder, __target: #core::Entity) -> #standard::primitive::bool {
            __holder.contains(__target)
        }

        fn __drop_link(__holder: &mut Self::Holder, __target: #core::Entity) -> #standard::primitive::bool {
            __holder.__drop_link(__target)
        }
    };
    let holder = quote!(#core::relationship::Links<Self>);
    let kind = expand_kind(input, &generics, &core, &rules, (&holder, false), &quote!(__holder.targets()), &edits);
    quote! {
        #mistakes
        #kind

        #[automatically_derived]
        impl #parameters #core::relationship::Link for #name #arguments #bounds {
            #methods
        }
    }
}

fn expand_kind(
    input: &DeriveInput,
    generics: &Generics,
    core: &Core,
    rules: &Rules,
    (holder, is_to_one): (&TokenStream, bool),
    targets: &TokenStream,
    edits: &dyn ToTokens,
) -> TokenStream {
    let (name, (parameters, arguments, bounds), standard) = (&input.ident, generics.split_for_impl(), core.standard());
    let policy = match (rules.part, rules.cascade) {
        (Some(_), _) => quote!(Part),
        (_, Some(_)) => quote!(Cascade),
        _ => quote!(Unlink),
    };
    let is_acyclic = rules.acyclic.is_some();
    let marker =
        is_acyclic.then(|| quote!(impl #parameters #core::relationship::Acyclic for #name #arguments #bounds {}));
    quote! {
        #[automatically_derived]
        impl #parameters #core::relationship::Relationship for #name #arguments #bounds {
            type Holder = #holder;
            const POLICY: #core::__private::Policy = #core::__private::Policy::#policy;
            const IS_ACYCLIC: #standard::primitive::bool = #is_acyclic;
            const IS_TO_ONE: #standard::primitive::bool = #is_to_one;

            #[inline]
            fn __targets(
                __holder: &Self::Holder,
            ) -> impl #standard::iter::DoubleEndedIterator<Item = #core::Entity> + #standard::iter::ExactSizeIterator {
                #targets
            }

            #edits
        }
        #marker
    }
}
