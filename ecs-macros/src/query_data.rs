//! `#[derive(QueryData)]`

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{DeriveInput, Index, Type};

use crate::MAX_TUPLE;
use crate::borrowing::Borrowing;
use crate::lifetimes::StaticGenerics;
use crate::options::{self, Core, Mistakes};
use crate::{probes, spelling};

struct Model<'a> {
    data: Borrowing<'a>,
    core: Core,
    is_mutable: bool,
    is_valid: bool,
    /// The names of the generated structs, which the compiler's messages show.
    slices: Ident,
    view: Ident,
}

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut mistakes, mut core, mut mutable) = (Mistakes::default(), Core::default(), None);
    options::read(input, "query_data", &mut mistakes, |setting| match setting.name.as_str() {
        "mutable" => setting.flag(&mut mutable),
        _ => setting.core_or_unknown(&mut core, "`mutable` and "),
    });
    let mut data = Borrowing::parse(input, "QueryData", &mut mistakes);
    validate(&data, mutable.is_some(), &mut mistakes);
    if !mistakes.is_empty() {
        data.forget_fields();
    }
    let (checked, generic_checks) = data.check_fields(&core, |ty| field_checks(&core, ty, mutable.is_some()));
    let (slices, view) = (format_ident!("__{}Slices", input.ident), format_ident!("__{}Ref", input.ident));
    let model = Model { data, core, is_mutable: mutable.is_some(), is_valid: mistakes.is_empty(), slices, view };
    let (slices, data) = (expand_slices(&model), expand_data(&model, &generic_checks));
    quote!(#mistakes const _: () = { #checked #slices #data };)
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
    let mut checks = vec![quote!(#core::__private::data_field::<#ty>), probes::ask(core, ty, quote!(own_item), ty)];
    if is_mutable {
        checks.extend(probes::writes(core, spelling::terms(ty)));
    } else {
        checks.push(probes::ask(core, ty, quote!(read_only), ty));
    }
    checks
}

/// A struct like the user's, in which each field has the type `<Field as QueryData>::#associated`.
fn mirror(model: &Model<'_>, name: &Ident, lifetimes: &TokenStream, associated: &TokenStream) -> TokenStream {
    let (data, core) = (&model.data, &model.core);
    let StaticGenerics { parameters, predicates, .. } = &data.generics;
    let fields = data.fields.iter().zip(&data.types).map(|(field, ty)| {
        let (visibility, name, colon) = (&field.vis, &field.ident, &field.colon_token);
        quote!(#visibility #name #colon <#ty as #core::QueryData>::#associated)
    });
    let fixed = data.at(quote!('static));
    let marker = quote!(::core::marker::PhantomData<fn(#lifetimes) -> #fixed>);
    let lifetimes = if *name == model.view { quote!('__w: '__s, '__s) } else { quote!('__w) };
    let visibility = &data.input.vis;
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
    quote!(#name { #(#members: #values,)* #marker: ::core::marker::PhantomData })
}

fn is_named(data: &Borrowing<'_>) -> bool {
    data.fields.iter().any(|field| field.ident.is_some())
}

fn expand_slices(model: &Model<'_>) -> TokenStream {
    let Model { data, core, slices, .. } = model;
    let StaticGenerics { parameters, arguments, predicates } = &data.generics;
    let (members, private, item) = (&data.members, quote!(#core::__private), data.at(quote!('__w)));
    let definition = mirror(model, slices, &quote!(&'__w ()), &quote!(Slices<'__w>));
    let rows = members.iter().map(|member| quote!(unsafe { #private::Rows::row(&mut self.#member, __index) }));
    let row = data.construct(rows, model.is_valid);

    // As a tuple, the columns reach the loop as separate arguments, which are known not to alias.
    let sweep = (1..=MAX_TUPLE).contains(&members.len()).then(|| {
        let items = (0..members.len()).map(Index::from).map(|index| quote!(__items.#index));
        let item = data.construct(items, true);
        quote! {
            #[inline(always)]
            unsafe fn sweep<const __SHAPE: ::core::primitive::u8>(
                self,
                __len: ::core::primitive::usize,
                mut __body: impl ::core::ops::FnMut(Self::Item),
            ) {
                unsafe { #private::Rows::sweep::<__SHAPE>((#(self.#members,)*), __len, #[inline(always)] |__items| __body(#item)) }
            }
        }
    });
    quote! {
        #definition

        #[automatically_derived]
        impl<'__w, #parameters> #private::Rows for #slices<'__w, #arguments> where #predicates {
            type Item = #item;

            #[inline(always)]
            unsafe fn row(&mut self, __index: ::core::primitive::usize) -> Self::Item {
                #row
            }

            #sweep
        }
    }
}

fn expand_data(model: &Model<'_>, generic_checks: &TokenStream) -> TokenStream {
    let Model { data, core, slices, view, .. } = model;
    let StaticGenerics { parameters, arguments, predicates } = &data.generics;
    let (types, private, usize) = (&data.types, quote!(#core::__private), quote!(::core::primitive::usize));
    let (any, item, fixed) = (data.at(quote!('_)), data.at(quote!('__w)), data.at(quote!('static)));
    let for_each_field = |method: TokenStream, rest: TokenStream| {
        types.iter().enumerate().map(move |(index, ty)| {
            let index = Index::from(index);
            quote!(unsafe { <#ty as #core::QueryData>::#method(__pointers.#index, #rest) })
        })
    };
    let sliced = construct_mirror(data, slices, for_each_field(quote!(slices), quote!(__start, __len)));

    let (view_item, view_type, read, uses) = if model.is_mutable {
        let definition = mirror(model, view, &quote!(&'__w (), &'__s ()), &quote!(Ref<'__w, '__s>));
        let read = construct_mirror(data, view, for_each_field(quote!(read), quote!(__row)));
        // A field that is read only through the view is not dead.
        let members = &data.members;
        let uses = quote!(let _ = |__data: &Self| { #(let _ = &__data.#members;)* };);
        (definition, quote!(#view<'__w, '__s, #arguments>), read, uses)
    } else {
        // `field_checks` makes this impl sound, and handing out items from a shared query too.
        let read_only = quote!(unsafe impl<#parameters> #core::ReadOnlyQueryData for #any where #predicates {});
        let read = quote!(unsafe { #private::Rows::row(&mut Self::slices(__pointers, __row, 1), 0) });
        (read_only, item.clone(), read, quote!())
    };
    quote! {
        // Structs of their own keep the types of private fields out of the impl's interface.
        pub struct __Pointers<#parameters>(
            #(<#types as #core::QueryData>::Pointers,)*
            ::core::marker::PhantomData<fn() -> #fixed>,
        ) where #predicates;

        #[automatically_derived]
        impl<#parameters> ::core::marker::Copy for __Pointers<#arguments> where #predicates {}

        #[automatically_derived]
        impl<#parameters> ::core::clone::Clone for __Pointers<#arguments> where #predicates {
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
            type Pointers = __Pointers<#arguments>;
            const WIDTH: #usize = 0 #(+ <#types as #core::QueryData>::WIDTH)*;

            fn describe(__builder: &mut #private::Builder) {
                #generic_checks
                #uses
                #(<#types as #core::QueryData>::describe(__builder);)*
            }

            #[inline(always)]
            unsafe fn locate(__columns: &mut #private::TableColumns<'_>) -> Self::Pointers {
                __Pointers(#(unsafe { <#types as #core::QueryData>::locate(__columns) },)* ::core::marker::PhantomData)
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
