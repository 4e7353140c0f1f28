//! Turns the user's function into one that makes a `System`, with the body as a function inside it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Pat, PatType, ReturnType, Type, parse_quote};

use super::{Input, Model, Source};
use crate::lifetimes::{StaticGenerics, to_static};
use crate::{probes, spelling};

/// The attributes that are about the item that callers see. Lint levels reach the body from there. All others, such as
/// `#[cold]` or a profiler's, are about the body.
const OUTER_ATTRIBUTES: [&str; 10] =
    ["doc", "cfg", "cfg_attr", "allow", "expect", "warn", "deny", "forbid", "deprecated", "must_use"];

/// After a mistake there is still a function to call and a body to check, so that no further errors follow.
pub(super) fn expand(model: &Model, is_valid: bool) -> TokenStream {
    let (core, function) = (&model.options.core, &model.function);
    let (visibility, keyword, name) = (&function.vis, &function.sig.fn_token, &function.sig.ident);
    let StaticGenerics { parameters, arguments: generic_arguments, predicates } =
        StaticGenerics::new(&function.sig.generics);
    let attributes = function.attrs.iter().filter(|attribute| is_outer(attribute));
    let arguments = arguments(model).map(|(index, input)| {
        let (name, ty) = (argument_name(index, input), argument_type(model, input));
        quote!(#name: #ty)
    });
    let body = function.sig.receiver().is_none().then(|| body(model));
    let system = if is_valid { system(model, &generic_arguments) } else { quote!(::core::unreachable!()) };
    // With the user's braces the function is the user's own, and is reported if nothing uses it.
    let block = quote_spanned!(function.block.span()=> { #body #system });
    quote! {
        #(#attributes)*
        #visibility #keyword #name<#parameters>(#(#arguments),*) -> #core::System where #predicates #block
    }
}

fn is_outer(attribute: &Attribute) -> bool {
    OUTER_ATTRIBUTES.iter().any(|name| attribute.path().is_ident(name))
}

fn arguments(model: &Model) -> impl Iterator<Item = (usize, &Input)> {
    model.inputs.iter().enumerate().filter(|(_, input)| input.source != Source::World)
}

/// The user's name, so that the docs show it and a `run_if` closure can use it; unless it says that it is unused.
fn argument_name(index: usize, input: &Input) -> Ident {
    match &*input.declared.pat {
        Pat::Ident(binding) if !binding.ident.to_string().starts_with('_') => binding.ident.clone(),
        _ => format_ident!("argument{index}", span = Span::mixed_site()),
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
    format_ident!("input{index}", span = Span::mixed_site().located_at(input.declared.ty.span()))
}

fn body(model: &Model) -> TokenStream {
    let (function, signature) = (&model.function, &model.function.sig);
    let mut attributes: Vec<_> = function.attrs.iter().filter(|attribute| !is_outer(attribute)).cloned().collect();
    if model.options.for_each.is_some() {
        // The tuned loop needs the body inlined. Only an explicit `#[inline(never)]` overrules that.
        attributes.retain(|attribute| !attribute.meta.require_path_only().is_ok_and(|path| path.is_ident("inline")));
        if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
            attributes.push(parse_quote!(#[inline(always)]));
        }
    }
    let inputs = model.inputs.iter().map(|input| match (input.source, &input.declared) {
        (Source::LentArgument, PatType { attrs, pat, ty, .. }) if let Pat::Ident(binding) = &**pat => {
            let name = &binding.ident;
            quote!(#(#attrs)* #name: &#ty)
        }
        (_, declared) => declared.to_token_stream(),
    });
    let (asyncness, safety, output, block) =
        (&signature.asyncness, &signature.safety, &signature.output, &function.block);
    // With the user's own `fn`, clippy looks at the body as at any function.
    let keyword = &signature.fn_token;
    let (generics, bounds) = (&signature.generics, &signature.generics.where_clause);
    quote! {
        #(#attributes)*
        #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::needless_pass_by_value, clippy::ptr_arg)]
        #[allow(clippy::trivially_copy_pass_by_ref, clippy::ref_option, clippy::inline_always, clippy::missing_const_for_fn)]
        #[allow(clippy::extra_unused_type_parameters)]
        #asyncness #safety #keyword __body #generics(#(#inputs),*) #output #bounds #block
    }
}

fn system(model: &Model, generic_arguments: &TokenStream) -> TokenStream {
    let (options, core) = (&model.options, &model.options.core);
    let checks = checks(model);

    // The conditions come first, so that they can copy an argument before the system takes it.
    let conditions: Vec<_> = (options.conditions.iter().enumerate())
        .map(|(index, condition)| {
            format_ident!("condition{index}", span = Span::mixed_site().located_at(condition.span()))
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
    let main_thread = options.main_thread.map(|_| quote!(.__main_thread()));
    let unplaced = unplaced_system(model, generic_arguments);
    let locals = (model.parameter_types().filter(|_| options.for_each.is_none()))
        .filter_map(|ty| spelling::local_cloner(ty, &to_static(ty, &model.function.sig.generics), core));
    let placed = quote!(#unplaced.__place(#placement) #main_thread #(.__note_local(#locals))*);
    let system = conditions.iter().fold(placed, |system, name| quote!(#core::IntoSystem::run_if(#system, #name)));
    quote! {
        #[allow(unused_imports)]
        use #core::__private::Refused as _;
        #checks
        #(let #conditions = #condition_values;)*
        #(#kept)*
        #system
    }
}

fn unplaced_system(model: &Model, generic_arguments: &TokenStream) -> TokenStream {
    let (options, core, signature) = (&model.options, &model.options.core, &model.function.sig);
    let inputs = || model.inputs.iter().enumerate();
    let fetched = inputs().filter(|(_, input)| input.source == Source::World).map(|(index, input)| local(index, input));
    let passed = inputs().map(|(index, input)| {
        let (local, ty) = (local(index, input), argument_type(model, input));
        match input.source {
            Source::World => quote!(#local),
            Source::ClonedArgument => quote!(<#ty as #core::__private::ClonedArgument>::for_one_call(#local.get())),
            Source::LentArgument => quote!(#local.get()),
        }
    });
    let call = quote!(move |(#(#fetched,)*)| __body::<#generic_arguments>(#(#passed),*));
    let types = model.parameter_types().map(|ty| to_static(ty, &signature.generics));
    let output = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => to_static(ty, &signature.generics),
    };
    if options.for_each.is_none() {
        let types = types.map(|ty| probes::ask(core, &ty, quote!(param), &ty));
        return quote!(#core::__private::whole_system::<_, #output, _>((#(#types(),)*), #call));
    }
    let types = types.map(|ty| probes::ask(core, &ty, quote!(row_param), &ty));
    let filter = options.filter.as_ref().map_or(quote!(()), |filter| to_static(filter, &signature.generics));
    quote!(#core::__private::for_each_system::<_, #filter, #output, _>((#(#types(),)*), #[inline(always)] #call))
}

fn checks(model: &Model) -> TokenStream {
    let core = &model.options.core;
    let types: Vec<_> = model.parameter_types().collect();
    let mut checks = probes::writes(core, types.iter().flat_map(|ty| spelling::query_terms(ty)));
    if model.options.for_each.is_some() {
        checks.extend(probes::writes(core, types.iter().flat_map(|ty| spelling::terms(ty))));
    } else if let Some(index) = types.iter().position(|ty| spelling::as_reference(ty).is_some()) {
        let exclusive = types[index];
        let others = types.iter().enumerate().filter(|(other, _)| *other != index);
        checks.extend(others.map(|(_, ty)| probes::ask(core, quote!((#exclusive, #ty)), quote!(side_by_side), ty)));
    }
    to_static(probes::statements(core, &checks), &model.function.sig.generics)
}
