//! `#[derive(Component)]`

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{DeriveInput, Expr, Token, Type, parse_quote};

use crate::options::{self, Core, Mistakes};
use crate::relationship::ToOne;
use crate::require::{self, Required};
use crate::{fields, hygiene};

const KNOWN: &str = "`enableable`, `shared`, `sparse`, `split`, `view`, `cleanup`, `immutable`, `clone`, `on_add = f`, `on_replace = f`, `on_remove = f` and ";

#[derive(Default)]
struct Model {
    core: Core,
    enableable: Option<Span>,
    shared: Option<Span>,
    sparse: Option<Span>,
    split: Option<Span>,
    view: Option<Span>,
    cleanup: Option<Span>,
    immutable: Option<Span>,
    clone: Option<Span>,
    /// On add, on replace, on remove.
    hooks: [Option<Expr>; 3],
    targets: Vec<Type>,
    required: Vec<Required>,
    relationship: Option<ToOne>,
}

pub(crate) fn derive(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let mut model = parse(input, mistakes);
    validate(&model, mistakes);
    if let Some(view) = model.view {
        make_view_data(&mut model, view, mistakes);
    }
    // `validate` has reported those of a sparse component, which the core would refuse too.
    if model.sparse.is_some() {
        model.targets.clear();
    }
    expand(input, &model, mistakes)
}

fn parse(input: &DeriveInput, mistakes: &mut Mistakes) -> Model {
    let mut model = Model::default();
    options::read(input, "component", mistakes, |setting| match setting.name.as_str() {
        "enableable" => setting.flag(&mut model.enableable),
        "shared" => setting.flag(&mut model.shared),
        "sparse" => setting.flag(&mut model.sparse),
        "split" => setting.flag(&mut model.split),
        "view" => setting.flag(&mut model.view),
        "cleanup" => setting.flag(&mut model.cleanup),
        "immutable" => setting.flag(&mut model.immutable),
        "clone" => setting.flag(&mut model.clone),
        "on_add" => setting.once(&mut model.hooks[0]),
        "on_replace" => setting.once(&mut model.hooks[1]),
        "on_remove" => setting.once(&mut model.hooks[2]),
        _ => setting.core_or_unknown(&mut model.core, KNOWN),
    });
    for attribute in options::on_type(input, "write_group", mistakes) {
        match attribute.parse_args_with(Punctuated::<Type, Token![,]>::parse_terminated) {
            Ok(targets) if !targets.is_empty() => model.targets.extend(targets),
            _ => mistakes.on(attribute, "name the components that this one takes over: `#[write_group(Position)]`"),
        }
    }
    model.required = require::parse(input, mistakes);
    model.relationship = ToOne::parse(input, mistakes);
    model
}

fn validate(model: &Model, mistakes: &mut Mistakes) {
    let Model { enableable, shared, sparse, split, cleanup, .. } = *model;
    let mut refuse = |option: Option<Span>, clashes: bool, message: &str| {
        if let Some(span) = option.filter(|_| clashes) {
            mistakes.add(span, message);
        }
    };
    refuse(enableable, shared.is_some(), "a shared component cannot be enableable; put the bit on a tag beside it");
    for (clashes, reason) in [
        (
            enableable.is_some(),
            "enableable, for it has no column to keep the bit in; remove and insert it, or drop `sparse`",
        ),
        (shared.is_some(), "shared, for a shared value decides its entity's table; drop one of the two"),
        (
            !model.targets.is_empty(),
            "in a write group, for those are matched table by table; make it `enableable` instead",
        ),
    ] {
        refuse(sparse, clashes, &format!("a sparse component cannot be {reason}"));
    }
    for (clashes, reason) in [
        (sparse.is_some(), "sparse, for it then has no column to split"),
        (shared.is_some(), "shared, for all rows of its column then have one value"),
        (model.relationship.is_some(), "a relationship, for links are followed one by one"),
    ] {
        refuse(split, clashes, &format!("a split component cannot be {reason}; drop `split`"));
    }
    for (option, reason) in [
        (enableable, "enableable, for its link would stay indexed while it is off; insert and remove it"),
        (shared, "shared, for that would make a table for each target; drop `shared`"),
        (cleanup, "a cleanup component, for links end with their entities; keep the id in a plain one"),
    ] {
        refuse(option, model.relationship.is_some(), &format!("a relationship cannot be {reason}"));
    }
}

/// Makes it sparse, and drops what view data cannot be, so that each mistake gives one error.
fn make_view_data(model: &mut Model, view: Span, mistakes: &mut Mistakes) {
    let clashes = [
        (model.enableable.take().is_some(), "be enableable, for it is sparse; remove and insert it"),
        (model.shared.take().is_some(), "be shared, for a shared value decides the game's order; drop `shared`"),
        (model.split.take().is_some(), "be split, for it is sparse; drop `split`"),
        (!std::mem::take(&mut model.targets).is_empty(), "be in a write group, for that decides what the game writes"),
        (
            model.cleanup.take().is_some(),
            "be a cleanup component, for that keeps an entity alive; release what it holds in its `Drop`",
        ),
        (
            std::mem::take(&mut model.hooks).iter().any(Option::is_some),
            "have hooks, for those can change the game; read `Changes` of it in a view, or use its `Drop`",
        ),
        (
            model.relationship.take().is_some(),
            "be a relationship, for links can despawn entities; keep the id in a plain field",
        ),
    ];
    for (_, reason) in clashes.into_iter().filter(|(applies, _)| *applies) {
        mistakes.add(view, format!("view data cannot {reason}"));
    }
    model.sparse = Some(view);
}

