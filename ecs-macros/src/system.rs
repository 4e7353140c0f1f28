//! `#[system]`

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Expr, FnArg, GenericParam, ItemFn, PatType, Type};

use crate::group::Placement;
use crate::options::{Core, Mistakes, Setting};

const KNOWN: &str = "`for_each`, `filter = F`, `group = G`, `before = s`, `after = s`, `first`, `last`, `run_if = f`, `main_thread` and ";

#[derive(Default)]
struct Options {
    core: Core,
    for_each: Option<Span>,
    main_thread: Option<Span>,
    filter: Option<Type>,
    conditions: Vec<Expr>,
    placement: Placement<Expr>,
}

pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let Ok(function) = syn::parse2::<ItemFn>(item.clone()) else {
        mistakes.add(Span::call_site(), "`#[system]` goes on a function");
        return quote!(#mistakes #item);
    };
    let options = parse(options, &mut mistakes);
    validate(&function, &options, &mut mistakes);
    let expansion = expand(&function, &options, mistakes.is_empty());
    quote!(#mistakes #expansion)
}

fn parse(tokens: TokenStream, mistakes: &mut Mistakes) -> Options {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        let setting = Setting::new(meta);
        match setting.name.as_str() {
            "for_each" => setting.flag(&mut options.for_each),
            "main_thread" => setting.flag(&mut options.main_thread),
            "filter" => setting.once(&mut options.filter),
            "run_if" => setting.repeated(&mut options.conditions),
            _ => options.placement.parse(&setting).unwrap_or_else(|| setting.core_or_unknown(&mut options.core, KNOWN)),
        }
    });
    mistakes.check(parser.parse2(tokens));
    options
}

fn validate(function: &ItemFn, options: &Options, mistakes: &mut Mistakes) {
    options.placement.validate(&function.sig.ident, mistakes);
    if let (Some(filter), None) = (&options.filter, options.for_each) {
        mistakes.on(filter, "`filter` is for `for_each` systems; add `for_each`, or put the filter in the `Query`");
    }
}

fn parameters(function: &ItemFn) -> impl Iterator<Item = &PatType> {
    function.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

fn expand(function: &ItemFn, options: &Options, is_valid: bool) -> TokenStream {
    let ItemFn { attrs, vis, sig, block, .. } = function;
    let (core, name, inputs, output) = (&options.core, &sig.ident, &sig.inputs, &sig.output);
    let (generics, bounds) = (&sig.generics, &sig.generics.where_clause);
    let arguments = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    let types: Vec<_> = parameters(function).map(|parameter| &parameter.ty).collect();
    let names: Vec<_> =
        types.iter().enumerate().map(|(index, ty)| format_ident!("__parameter{index}", span = ty.span())).collect();
    let call = quote!(|(#(#names,)*)| __body::<#(#arguments),*>(#(#names),*));

    let inline = options.for_each.map(|_| quote!(#[inline(always)]));
    let mut system = if options.for_each.is_some() {
        let filter = options.filter.as_ref().map_or(quote!(()), |filter| quote!(#filter));
        quote!(#core::__private::for_each_system::<#core::__private::ParamList<(#(#types,)*)>, #filter, _, _>(#inline #call))
    } else {
        quote!(#core::__private::whole_system::<(#(#types,)*), _, _>(#call))
    };
    let lazily = |system: &Expr| quote_spanned!(system.span()=> || #core::IntoSystem::into_system(#system));
    let placement = options.placement.expand(
        core,
        |system| {
            let system = lazily(system);
            quote!(.before(#system))
        },
        |system| {
            let system = lazily(system);
            quote!(.after(#system))
        },
    );
    let main_thread = options.main_thread.map(|_| quote!(.__main_thread()));
    system = quote!(#system.__place(#placement) #main_thread);
    for condition in &options.conditions {
        system = quote!(#core::IntoSystem::run_if(#system, #condition));
    }
    if !is_valid {
        system = quote!(::core::unreachable!());
    }

    quote! {
        #(#attrs)*
        #vis fn #name #generics () -> #core::System #bounds {
            #inline
            #[allow(dead_code, clippy::too_many_arguments, clippy::type_complexity)]
            fn __body #generics (#inputs) #output #bounds #block

            #system
        }
    }
}
