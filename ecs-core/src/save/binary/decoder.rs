//! Reads a value by the shape that it was saved with, and offers it to today's type as a self-describing format would.

use std::cell::Cell;

use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Unexpected, Visitor};

use super::shape::{Form, Kind, NodeIndex};
use super::{Error, Shape};
use crate::save::guard::TOO_MANY;
use crate::save::numbers::Number;

type Result<T> = std::result::Result<T, Error>;

/// Bytes, and the shape of each value in them.
pub(crate) struct Source<'a, 'de> {
    shape: &'a Shape,
    pub(crate) unread: &'de [u8],
    /// The values that were begun and not finished. One is left if a `Deserialize` has swallowed an error.
    open: usize,
    /// Pays for each value that becomes `Some` and takes no byte for it.
    budget: &'a Cell<usize>,
}

impl<'a, 'de> Source<'a, 'de> {
    #[inline]
    pub(crate) fn new(shape: &'a Shape, bytes: &'de [u8], budget: &'a Cell<usize>) -> Self {
        Self { shape, unread: bytes, open: 0, budget }
    }

    /// Reads the next value.
    #[inline(always)]
    pub(crate) fn read<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let value = seed.deserialize(self.at(NodeIndex::ROOT)?)?;
        if self.open == 0 { Ok(value) } else { Err(Error::new("its `Deserialize` leaves a part of it unread")) }
    }

    #[inline(always)]
    fn take<T: Deserialize<'de>>(&mut self) -> Result<T> {
        let (value, unread) = postcard::take_from_bytes(self.unread).map_err(Error::new)?;
        self.unread = unread;
        Ok(value)
    }

    #[inline(always)]
    fn form(&mut self, at: NodeIndex) -> Result<&'a Form> {
        let node = self.shape.node(at);
        let tag = if node.is_tagged { self.take::<u32>()? } else { 0 };
        node.forms.get(tag as usize).ok_or_else(|| Error::new("it does not fit the description of its type"))
    }

    #[inline(always)]
    fn at(&mut self, node: NodeIndex) -> Result<Decoder<'_, 'a, 'de>> {
        self.form(node).map(|form| self.begin(form))
    }

    #[inline(always)]
    fn begin(&mut self, form: &'a Form) -> Decoder<'_, 'a, 'de> {
        self.open += 1;
        Decoder { source: self, form }
    }

    #[inline(always)]
    fn count(&mut self) -> Result<usize> {
        let count = self.take::<u64>()?;
        let fits = count <= self.unread.len() as u64;
        if fits { Ok(count as usize) } else { Err(Error::new("a count promises more elements than follow")) }
    }

    /// Whether every value of this struct has just these fields, in this order.
    #[inline(always)]
    fn has_fields(&self, form: &Form, fields: &'static [&'static str]) -> bool {
        form.same_fields.get().is_some_and(|known| std::ptr::eq(known, fields)) || self.compare_fields(form, fields)
    }

    fn compare_fields(&self, form: &Form, fields: &'static [&'static str]) -> bool {
        let only = |at| Some(self.shape.node(at)).filter(|node| !node.is_tagged).and_then(|node| node.forms.first());
        let is_always_there = |at| self.shape.node(at).forms.iter().all(|form| form.kind != Kind::Skipped);
        let end = fields.iter().try_fold(form.first_part, |at, &name| {
            let field = only(at).filter(|field| field.kind == Kind::Field && field.name == name)?;
            is_always_there(field.first_part).then(|| field.first_part.next())
        });
        let is_same = end.and_then(only).is_some_and(|end| end.kind == Kind::End);
        form.same_fields.set(is_same.then_some(fields));
        is_same
    }
}

/// A value whose tag has been read.
struct Decoder<'s, 'a, 'de> {
    source: &'s mut Source<'a, 'de>,
    form: &'a Form,
}

impl<'s, 'a, 'de> Decoder<'s, 'a, 'de> {
    #[inline(always)]
    fn leaf<T: Deserialize<'de>>(self) -> Result<T> {
        let value = self.source.take()?;
        self.source.open -= 1;
        Ok(value)
    }

    /// Moves on to the only part of this form.
    #[inline(always)]
    fn into_part(self) -> Result<Self> {
        Ok(Self { form: self.source.form(self.form.first_part)?, ..self })
    }

    /// A type that has stopped being an `Option` still takes what was in `Some`.
    #[inline(always)]
    fn unwrapped(mut self) -> Result<Self> {
        while self.form.kind == Kind::Some {
            self = self.into_part()?;
        }
        Ok(self)
    }

    #[inline(always)]
    fn parts<T>(
        self,
        layout: Layout,
        left: usize,
        visit: impl FnOnce(&mut Parts<'s, 'a, 'de>) -> Result<T>,
    ) -> Result<T> {
        let mut parts = Parts { source: self.source, node: self.form.first_part, layout, left, value: None };
        let value = visit(&mut parts)?;
        if parts.left > 0 {
            return Err(Error::new("it has more parts than its type takes"));
        }
        parts.source.open -= 1;
        Ok(value)
    }

    #[inline(always)]
    fn tuple<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let parts = self.form.parts as usize;
        self.parts(
            Layout::Tuple,
            parts,
            #[inline(always)]
            |parts| visitor.visit_seq(Elements::<true>(parts)),
        )
    }

    /// For a type that asks for something other than an `Option`, and finds another kind than it expects.
    #[inline(never)]
    fn converted<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.unwrapped()?.deserialize_any(visitor)
    }

    /// serde would round in silence.
    #[cold]
    fn exact_float(self, is_single: bool) -> Result<f64> {
        let number = Number::deserialize(self.unwrapped()?)?;
        number.to_float(is_single).map_err(Error::new)
    }
}

