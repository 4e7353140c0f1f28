//! `#[relationship]` on a component, and `#[derive(Link)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Generics, Member, Meta};

use crate::impls::implement;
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
        let attributes = options::on_type(input, "relationship", mistakes);
        let span = hygiene::at(attributes.first()?.path());
        let mut rules = Rules::default();
        for attribute in attributes.iter().filter(|attribute| !matches!(attribute.meta, Meta::Path(_))) {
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
        let standard = core.standard();
        let target = self
            .target
            .as_ref()
            .map_or_else(|| quote!(#core::Entity::DANGLING), |(member, span)| quote_spanned!(*span=> self.#member));
        let targets = quote!(#standard::iter::once(<Self as #core::relationship::ToOne>::target(__holder)));
        let kind = expand_kind(input, generics, core, &self.rules, (&quote!(Self), true), &targets, &quote!());
        let method = quote!(#[inline] fn target(&self) -> #core::Entity { #target });
        let to_one = implement(input, generics, quote!(#core::relationship::ToOne), method);
        quote!(#kind #to_one)
    }
}

fn find_target(input: &DeriveInput) -> Option<(Member, Span)> {
    let Data::Struct(data) = &input.data else { return None };
    let is_marked = |field: &syn::Field| !options::named(&field.attrs, "target").is_empty();
    let mut candidates =
        data.fields.iter().zip(data.fields.members()).filter(|(field, _)| data.fields.len() == 1 || is_marked(field));
    let (field, member) = candidates.next().filter(|_| candidates.next().is_none() && !fields::is_packed(input))?;
    Some((member, hygiene::at(&field.ty)))
}

pub(crate) fn derive_link(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let (mut core, mut clone, mut rules) = (Core::default(), None, Rules::default());
    options::read(input, "relationship", mistakes, |setting| match setting.name.as_str() {
        "acyclic" => setting.flag(&mut rules.acyclic),
        "cascade" => setting.flag(&mut rules.cascade),
        "clone" => setting.flag(&mut clone),
        _ => setting.core_or_unknown(&mut core, "`acyclic`, `cascade`, `clone` and "),
    });
    let (generics, standard) = (fields::generics(input, &core, clone), core.standard());
    let methods = fields::methods(input, &core, clone, mistakes);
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
    let link = implement(input, &generics, quote!(#core::relationship::Link), methods);
    quote!(#kind #link)
}

fn expand_kind(
    input: &DeriveInput,
    generics: &Generics,
    core: &Core,
    rules: &Rules,
    (holder, is_to_one): (&TokenStream, bool),
    targets: &TokenStream,
    edits: &TokenStream,
) -> TokenStream {
    let standard = core.standard();
    let policy = match (rules.part, rules.cascade) {
        (Some(_), _) => quote!(Part),
        (_, Some(_)) => quote!(Cascade),
        _ => quote!(Unlink),
    };
    let is_acyclic = rules.acyclic.is_some();
    let marker = is_acyclic.then(|| implement(input, generics, quote!(#core::relationship::Acyclic), quote!()));
    let items = quote! {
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
    };
    let relationship = implement(input, generics, quote!(#core::relationship::Relationship), items);
    quote!(#relationship #marker)
}