fn expand(input: &DeriveInput, model: &Model, mistakes: &mut Mistakes) -> TokenStream {
    let (name, core, standard) = (&input.ident, &model.core, model.core.standard());
    let mut generics = fields::generics(input, core, model.clone);
    if model.shared.is_some() && !generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: #standard::cmp::PartialEq));
    }
    if model.split.is_some() && !generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: #standard::marker::Copy));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let links = model.relationship.as_ref().map(|relationship| relationship.span);
    let is_hooked = model.hooks.iter().any(Option::is_some) || links.is_some();
    let hooked = is_hooked.then(Span::call_site);
    let traits = [
        (model.enableable, "ENABLEABLE"),
        (model.shared, "SHARED"),
        (model.view, "VIEW"),
        (model.cleanup, "CLEANUP"),
        (model.immutable.or(links), "IMMUTABLE"),
        (links, "LINKS"),
        (hooked, "HOOKED"),
    ];
    let traits = traits.into_iter().filter_map(|(set, name)| Some(Ident::new(name, set?)));
    let markers = [
        (model.enableable.filter(|_| model.sparse.is_none()), quote!(EnableableComponent)),
        (model.shared, quote!(SharedComponent)),
        (model.shared.or(model.immutable).or(links), quote!(__private::Frozen)),
    ];
    let markers = markers.into_iter().filter_map(|(set, marker)| {
        set.map(|_| quote!(impl #parameters #core::#marker for #name #arguments #bounds {}))
    });
    let targets = model
        .targets
        .iter()
        .map(|target| quote_spanned!(hygiene::at(target)=> #core::__private::WriteGroupTarget::of::<#target>()));
    let methods = fields::methods(input, core, model.clone, mistakes);
    let import_copy = core.import(&["ProbeCopy"]);
    let hooks = is_hooked.then(|| expand_hooks(model));
    let same_value = model.shared.map(|span| {
        let compare = quote_spanned!(span=> #core::__private::same_shared_value::<Self>);
        quote!(fn same_shared_value(&self, __other: &Self) -> #standard::primitive::bool { #compare(self, __other) })
    });
    let first_id = fields::first_id(input, core);
    let split = model.split.filter(|_| model.sparse.or(model.shared).or(links).is_none());
    let storage = match (model.sparse, split) {
        (Some(_), _) => quote!(#core::__private::Sparse),
        (_, Some(span)) => quote_spanned!(span=> #core::__private::Split),
        (None, None) => quote!(#core::__private::InTable),
    };
    // So that `cargo check` finds a wrong size, even if the type is never used.
    let split_check = (split.filter(|_| input.generics.params.is_empty()))
        .map(|span| quote_spanned!(span=> const _: () = #core::__private::assert_can_split::<#name>();));
    let (requirements, cycle_check) = require::expand(input, &model.required, core);
    // So that `cargo check` finds a sparse target, even if the type is never used.
    let target_check = (!model.targets.is_empty() && input.generics.params.is_empty()).then(
        || quote!(const _: &[#core::__private::WriteGroupTarget] = <#name as #core::Component>::WRITE_GROUP_TARGETS;),
    );
    let relationship = model.relationship.as_ref().map(|relationship| relationship.expand(input, &generics, core));

    quote! {
        #[automatically_derived]
        unsafe impl #parameters #core::Component for #name #arguments #bounds {
            type Storage = #storage;
            #requirements
            #first_id
            const TRAITS: #core::__private::Traits = #core::__private::Traits::NONE #(.with(#core::__private::Traits::#traits))*;
            const WRITE_GROUP_TARGETS: &'static [#core::__private::WriteGroupTarget] = &[#(#targets),*];
            #methods
            #[inline]
            fn is_copy() -> #standard::primitive::bool {
                #import_copy
                (&#core::__private::Probe::<Self>::NEW).__is_copy()
            }
            #hooks
            #same_value
        }
        #(#markers)*
        #cycle_check
        #target_check
        #split_check
        #relationship
    }
}

fn expand_hooks(model: &Model) -> TokenStream {
    let (core, standard) = (&model.core, model.core.standard());
    let [on_add, on_replace, on_remove] = model.hooks.each_ref().map(|hook| match hook {
        Some(hook) => quote!(#standard::option::Option::Some(#hook)),
        None => quote!(#standard::option::Option::None),
    });
    let derived = match model.relationship {
        Some(_) => quote!(#standard::option::Option::Some(#core::relationship::holder_hooks::<Self>())),
        None => quote!(#standard::option::Option::None),
    };
    quote! {
        fn hooks() -> #standard::option::Option<&'static dyn #standard::any::Any> {
            #standard::option::Option::Some(&const { #core::__private::Hooks { on_add: #on_add, on_replace: #on_replace, on_remove: #on_remove, derived: #derived } })
        }
    }
}
