//! `#[system]`

mod body;
mod cfg;
mod docs;
mod expand;
mod plain;
mod validate;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::Parser;
use syn::{AttrStyle, Expr, FnArg, ItemFn, Meta, Pat, PatType, Type};

use crate::options::{Core, Mistakes, Setting};
use crate::placement::Placement;
use plain::BodyName;

const KNOWN: &str = "`for_each`, `filter = F`, `group = G`, `before = s`, `after = s`, `first`, `last`, `in_state = S`, `run_if = f`, `main_thread`, `body = name` and ";

#[derive(Default)]
struct Options {
    core: Core,
    for_each: Option<Span>,
    main_thread: Option<Span>,
    filter: Option<Type>,
    body: Option<BodyName>,
    conditions: Vec<Expr>,
    placement: Placement<Expr>,
}

/// Where the value of one of the function's inputs comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// It is a system parameter.
    World,
    /// `#[arg] name: T`
    ClonedArgument,
    /// `#[arg] ref name: T`
    LentArgument,
}

struct Input {
    /// Without its `#[arg]`.
    declared: PatType,
    source: Source,
}

struct Model {
    options: Options,
    function: ItemFn,
    inputs: Vec<Input>,
}

impl Model {
    fn new(options: Options, mut function: ItemFn, mistakes: &mut Mistakes) -> Self {
        function.attrs.iter_mut().for_each(|attribute| attribute.style = AttrStyle::Outer);
        let inputs = function.sig.inputs.iter().filter_map(|input| parse_input(input, mistakes)).collect();
        Self { options, function, inputs }
    }

    fn parameter_types(&self) -> impl Iterator<Item = &Type> {
        self.inputs.iter().filter(|input| input.source == Source::World).map(|input| &*input.declared.ty)
    }
}

pub(crate) fn attribute(settings: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let Ok(function) = syn::parse2::<ItemFn>(item.clone()) else {
        // The compiler reports broken syntax itself.
        if syn::parse2::<syn::Item>(item.clone()).is_ok() {
            mistakes.add(Span::call_site(), "`#[system]` goes on a function with a body; move it to one, or remove it");
        }
        return quote!(#mistakes #item);
    };
    let options = parse_options(settings.clone(), &mut mistakes);
    if let Some(versions) = cfg::split(&function, &options.core, &settings) {
        return versions;
    }
    let model = Model::new(options, function, &mut mistakes);
    validate::validate(&model, &mut mistakes);
    let expansion = expand::expand(&model, &quote!(#settings #item), mistakes.is_empty());
    quote!(#mistakes #expansion)
}

fn parse_options(tokens: TokenStream, mistakes: &mut Mistakes) -> Options {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        let setting = Setting::new(meta);
        match setting.name.as_str() {
            "for_each" => setting.flag(&mut options.for_each),
            "main_thread" => setting.flag(&mut options.main_thread),
            "filter" => setting.once(&mut options.filter),
            "body" => setting.once(&mut options.body),
            "run_if" => setting.repeated(&mut options.conditions),
            _ => options.placement.parse(&setting).unwrap_or_else(|| setting.core_or_unknown(&mut options.core, KNOWN)),
        }
    });
    if let Err(error) = parser.parse2(tokens) {
        mistakes.check(Err(error));
        // `for_each` may be among the options that were not reached.
        options.filter = None;
    }
    options
}

fn parse_input(input: &FnArg, mistakes: &mut Mistakes) -> Option<Input> {
    let FnArg::Typed(declared) = input else {
        mistakes
            .on(input, "a system cannot take `self`; keep its state in a `Local` or a resource, or pass an `#[arg]`");
        return None;
    };
    let mut declared = declared.clone();
    let marks: Vec<_> = declared.attrs.extract_if(.., |attribute| attribute.path().is_ident("arg")).collect();
    if let Some(mark) = marks.iter().find(|mark| !matches!(mark.meta, Meta::Path(_))) {
        mistakes.on(mark, "`#[arg]` takes no options; to borrow the value instead of cloning it, write `ref name`");
    }
    let source = match &mut *declared.pat {
        _ if marks.is_empty() => Source::World,
        Pat::Ident(binding) if binding.by_ref.is_some() => {
            if binding.mutability.is_some() {
                mistakes.on(&binding, "an argument cannot change; write `ref` alone, and keep state in a `Local`");
            }
            Source::LentArgument
        }
        _ => Source::ClonedArgument,
    };
    Some(Input { declared, source })
}
