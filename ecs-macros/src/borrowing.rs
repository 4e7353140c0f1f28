//! What `#[derive(SystemParam)]` and `#[derive(QueryData)]` share: a struct whose fields borrow from the world.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Field, Fields, Member, Type};

use crate::field_types::FieldTypes;
use crate::lifetimes::StaticGenerics;
use crate::options::{Core, Mistakes};
use crate::{hygiene, spelling};

pub(crate) struct Borrowing<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) fields: Vec<&'a Field>,
    pub(crate) members: Vec<Member>,
    pub(crate) generics: StaticGenerics,
    pub(crate) is_valid: bool,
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
        Self { input, fields: fields.iter().collect(), members: hygiene::members(fields), generics, is_valid: true }
    }

    /// The types of the fields, at `'static`.
    pub(crate) fn field_types(&self, core: &Core, checks_for: impl Fn(&Type) -> Vec<TokenStream>) -> FieldTypes {
        FieldTypes::new(self.input, &self.fields, &self.at(quote!('static)), core, checks_for)
    }

    /// The type of a field that uses the struct's parameters and holds nothing. Its value, `([],)`, needs no path.
    pub(crate) fn marker(&self, lifetimes: &TokenStream) -> TokenStream {
        let fixed = self.at(quote!('static));
        quote!(([fn(#lifetimes) -> #fixed; 0],))
    }

    /// The struct's type at one lifetime.
    pub(crate) fn at(&self, lifetime: TokenStream) -> TokenStream {
        let (name, arguments) = (&self.input.ident, &self.generics.arguments);
        let lifetimes = self.input.generics.lifetimes().map(|_| &lifetime);
        quote!(#name<#(#lifetimes,)* #arguments>)
    }

    /// Leaves the fields out if there is a mistake, for the impl that then stands in.
    pub(crate) fn forget_fields_after(&mut self, mistakes: &Mistakes) {
        if !mistakes.is_empty() {
            (self.fields, self.members, self.is_valid) = (Vec::new(), Vec::new(), false);
        }
    }

    /// The struct, made of one value for each field.
    pub(crate) fn construct(&self, values: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (name, members) = (&self.input.ident, &self.members);
        if self.is_valid { quote!(#name { #(#members: #values),* }) } else { quote!(loop {}) }
    }
}
