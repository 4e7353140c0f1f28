//! `#[derive(SystemParam)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Index};

use crate::borrowing::Borrowing;
use crate::field_types::FieldTypes;
use crate::lifetimes::{StaticGenerics, to_static};
use crate::options::{Core, Mistakes};
use crate::{hygiene, probes, spelling};

pub(crate) fn derive(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let core = Core::read(input, "system_param", mistakes);
    let mut model = Borrowing::parse(input, "SystemParam", mistakes);
    for field in &model.fields {
        spelling::check_single_is_static(&field.ty, mistakes);
        spelling::check_aliasing(&spelling::query_terms(&field.ty), mistakes);
    }
    model.forget_fields_after(mistakes);
    expand(&model, &core)
}

fn expand(model: &Borrowing<'_>, core: &Core) -> TokenStream {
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
    let locals = model.fields.iter().zip(&types).flat_map(|(field, ty)| match &spelling::members(&field.ty)[..] {
        [only] if std::ptr::eq(*only, &field.ty) => vec![probes::local_facts(only, ty, core)],
        members => Vec::from_iter(
            members.iter().map(|ty| probes::local_facts(ty, &to_static(ty, &model.input.generics), core)),
        ),
    });
    let locals = locals.flatten();
    let names = model.fields.iter().map(|field| field.ident.as_ref().map(spelling::saved_name).unwrap_or_default());
    let counts: Vec<_> = types.iter().map(|ty| quote!(<#ty as #core::SystemParam>::__LOCALS)).collect();
    let value = model.construct(fetches);
    // The compiler compares this type with the trait's, so an `Ok` that is reached through it is the real one.
    let result = quote!(#standard::result::Result<Self::Item<'__w>, #private::Abort>);
    let row_param = model.is_valid.then(|| expand_row_param(model, core, &types));
    quote! {
        #items
        #row_param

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

/// Lets a `for_each` system take the struct, if it could take each field. No such field is a term of its row.
fn expand_row_param(model: &Borrowing<'_>, core: &Core, types: &[TokenStream]) -> TokenStream {
    let StaticGenerics { parameters, arguments, predicates } = &model.generics;
    let (private, standard) = (quote!(#core::__private), core.standard());
    let (any, item) = (model.at(quote!('_)), model.at(quote!('__w)));
    let (marker, borrow) = (model.marker(&quote!()), model.marker(&quote!(&'__w ())));
    let visibility = hygiene::generated(&model.input.vis);
    let bounds = quote!(where #predicates #(
        for<'__v> #types: #private::RowParam<Item<'__v> = <#types as #core::SystemParam>::Item<'__v>>,
    )*);
    let fields: Vec<_> = types.iter().map(|ty| quote!(<#ty as #private::RowParam>)).collect();
    let indices: Vec<_> = (0..types.len()).map(Index::from).collect();
    let rows = indices.iter().map(|index| quote!(unsafe { #private::Rows::row(&mut self.#index, __index) }));
    let (row, usize) = (model.construct(rows), quote!(#standard::primitive::usize));
    let (state, piece) = (quote!(<Self as #private::RowParam>::State), quote!(<Self as #private::RowParam>::Piece));
    let result = quote!(#standard::result::Result<#piece<'__w>, #private::Abort>);
    quote! {
        pub struct __RowState<#parameters>(#(#fields::State,)* #marker) #bounds;
        pub struct __Piece<'__w, #parameters>(#(#fields::Piece<'__w>,)* #borrow) #bounds;
        #visibility struct __Rows<'__w, #parameters>(#(#fields::Rows<'__w>,)* #borrow) #bounds;

        #[automatically_derived]
        impl<'__w, #parameters> #private::Rows for __Rows<'__w, #arguments> #bounds {
            type Item = #item;
            type Stage = ();

            #[inline(always)]
            unsafe fn row(&mut self, __index: #usize) -> Self::Item {
                #row
            }
        }

        // Each field keeps the rules for itself, with its own state and its own share of the piece.
        #[automatically_derived]
        unsafe impl<#parameters> #private::RowParam for #any #bounds {
            type Item<'__w> = #item;
            type State = __RowState<#arguments>;
            type Piece<'__w> = __Piece<'__w, #arguments>;
            type Rows<'__w> = __Rows<'__w, #arguments>;
            const LOOKS_UP: #standard::primitive::bool = false #(| #fields::LOOKS_UP)*;

            fn declare_state(__params: &mut #private::Params) -> #state {
                __RowState(#(#fields::declare_state(__params),)* ([],))
            }

            #[inline]
            unsafe fn begin_piece<'__w>(__state: &'__w #state, __context: &'__w #private::Context<'__w>) -> #result {
                <#result>::Ok(__Piece(#(unsafe { #fields::begin_piece(&__state.#indices, __context) }?,)* ([],)))
            }

            #[inline(always)]
            unsafe fn rows<'__w>(
                __piece: &mut #piece<'__w>,
                __columns: &mut #private::TableColumns<'__w>,
                __run: #private::Run,
            ) -> <Self as #private::RowParam>::Rows<'__w> {
                __Rows(#(unsafe { #fields::rows(&mut __piece.#indices, __columns, __run) },)* ([],))
            }

            #[inline]
            fn end_piece(__piece: #piece<'_>, __state: &#state, __context: &#private::Context<'_>, __number: #usize) {
                #(#fields::end_piece(__piece.#indices, &__state.#indices, __context, __number);)*
            }
        }
    }
}