macro_rules! leaves {
    ($($method:ident $kind:ident $visit:ident;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            if self.form.kind == Kind::$kind { visitor.$visit(self.leaf()?) } else { self.converted(visitor) }
        }
    )*};
}

macro_rules! converted {
    ($($method:ident($($type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $type,)* visitor: V) -> Result<V::Value> {
            self.converted(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_, '_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let form = self.form;
        match form.kind {
            Kind::Unit => self.leaf().and_then(|()| visitor.visit_unit()),
            Kind::Bool => visitor.visit_bool(self.leaf()?),
            Kind::U8 => visitor.visit_u8(self.leaf()?),
            Kind::U16 => visitor.visit_u16(self.leaf()?),
            Kind::U32 => visitor.visit_u32(self.leaf()?),
            Kind::U64 => visitor.visit_u64(self.leaf()?),
            Kind::U128 => visitor.visit_u128(self.leaf()?),
            Kind::I8 => visitor.visit_i8(self.leaf()?),
            Kind::I16 => visitor.visit_i16(self.leaf()?),
            Kind::I32 => visitor.visit_i32(self.leaf()?),
            Kind::I64 => visitor.visit_i64(self.leaf()?),
            Kind::I128 => visitor.visit_i128(self.leaf()?),
            Kind::F32 => visitor.visit_f32(self.leaf()?),
            Kind::F64 => visitor.visit_f64(self.leaf()?),
            Kind::Char => visitor.visit_char(self.leaf()?),
            Kind::Text => visitor.visit_borrowed_str(self.leaf()?),
            Kind::Bytes => visitor.visit_borrowed_bytes(self.leaf()?),
            Kind::None => self.leaf().and_then(|()| visitor.visit_none()),
            Kind::Some => visitor.visit_some(self.into_part()?),
            Kind::Sequence => {
                let count = self.source.count()?;
                self.parts(Layout::Repeated, count, |parts| visitor.visit_seq(Elements::<false>(parts)))
            }
            Kind::Map => {
                let count = self.source.count()?;
                self.parts(Layout::Repeated, count, |parts| visitor.visit_map(parts))
            }
            Kind::Tuple => self.tuple(visitor),
            Kind::Struct => self.parts(Layout::Fields, 1, |parts| visitor.visit_map(parts)),
            // A variant is offered as in JSON, for serde cannot buffer it in any other way.
            Kind::UnitVariant => self.leaf().and_then(|()| visitor.visit_str(&form.name)),
            Kind::Variant => self.parts(Layout::Variant, 1, |parts| visitor.visit_map(VariantEntry(parts, form))),
            Kind::Field | Kind::End | Kind::Skipped => Err(Error::new("a part of a struct stands outside one")),
        }
    }

    leaves! {
        deserialize_bool Bool visit_bool; deserialize_char Char visit_char;
        deserialize_u8 U8 visit_u8; deserialize_u16 U16 visit_u16; deserialize_u32 U32 visit_u32;
        deserialize_u64 U64 visit_u64; deserialize_u128 U128 visit_u128;
        deserialize_i8 I8 visit_i8; deserialize_i16 I16 visit_i16; deserialize_i32 I32 visit_i32;
        deserialize_i64 I64 visit_i64; deserialize_i128 I128 visit_i128;
        deserialize_str Text visit_borrowed_str; deserialize_string Text visit_borrowed_str;
    }

    converted! {
        deserialize_bytes() deserialize_byte_buf() deserialize_identifier() deserialize_ignored_any()
        deserialize_seq() deserialize_map()
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f32(if self.form.kind == Kind::F32 { self.leaf()? } else { self.exact_float(true)? as f32 })
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(if self.form.kind == Kind::F64 { self.leaf()? } else { self.exact_float(false)? })
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.form.kind == Kind::Unit {
            self.leaf().and_then(|()| visitor.visit_unit())
        } else {
            self.converted(visitor)
        }
    }

    #[inline]
    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.form.kind {
            Kind::None => self.leaf().and_then(|()| visitor.visit_none()),
            Kind::Some => visitor.visit_some(self.into_part()?),
            _ => {
                let budget = self.source.budget;
                budget.set(budget.get().checked_sub(1).ok_or_else(|| Error::new(TOO_MANY))?);
                visitor.visit_some(self)
            }
        }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        if self.form.kind == Kind::Tuple { self.tuple(visitor) } else { self.converted(visitor) }
    }

    #[inline(always)]
    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &'static str, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let this = self.unwrapped()?;
        match this.form.kind {
            // The type is as it was, so no name need be compared.
            Kind::Struct if this.source.has_fields(this.form, fields) => {
                this.parts(Layout::Fields, fields.len(), |parts| visitor.visit_seq(Elements::<false>(parts)))
            }
            // Nothing says which element is meant for which field.
            Kind::Tuple | Kind::Sequence => Err(Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => this.converted(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let this = self.unwrapped()?;
        match this.form.kind {
            Kind::UnitVariant | Kind::Variant => visitor.visit_enum(this),
            Kind::Text => visitor.visit_enum(StrDeserializer::new(this.leaf()?)),
            _ => this.converted(visitor),
        }
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Of a sequence or a map.
    Repeated,
    Tuple,
    Fields,
    Variant,
}

struct Parts<'s, 'a, 'de> {
    source: &'s mut Source<'a, 'de>,
    node: NodeIndex,
    layout: Layout,
    /// Where fields are read by name, it is 1 until they end.
    left: usize,
    /// That of the field whose name was just read.
    value: Option<&'a Form>,
}

impl<'de> Parts<'_, '_, 'de> {
    #[inline(always)]
    fn next<S: DeserializeSeed<'de>>(&mut self, layout: Layout, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        let node = if layout == Layout::Fields { self.source.form(self.node)?.first_part } else { self.node };
        if layout != Layout::Repeated {
            self.node = node.next();
        }
        seed.deserialize(self.source.at(node)?).map(Some)
    }
}

/// serde's own impl for `&mut` would keep this from being inlined. Tuples, as vectors and ids are, get their own code.
struct Elements<'p, 's, 'a, 'de, const IS_TUPLE: bool>(&'p mut Parts<'s, 'a, 'de>);

impl<'de, const IS_TUPLE: bool> de::SeqAccess<'de> for Elements<'_, '_, '_, 'de, IS_TUPLE> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next(if IS_TUPLE { Layout::Tuple } else { self.0.layout }, seed)
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.left)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_, '_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.layout == Layout::Repeated {
            return self.next(Layout::Repeated, seed);
        }
        while self.left > 0 {
            let field = self.source.form(self.node)?;
            if field.kind != Kind::Field {
                self.left = 0;
                break;
            }
            self.node = field.first_part.next();
            self.value = Some(self.source.form(field.first_part)?).filter(|value| value.kind != Kind::Skipped);
            if self.value.is_some() {
                // Counted here, so that a value which is passed over is noticed.
                self.source.open += 1;
                return seed.deserialize(StrDeserializer::new(&field.name)).map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        match self.value.take() {
            Some(form) => seed.deserialize(Decoder { source: self.source, form }),
            None if self.layout == Layout::Repeated => seed.deserialize(self.source.at(self.node.next())?),
            None => Err(Error::new("its `Deserialize` asks for a value before its key")),
        }
    }
}

/// A variant as a map with one entry.
struct VariantEntry<'p, 's, 'a, 'de>(&'p mut Parts<'s, 'a, 'de>, &'a Form);

impl<'de> de::MapAccess<'de> for VariantEntry<'_, '_, '_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        (self.0.left > 0).then(|| seed.deserialize(StrDeserializer::new(&self.1.name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.0.next(Layout::Variant, seed)?.ok_or_else(|| Error::new("a variant has only one value"))
    }
}

impl<'de> de::EnumAccess<'de> for Decoder<'_, '_, 'de> {
    type Error = Error;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(StrDeserializer::new(&self.form.name))?, self))
    }
}

impl Decoder<'_, '_, '_> {
    #[inline]
    fn contents(self) -> Result<Self> {
        if self.form.kind == Kind::Variant {
            self.into_part()
        } else {
            Err(Error::new(format_args!("the variant `{}` was saved without contents", self.form.name)))
        }
    }
}

impl<'de> de::VariantAccess<'de> for Decoder<'_, '_, 'de> {
    type Error = Error;

    #[inline]
    fn unit_variant(self) -> Result<()> {
        if self.form.kind == Kind::UnitVariant {
            self.leaf()
        } else {
            Err(Error::new(format_args!("the variant `{}` was saved with contents", self.form.name)))
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.contents()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.contents()?.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value> {
        self.contents()?.deserialize_struct("", fields, visitor)
    }
}
