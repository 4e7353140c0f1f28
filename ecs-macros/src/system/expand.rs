//! Turns the user's function into one that makes a `System`, with the body inside it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Pat, ReturnType, Type, parse_quote};

use super::{Input, Model, Source, body, docs, plain};
use crate::lifetimes::{StaticGenerics, to_static};
use crate::{hygiene, probes, spelling};

/// After a mistake there is still a function to call and a body to check, so that no further errors follow.
pub(super) fn expand(model: &Model, given: &TokenStream, is_valid: bool) -> TokenStream {
    let (core, function) = (&model.options.core, &model.function);
    let (visibility, keyword, name) = (&function.vis, &function.sig.fn_token, &function.sig.ident);
    let StaticGenerics { parameters, arguments: generic_arguments, predicates } =
        StaticGenerics::new(&function.sig.generics);
    let attributes = plain::outer_attributes(model).map(|attribute| match model.options.body {
        Some(_) => plain::without_expectation(attribute),
        None => quote!(#attribute),
    });
    let docs = docs::attributes(model);
    let arguments = arguments(model).map(|(index, input)| {
        let (name, ty) = (argument_name(index, input), argument_type(model, input));
        quote!(#name: #ty)
    });
    let arguments = quote!(#(#arguments),*);
    let is_free = function.sig.receiver().is_none() && spelling::find_keyword(&function.sig, "Self").is_none();
    let (body, plain) = match model.options.body.as_ref().filter(|body| body.name != *name) {
        Some(body) => (None, is_free.then(|| plain::expand(model, &body.name, &generic_arguments, is_valid))),
        None => (is_free.then(|| body::expand(model)), None),
    };
    let system = if is_valid { system(model, &generic_arguments) } else { quote!(loop {}) };
    let reserved = hygiene::reserve_variables(&system, quote!(#arguments #given));
    // With the user's braces the function is the user's own, and is reported if nothing uses it.
    let block = quote_spanned!(function.block.span()=> { #body #reserved #system });
    quote! {
        #(#attributes)*
        #docs
        #visibility #keyword #name<#parameters>(#arguments) -> #core::System where #predicates #block
        #plain
    }
}

fn arguments(model: &Model) -> impl Iterator<Item = (usize, &Input)> {
    model.inputs.iter().enumerate().filter(|(_, input)| input.source != Source::World)
}

/// The user's name, so that the docs show it and a `run_if` closure can use it.
pub(super) fn argument_name(index: usize, input: &Input) -> TokenStream {
    match &*input.declared.pat {
        // The name says that it is unused, so lints must not see the use that keeps it.
        Pat::Ident(binding) if binding.ident.to_string().starts_with('_') => hygiene::generated(&binding.ident),
        Pat::Ident(binding) => binding.ident.to_token_stream(),
        _ => format_ident!("__argument{index}", span = Span::mixed_site()).into_token_stream(),
    }
}

/// The system keeps its arguments, so a reference among them is `'static`.
fn argument_type(model: &Model, input: &Input) -> TokenStream {
    let mut ty = spelling::bare(&input.declared.ty).clone();
    if let Type::Reference(reference) = &mut ty {
        reference.lifetime = Some(parse_quote!('static));
    }
    to_static(ty, &model.function.sig.generics)
}

/// A name that the user's code cannot see, and whose errors point at the input's type.
fn local(index: usize, input: &Input) -> Ident {
    format_ident!("__input{index}", span = Span::mixed_site().located_at(input.declared.ty.span()))
}

fn system(model: &Model, generic_arguments: &TokenStream) -> TokenStream {
    let (options, core) = (&model.options, &model.options.core);
    let (import, checks) = (core.import(&["CheckFailed"]), checks(model));

    // The conditions and the states come first, so that they can copy an argument before the system takes it.
    let conditions: Vec<_> = (options.conditions.iter().enumerate())
        .map(|(index, condition)| {
            format_ident!("__condition{index}", span = Span::mixed_site().located_at(condition.span()))
        })
        .collect();
    let condition_values = &options.conditions;
    let kept = arguments(model).map(|(index, input)| {
        let (local, name, ty) = (local(index, input), argument_name(index, input), argument_type(model, input));
        quote!(let #local = #core::__private::argument::<#ty>(#name);)
    });

    let neighbour =
        |method: TokenStream| move |system: &Expr| quote!(.#method(|| #core::SystemName::neighbour(#system)));
    let placement = options.placement.expand(core, neighbour(quote!(before)), neighbour(quote!(after)));
    let place = Ident::new("__placement", Span::mixed_site());
    let main_thread = options.main_thread.map(|_| quote!(.__main_thread()));
    let unplaced = unplaced_system(model, generic_arguments);
    let locals = (model.parameter_types().filter(|_| options.for_each.is_none()))
        .flat_map(spelling::members)
        .filter_map(|ty| probes::local_facts(ty, &to_static(ty, &model.function.sig.generics), core));
    let names = local_names(model);
    let placed = quote!(#unplaced.__place(#place) #main_thread #names #(.__note_local(#locals))*);
    let system = conditions.iter().fold(placed, |system, name| quote!(#core::IntoSystem::run_if(#system, #name)));
    quote! {
        #import
        #checks
        #(let #conditions = #condition_values;)*
        let #place = #placement;
        #(#kept)*
        #system
    }
}

/// A call that tells the system which parameter holds each `Local`, for saves know them by that.
fn local_names(model: &Model) -> Option<TokenStream> {
    let core = &model.options.core;
    let inputs = model.inputs.iter().filter(|input| input.source == Source::World && model.options.for_each.is_none());
    let members: Vec<_> =
        inputs.flat_map(|input| spelling::named_members(&input.declared.pat, &input.declared.ty)).collect();
    // Each is counted, for a user's own bundle may be spelled like one of ours.
    let counts = members.iter().map(|(name, ty)| {
        let ty = to_static(ty, &model.function.sig.generics);
        quote!((#name, (&#core::__private::Probe::<#ty>::NEW).__local_count()))
    });
    let import = core.import(&["ProbeLocalCount"]);
    let may_hold_locals = members.iter().any(|(_, ty)| spelling::may_hold_locals(ty));
    may_hold_locals.then(|| quote!(.__name_locals(&{ #import [#(#counts),*] })))
}

fn unplaced_system(model: &Model, generic_arguments: &TokenStream) -> TokenStream {
    let (options, core, signature) = (&model.options, &model.options.core, &model.function.sig);
    let inputs = || model.inputs.iter().enumerate();
    let fetched = inputs().filter(|(_, input)| input.source == Source::World).map(|(index, input)| local(index, input));
    let passed = inputs().map(|(index, input)| {
        let (local, ty) = (local(index, input), argument_type(model, input));
        let kept = quote!(#core::__private::Argument::get(&#local));
        match input.source {
            Source::World => quote!(#local),
            Source::ClonedArgument => quote!(<#ty as #core::__private::ClonedArgument>::for_one_call(#kept)),
            Source::LentArgument => kept,
        }
    });
    let call = match &options.body {
        Some(plain) => quote!(#plain::<#generic_arguments>(#(#passed),*)),
        None => body::call(model, generic_arguments, passed.collect()),
    };
    let call = quote!(move |(#(#fetched,)*)| #call);
    let types = model.parameter_types().map(|ty| to_static(ty, &signature.generics));
    let output = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => to_static(ty, &signature.generics),
    };
    if options.for_each.is_none() {
        let types = types.map(|ty| probes::ask(core, &ty, quote!(__param), &ty));
        return quote!(#core::__private::whole_system::<_, #output, _>((#(#types(),)*), #call));
    }
    let types = types.map(|ty| probes::ask(core, &ty, quote!(__row_param), &ty));
    let filter = options.filter.as_ref().map_or(quote!(()), |filter| to_static(filter, &signature.generics));
    quote!(#core::__private::for_each_system::<_, #filter, #output, _>((#(#types(),)*), #[inline(always)] #call))
}

fn checks(model: &Model) -> TokenStream {
    let core = &model.options.core;
    let types: Vec<_> = model.parameter_types().flat_map(spelling::members).collect();
    let mut checks = probes::query_terms(core, types.iter().flat_map(|ty| spelling::query_terms(ty)));
    if model.options.for_each.is_some() {
        checks.extend(probes::writes(core, types.iter().flat_map(|ty| spelling::terms(ty))));
    } else if let Some(index) = types.iter().position(|ty| spelling::as_reference(ty).is_some()) {
        let exclusive = types[index];
        let others = types.iter().enumerate().filter(|(other, _)| *other != index);
        checks.extend(others.map(|(_, ty)| probes::ask(core, quote!((#exclusive, #ty)), quote!(__side_by_side), ty)));
    }
    to_static(probes::statements(core, &checks), &model.function.sig.generics)
}
