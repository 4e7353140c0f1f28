//! What `#[derive(SystemParam)]` and `#[derive(QueryData)]` share: a struct whose fields borrow from the world.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Data, DeriveInput, Field, Fields, Member, Type};

use crate::lifetimes::{StaticGenerics, to_static};
use crate::options::{Core, Mistakes};
use crate::{probes, spelling};

pub(crate) struct Borrowing<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) fields: Vec<&'a Field>,
    pub(crate) members: Vec<Member>,
    /// The types of the fields, at `'static`.
    pub(crate) types: Vec<TokenStream>,
    pub(crate) generics: StaticGenerics,
}

impl<'a> Borrowing<'a> {
    pub(crate) fn parse(input: &'a DeriveInput, derive: &str, mistakes: &mut Mistakes) -> Self {
        let fields = if let Data::Struct(data) = &input.data {
            &data.fields
        } else {
            mistakes.on(
                &input.ident,
                format!("only a struct can derive `{derive}`; make the alternatives `Option` fields"),
            );
            &Fields::Unit
        };
        if let Some(extra) = input.generics.lifetimes().nth(1) {
            mistakes.on(extra, format!("a struct that derives `{derive}` has one lifetime; use the first throughout"));
        }
        for field in fields {
            spelling::check_not_static(&field.ty, "give the struct a lifetime, and use that", mistakes);
        }
        let mut generics = StaticGenerics::new(&input.generics);
        let names = input.generics.type_params().map(|parameter| &parameter.ident);
        generics.predicates.extend(quote!(#(#names: 'static,)*));
        Self {
            input,
            fields: fields.iter().collect(),
            members: fields.members().collect(),
            types: fields.iter().map(|field| to_static(&field.ty, &input.generics)).collect(),
            generics,
        }
    }

    /// Gives a constant in which the fields are checked, and statements that check those that depend on a generic
    /// parameter. The former's types are then gated, so that a bad one is reported there alone.
    pub(crate) fn check_fields(
        &mut self,
        core: &Core,
        checks_for: impl Fn(&Type) -> Vec<TokenStream>,
    ) -> (TokenStream, TokenStream) {
        let generics = &self.input.generics;
        let (mut concrete, mut generic) = (Vec::new(), Vec::new());
        for (field, ty) in self.fields.iter().zip(&mut self.types) {
            if mentions_any(ty.clone(), &self.generics.arguments) {
                generic.extend(checks_for(&field.ty));
            } else {
                concrete.extend(checks_for(&field.ty));
                *ty = quote!(#core::__private::Gated<__CHECKED, #ty>);
            }
        }
        let [concrete, generic] =
            [concrete, generic].map(|checks| to_static(probes::statements(core, &checks), generics));
        (quote!(const __CHECKED: ::core::primitive::bool = { #concrete true };), generic)
    }

    /// The struct's type at one lifetime.
    pub(crate) fn at(&self, lifetime: TokenStream) -> TokenStream {
        let (name, arguments) = (&self.input.ident, &self.generics.arguments);
        let lifetimes = self.input.generics.lifetimes().map(|_| &lifetime);
        quote!(#name<#(#lifetimes,)* #arguments>)
    }

    /// Leaves the fields out, for the impl that stands in after a mistake.
    pub(crate) fn forget_fields(&mut self) {
        (self.fields, self.members, self.types) = Default::default();
    }

    /// The struct, made of one value for each field.
    pub(crate) fn construct(&self, values: impl Iterator<Item = TokenStream>, is_valid: bool) -> TokenStream {
        let (name, members) = (&self.input.ident, &self.members);
        if is_valid { quote!(#name { #(#members: #values),* }) } else { quote!(::core::unreachable!()) }
    }
}

fn mentions_any(tokens: TokenStream, names: &TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => names.clone().into_iter().any(|name| word == name.to_string()),
        TokenTree::Group(group) => mentions_any(group.stream(), names),
        _ => false,
    })
}
