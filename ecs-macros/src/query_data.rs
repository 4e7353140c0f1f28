//! `#[derive(QueryData)]`

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{DeriveInput, Index, Type};

use crate::MAX_TUPLE;
use crate::borrowing::Borrowing;
use crate::field_types::FieldTypes;
use crate::lifetimes::StaticGenerics;
use crate::options::{self, Core, Mistakes};
use crate::{hygiene, probes, spelling};

struct Model<'a> {
    data: Borrowing<'a>,
    /// The types of the fields, at `'static`.
    types: Vec<TokenStream>,
    core: Core,
    is_mutable: bool,
    /// The names of the generated structs, which the compiler's messages show.
    slices: Ident,
    rows: Ident,
    view: Ident,
    stage: Ident,
}

pub(crate) fn derive(input: &DeriveInput, mistakes: &mut Mistakes) -> TokenStream {
    let (mut core, mut mutable) = (Core::default(), None);
    options::read(input, "query_data", mistakes, |setting| match setting.name.as_str() {
        "mutable" => setting.flag(&mut mutable),
        _ => setting.core_or_unknown(&mut core, "`mutable` and "),
    });
    let mut data = Borrowing::parse(input, "QueryData", mistakes);
    validate(&data, mutable.is_some(), mistakes);
    data.forget_fields_after(mistakes);
    let FieldTypes { items, generic_checks, types } =
        data.field_types(&core, |ty| field_checks(&core, ty, mutable.is_some()));
    let [slices, rows, view, stage] =
        ["Slices", "Rows", "Ref", "Stage"].map(|suffix| format_ident!("__{}{suffix}", input.ident));
    let model = Model { data, types, core, is_mutable: mutable.is_some(), slices, rows, view, stage };
    let (slices, data) = (expand_slices(&model), expand_data(&model, &generic_checks));
    quote!(#items #slices #data)
}

fn validate(data: &Borrowing<'_>, is_mutable: bool, mistakes: &mut Mistakes) {
    let terms: Vec<_> = data.fields.iter().flat_map(|field| spelling::terms(&field.ty)).collect();
    spelling::check_aliasing(&terms, mistakes);
    if !is_mutable
        && mistakes.is_empty()
        && let Some(term) = terms.iter().find(|term| term.mutability.is_some())
    {
        mistakes.on(term, "this field writes; add `#[query_data(mutable)]` to the struct");
    }
}

fn field_checks(core: &Core, ty: &Type, is_mutable: bool) -> Vec<TokenStream> {
    let mut checks = vec![quote!(#core::__private::data_field::<#ty>), probes::ask(core, ty, quote!(__own_item), ty)];
    if is_mutable {
        checks.extend(probes::writes(core, spelling::terms(ty)));
    }
    checks
}

/// A struct like the user's, in which each field has the type that `field_type` makes of `<Field as QueryData>`.
fn mirror(model: &Model<'_>, name: &Ident, field_type: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
    let (data, core) = (&model.data, &model.core);
    let StaticGenerics { parameters, predicates, .. } = &data.generics;
    let fields = data.fields.iter().zip(&model.types).map(|(field, ty)| {
        let (visibility, name, colon) =
            (hygiene::generated(&field.vis), &field.ident, field.ident.as_ref().map(|_| quote!(:)));
        let ty = field_type(quote!(<#ty as #core::QueryData>));
        quote!(#visibility #name #colon #ty)
    });
    let (lifetimes, marker) = match *name == model.view {
        true => (quote!('__w: '__s, '__s), data.marker(&quote!(&'__w (), &'__s ()))),
        false => (quote!('__w), data.marker(&quote!(&'__w ()))),
    };
    let visibility = hygiene::generated(&data.input.vis);
    let head = quote!(#visibility struct #name<#lifetimes, #parameters>);
    if is_named(data) {
        quote!(#head where #predicates { #(#fields,)* __marker: #marker })
    } else {
        quote!(#head (#(#fields,)* #marker) where #predicates;)
    }
}

fn construct_mirror(data: &Borrowing<'_>, name: &Ident, values: impl Iterator<Item = TokenStream>) -> TokenStream {
    let (members, last) = (&data.members, Index::from(data.members.len()));
    let marker = if is_named(data) { quote!(__marker) } else { quote!(#last) };
    quote!(#name { #(#members: #values,)* #marker: ([],) })
}

fn is_named(data: &Borrowing<'_>) -> bool {
    data.fields.iter().any(|field| field.ident.is_some())
}

fn expand_slices(model: &Model<'_>) -> TokenStream {
    let Model { data, types, core, slices, rows: name, stage, .. } = model;
    let StaticGenerics { parameters, arguments, predicates } = &data.generics;
    let (members, private, item) = (&data.members, quote!(#core::__private), data.at(quote!('__w)));
    let standard = core.standard();
    let slices = mirror(model, slices, |field| quote!(#field::Slices<'__w>));
    let definition = mirror(model, name, |field| quote!(#field::Rows<'__w>));
    let rows = members.iter().map(|member| quote!(unsafe { #private::Rows::row(&mut self.#member, __index) }));
    let row = data.construct(rows);
    let stage_definition = mirror(model, stage, |field| quote!(<#field::Rows<'__w> as #private::Rows>::Stage));
    let empty_stage = construct_mirror(data, stage, members.iter().map(|_| quote!(#private::Stage::empty())));
    let staged_rows = members.iter().map(|member| {
        quote!(unsafe { #private::Rows::staged_row::<__SHAPE>(&mut self.#member, __at, &mut __stage.#member, false) })
    });
    let staged_row = data.construct(staged_rows);
    let any_field = |flag: TokenStream| quote!(const #flag: #standard::primitive::bool = false #(| <<#types as #core::QueryData>::Rows<'__w> as #private::Rows>::#flag)*;);
    let flags = [quote!(IS_SPLIT), quote!(COPIES)].map(any_field);

    // As a tuple, the columns reach the loop as separate arguments, which are known not to alias.
    let sweep = (1..=MAX_TUPLE).contains(&members.len()).then(|| {
        let items = (0..members.len()).map(Index::from).map(|index| quote!(__items.#index));
        let item = data.construct(items);
        quote! {
            #[inline(always)]
            unsafe fn sweep<const __SHAPE: #standard::primitive::u8>(
                self,
                __rows: #standard::ops::Range<#standard::primitive::usize>,
                mut __body: impl #standard::ops::FnMut(Self::Item),
            ) {
                unsafe { #private::Rows::sweep::<__SHAPE>((#(self.#members,)*), __rows, #[inline(always)] |__items| __body(#item)) }
            }
        }
    });
    quote! {
        #slices
        #definition
        #stage_definition

        #[automatically_derived]
        impl<'__w, #parameters> #private::Stage for #stage<'__w, #arguments> where #predicates {
            #[inline(always)]
            fn empty() -> Self {
                #empty_stage
            }
        }

        #[automatically_derived]
        impl<'__w, #parameters> #private::Rows for #name<'__w, #arguments> where #predicates {
            type Item = #item;
            type Stage = #stage<'__w, #arguments>;
            #(#flags)*

            #[inline(always)]
            unsafe fn staged_row<const __SHAPE: #standard::primitive::u8>(
                &mut self,
                __at: #private::RowPlace,
                __stage: &mut Self::Stage,
                _: #standard::primitive::bool,
            ) -> Self::Item {
                #staged_row
            }

            #[inline(always)]
            unsafe fn row(&mut self, __index: #standard::primitive::usize) -> Self::Item {
                #row
            }

            #sweep
        }
    }
}

fn expand_data(model: &Model<'_>, generic_checks: &TokenStream) -> TokenStream {
    let Model { data, types, core, slices, rows, view, .. } = model;
    let StaticGenerics { parameters, arguments, predicates } = &data.generics;
    let (private, standard) = (quote!(#core::__private), core.standard());
    let usize = quote!(#standard::primitive::usize);
    let (any, item, marker) = (data.at(quote!('_)), data.at(quote!('__w)), data.marker(&quote!()));
    let for_each_field = |method: TokenStream, rest: TokenStream| {
        types.iter().enumerate().map(move |(index, ty)| {
            let index = Index::from(index);
            quote!(unsafe { <#ty as #core::QueryData>::#method(__pointers.#index, #rest) })
        })
    };
    let sliced = construct_mirror(data, slices, for_each_field(quote!(slices), quote!(__start, __len)));
    let looped = construct_mirror(data, rows, for_each_field(quote!(rows), quote!(__start, __len)));

    let (view_item, view_type, read, uses) = if model.is_mutable {
        let definition = mirror(model, view, |field| quote!(#field::Ref<'__w, '__s>));
        let read = construct_mirror(data, view, for_each_field(quote!(read), quote!(__row)));
        // A field that is read only through the view is not dead.
        let members = &data.members;
        let uses = quote!(let _ = |__data: &Self| { #(let _ = &__data.#members;)* };);
        (definition, quote!(#view<'__w, '__s, #arguments>), read, uses)
    } else {
        // `read_item` compiles only for a field that writes nothing, which is what makes this impl sound.
        let read = data.construct(for_each_field(quote!(read_item), quote!(__row)));
        let read_only = quote! {
            #[automatically_derived]
            unsafe impl<#parameters> #core::ReadOnlyQueryData for #any where #predicates {
                const IS_READ_ONLY_DATA: () = ();
            }
        };
        (read_only, item.clone(), read, quote!())
    };
    quote! {
        // Structs of their own keep the types of private fields out of the impl's interface.
        pub struct __Pointers<#parameters>(
            #(<#types as #core::QueryData>::Pointers,)*
            #marker,
        ) where #predicates;

        #[automatically_derived]
        impl<#parameters> #standard::marker::Copy for __Pointers<#arguments> where #predicates {}

        #[automatically_derived]
        impl<#parameters> #standard::clone::Clone for __Pointers<#arguments> where #predicates {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        #view_item

        // The terms of the fields, in order, as for a tuple.
        #[automatically_derived]
        unsafe impl<#parameters> #core::QueryData for #any where #predicates {
            type Item<'__w> = #item;
            type Ref<'__w: '__s, '__s> = #view_type;
            type Slices<'__w> = #slices<'__w, #arguments>;
            type Rows<'__w> = #rows<'__w, #arguments>;
            type Pointers = __Pointers<#arguments>;
            const WIDTH: #usize = 0 #(+ <#types as #core::QueryData>::WIDTH)*;
            const TESTS_ROWS: #standard::primitive::bool = false #(| <#types as #core::QueryData>::TESTS_ROWS)*;

            fn describe(__builder: &mut #private::QueryBuilder) {
                #generic_checks
                #uses
                #(<#types as #core::QueryData>::describe(__builder);)*
            }

            #[inline(always)]
            unsafe fn locate(__columns: &mut #private::TableColumns<'_>) -> Self::Pointers {
                __Pointers(#(unsafe { <#types as #core::QueryData>::locate(__columns) },)* ([],))
            }

            #[inline(always)]
            unsafe fn rows<'__w>(__pointers: Self::Pointers, __start: #usize, __len: #usize) -> Self::Rows<'__w> {
                #looped
            }

            #[inline(always)]
            unsafe fn slices<'__w>(__pointers: Self::Pointers, __start: #usize, __len: #usize) -> Self::Slices<'__w> {
                #sliced
            }

            #[inline(always)]
            unsafe fn read<'__w: '__s, '__s>(__pointers: Self::Pointers, __row: #usize) -> Self::Ref<'__w, '__s> {
                #read
            }
        }
    }
}
