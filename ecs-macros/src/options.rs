//! What all macros share: reading options, and collecting mistakes.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{Attribute, Data, DeriveInput, Error, Path, Result};

use crate::hygiene;

/// The mistakes found so far. A macro emits them beside its best guess at an expansion, so that one mistake does not
/// cause more errors elsewhere.
#[derive(Default)]
pub(crate) struct Mistakes(Vec<Error>);

impl Mistakes {
    pub(crate) fn add(&mut self, span: Span, message: impl std::fmt::Display) {
        self.0.push(Error::new(span, message));
    }

    pub(crate) fn on(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.0.push(Error::new_spanned(tokens, message));
    }

    pub(crate) fn check(&mut self, result: Result<()>) {
        self.0.extend(result.err());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Mistakes {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(Error::to_compile_error));
    }
}

/// The path to `ecs_core`.
#[derive(Default)]
pub(crate) struct Core(Option<Path>);

impl Core {
    /// Reads a `#[name(..)]` whose only option is `crate = path`.
    pub(crate) fn read(input: &DeriveInput, name: &str, mistakes: &mut Mistakes) -> Self {
        let mut core = Self::default();
        read(input, name, mistakes, |setting| setting.core_or_unknown(&mut core, ""));
        core
    }

    /// The path to the standard `core`, whose own name may belong to another crate.
    pub(crate) fn standard(&self) -> TokenStream {
        quote!(#self::__private::core)
    }

    /// Brings traits of `__private` into scope. The braces keep the lint for an unused import on generated tokens, even
    /// if the path begins with the user's `$crate`.
    pub(crate) fn import(&self, traits: &[&str]) -> TokenStream {
        let traits = traits.iter().map(|name| format_ident!("{name}"));
        quote!(use #self::__private::{#(#traits as _),*};)
    }

    /// The bound on everything that a world stores.
    pub(crate) fn storable(&self) -> TokenStream {
        let standard = self.standard();
        quote!(#standard::marker::Send + #standard::marker::Sync + 'static)
    }
}

impl ToTokens for Core {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.as_ref().map_or_else(|| quote!(::ecs_core), hygiene::generated));
    }
}

/// One option in a list such as `#[component(..)]`.
pub(crate) struct Setting<'a> {
    pub(crate) name: String,
    meta: ParseNestedMeta<'a>,
}

impl<'a> Setting<'a> {
    pub(crate) fn new(meta: ParseNestedMeta<'a>) -> Self {
        Self { name: meta.path.to_token_stream().to_string(), meta }
    }

    /// An option without a value. Where it was written is kept, for later errors.
    pub(crate) fn flag(&self, slot: &mut Option<Span>) -> Result<()> {
        if !self.meta.input.is_empty() && !self.meta.input.peek(syn::Token![,]) {
            return Err(self.error(format!("`{}` takes no value", self.name)));
        }
        self.set(slot, hygiene::at(&self.meta.path))
    }

    pub(crate) fn once<T: Parse>(&self, slot: &mut Option<T>) -> Result<()> {
        self.set(slot, self.value()?)
    }

    pub(crate) fn repeated<T: Parse>(&self, list: &mut Vec<T>) -> Result<()> {
        list.push(self.value()?);
        Ok(())
    }

    /// Handles `crate = path`, and refuses everything else. `known` lists the caller's own options.
    pub(crate) fn core_or_unknown(&self, core: &mut Core, known: &str) -> Result<()> {
        if self.name == "crate" {
            return self.once(&mut core.0);
        }
        Err(self.unknown(&format!("{known}`crate = path`")))
    }

    pub(crate) fn unknown(&self, known: &str) -> Error {
        self.error(format!("unknown option `{}`; the options are {known}", self.name))
    }

    fn value<T: Parse>(&self) -> Result<T> {
        let value =
            self.meta.value().map_err(|_| self.error(format!("`{0}` needs a value: write `{0} = ..`", self.name)))?;
        if value.peek(syn::LitStr) {
            return Err(value.error(format!("write the value of `{}` without quotes", self.name)));
        }
        value.parse()
    }

    fn set<T>(&self, slot: &mut Option<T>, value: T) -> Result<()> {
        match slot.replace(value) {
            Some(_) => Err(self.error(format!("`{}` is given twice; remove one", self.name))),
            None => Ok(()),
        }
    }

    fn error(&self, message: String) -> Error {
        Error::new_spanned(&self.meta.path, message)
    }
}

/// Reads the settings of each `#[name(..)]` on the type.
pub(crate) fn read(
    input: &DeriveInput,
    name: &str,
    mistakes: &mut Mistakes,
    mut accept: impl FnMut(Setting<'_>) -> Result<()>,
) {
    for attribute in on_type(input, name, mistakes) {
        mistakes.check(attribute.parse_nested_meta(|meta| accept(Setting::new(meta))));
    }
}

/// Each `#[name(..)]` on the type. It refuses one on a field or variant, where it would have no effect.
pub(crate) fn on_type<'a>(input: &'a DeriveInput, name: &str, mistakes: &mut Mistakes) -> Vec<&'a Attribute> {
    for attribute in named(inner_attributes(input), name) {
        mistakes.on(attribute, format!("`#[{name}(..)]` is about the whole type; move it above the type"));
    }
    named(&input.attrs, name)
}

pub(crate) fn named<'a>(attributes: impl IntoIterator<Item = &'a Attribute>, name: &str) -> Vec<&'a Attribute> {
    attributes.into_iter().filter(|attribute| attribute.path().is_ident(name)).collect()
}

/// The attributes of the type's variants and fields.
pub(crate) fn inner_attributes(input: &DeriveInput) -> Vec<&Attribute> {
    match &input.data {
        Data::Struct(data) => data.fields.iter().flat_map(|field| &field.attrs).collect(),
        Data::Enum(data) => (data.variants.iter())
            .flat_map(|variant| variant.attrs.iter().chain(variant.fields.iter().flat_map(|field| &field.attrs)))
            .collect(),
        Data::Union(data) => data.fields.named.iter().flat_map(|field| &field.attrs).collect(),
    }
}
