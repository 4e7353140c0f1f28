//! The options that place a system or a group in the update order.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::Parse;
use syn::{Expr, Result, Type};

use crate::options::{Core, Mistakes, Setting};

/// Where something asks to be in the update order. `T` is how it names its neighbours.
pub(crate) struct Placement<T> {
    pub(crate) group: Option<Type>,
    pub(crate) first: Option<Span>,
    pub(crate) last: Option<Span>,
    pub(crate) before: Vec<T>,
    pub(crate) after: Vec<T>,
    pub(crate) states: Vec<Expr>,
}

impl<T> Default for Placement<T> {
    fn default() -> Self {
        Self { group: None, first: None, last: None, before: Vec::new(), after: Vec::new(), states: Vec::new() }
    }
}

impl<T: Parse> Placement<T> {
    /// `None` if the setting is not about placement.
    pub(crate) fn parse(&mut self, setting: &Setting<'_>) -> Option<Result<()>> {
        Some(match setting.name.as_str() {
            "group" => setting.once(&mut self.group),
            "first" => setting.flag(&mut self.first),
            "last" => setting.flag(&mut self.last),
            "before" => setting.repeated(&mut self.before),
            "after" => setting.repeated(&mut self.after),
            "in_state" => setting.repeated(&mut self.states),
            _ => return None,
        })
    }

    pub(crate) fn validate(&self, name: &syn::Ident, mistakes: &mut Mistakes) {
        if let (Some(_), Some(last)) = (self.first, self.last) {
            mistakes.add(last, format!("`{name}` cannot be both `first` and `last` in its group; keep one"));
        }
    }

    pub(crate) fn expand(
        &self,
        core: &Core,
        before: impl Fn(&T) -> TokenStream,
        after: impl Fn(&T) -> TokenStream,
    ) -> TokenStream {
        let group = self.group.as_ref().map(|group| quote!(.in_group::<#group>()));
        let (first, last) = (self.first.map(|_| quote!(.first())), self.last.map(|_| quote!(.last())));
        let (before, after) = (self.before.iter().map(before), self.after.iter().map(after));
        let (standard, states) = (core.standard(), &self.states);
        quote!(<#core::__private::Placement as #standard::default::Default>::default() #group #first #last #(#before)* #(#after)* #(.in_state(#states))*)
    }
}
