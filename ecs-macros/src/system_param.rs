//! `#[derive(SystemParam)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Index};

use crate::borrowing::Borrowing;
use crate::field_types::FieldTypes;
use crate::lifetimes::StaticGenerics;
use crate::options::{self, Core, Mistakes};
use crate::{probes, spelling};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core) = (Mistakes::default(), Core::default());
    options::read(input, "system_param", &mut mistakes, |setting| setting.core_or_unknown(&mut core, ""));
    let mut model = Borrowing::parse(input, "SystemParam", &mut mistakes);
    for field in &model.fields {
        spelling::check_single_is_static(&field.ty, &mut mistakes);
        spelling::check_aliasing(&spelling::query_terms(&field.ty), &mut mistakes);
    }
    if !mistakes.is_empty() {
        model.forget_fields();
    }
    let expansion = expand(&model, &core, mistakes.is_empty());
    quote!(#mistakes #expansion)
}

fn expand(model: &Borrowing<'_>, core: &Core, is_valid: bool) -> TokenStream {
    let FieldTypes { items, generic_checks, types } = model.field_types(core, |ty| {
        [vec![quote!(#core::__private::param_field::<#ty>)], probes::query_terms(core, spelling::query_terms(ty))]
            .concat()
    });
    let StaticGenerics { parameters, arguments, predicates } = &model.generics;
    let (private, standard) = (quote!(#core::__private), core.standard());
    let (any, item, marker) = (model.at(quote!('_)), model.at(quote!('__w)), model.marker(&quote!()));
    let fetches = types.iter().enumerate().map(|(index, ty)| {
        let index = Index::from(index);
        quote!(unsafe { <#ty as #core::SystemParam>::fetch(&__state.#index, __context) }?)
    });
    let locals = model.fields.iter().zip(&types).filter_map(|(field, ty)| spelling::local_facts(&field.ty, ty, core));
    let names = model.fields.iter().map(|field| field.ident.as_ref().map(spelling::saved_name).unwrap_or_default());
    let counts: Vec<_> = types.iter().map(|ty| quote!(<#ty as #core::SystemParam>::__LOCALS)).collect();
    let value = model.construct(fetches, is_valid);
    // The compiler compares this type with the trait's, so an `Ok` that is reached through it is the real one.
    let result = quote!(#standard::result::Result<Self::Item<'__w>, #private::Abort>);
    quote! {
        #items

        // A struct of its own keeps the types of private fields out of the impl's interface.
        pub struct __State<#parameters>(#(<#types as #core::SystemParam>::State,)* #marker) where #predicates;

        // Each field declares what it fetches, and gets its own state once.
        #[automatically_derived]
        unsafe impl<#parameters> #core::SystemParam for #any where #predicates {
            type Item<'__w> = #item;
            type State = __State<#arguments>;
            const __LOCALS: #standard::primitive::usize = 0 #(+ #counts)*;

            fn declare(__params: &mut #private::Params) -> Self::State {
                #generic_checks
                let __state = __State(#(<#types as #core::SystemParam>::declare(__params),)* ([],));
                #(__params.__note_local(#locals);)*
                __params.__name_locals(&[#((#names, #counts)),*]);
                __state
            }

            #[inline]
            unsafe fn fetch<'__w>(__state: &'__w Self::State, __context: &'__w #private::Context<'__w>) -> #result {
                <#result>::Ok(#value)
            }
        }

        // Without the `for`, a bound that does not hold would be an error here, and not where it is needed.
        #[automatically_derived]
        unsafe impl<#parameters> #core::ReadOnlySystemParam for #any
        where #predicates #(for<'__w> #types: #core::ReadOnlySystemParam,)* {
            const IS_READ_ONLY_PARAM: () = ();
        }

        #[automatically_derived]
        impl<#parameters __Exclusive> #private::StandsBeside<__Exclusive> for #any
        where #predicates #(#types: #private::StandsBeside<__Exclusive>,)* {}
    }
}
