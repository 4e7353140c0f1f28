//! Stands between a format and the user's `Deserialize`. It bounds the depth and the number of elements, refuses a field
//! that would be dropped, reads JSON's floats, and knows where in the value a fault lies.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::fmt::{self, Write as _};

use serde::de::value::StrDeserializer;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, Unexpected,
    VariantAccess, Visitor,
};
use serde_json::value::RawValue;

use super::numbers::{NumberKinds, json_float};
use super::place::Step;
use crate::util::inlined;

pub(super) const MAX_DEPTH: u8 = 100;
pub(super) const TOO_DEEP: &str = "it is nested more than 100 levels deep";
pub(super) const TOO_MANY: &str = "it has more elements than a save of this size can hold";
/// A collection grows beyond this only as its elements turn out to exist.
const MAX_RESERVED: usize = 4096;

/// Why a guard has refused a value.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Limit(&'static str),
    UnknownField,
}

/// What the guards of one list of values go by, and what they have found.
pub(crate) struct Checks<'a> {
    /// How many more elements all collections together may have.
    pub(super) budget: &'a Cell<usize>,
    pub(super) discarded_fields: Vec<&'a str>,
    pub(super) number_kinds: Option<&'a NumberKinds>,
    pub(super) refusal: Cell<Option<Refusal>>,
    /// That of a fault, with a dot before each step. It is put together on the way out, so a sound value pays nothing.
    pub(super) fault_place: RefCell<String>,
    /// Likewise that of the part that is being read, if there are kinds of number to look up.
    pub(super) place: RefCell<String>,
    /// Whether the next value is that of a field which the type does not list.
    pub(super) is_unknown_field: Cell<bool>,
    /// Whether serde has copied a part to a buffer of its own, where no guard sees what becomes of it. It does that for
    /// `flatten`, and for untagged and internally tagged enums.
    pub(super) has_buffered: Cell<bool>,
    /// The name of the field that was refused.
    pub(super) refused_field: Cell<Option<String>>,
    /// Fields that the type writes and does not read, such as the tag of a struct.
    pub(super) unread_fields: Vec<String>,
    /// Whether any of the `number_kinds` is `f64`.
    pub(super) has_doubles: bool,
    /// The NaNs and infinities that were read from JSON as floats.
    pub(super) non_finite: Cell<u64>,
    /// The text of the value, if it is RON.
    pub(super) ron: Option<&'a str>,
    /// The fields of the struct in which one was refused.
    pub(super) known_fields: Cell<&'static [&'static str]>,
    /// How many lines of a RON value lie before the fault.
    #[cfg(feature = "scene")]
    pub(super) fault_line: Cell<usize>,
}

impl<'a> Checks<'a> {
    pub(super) fn new(budget: &'a Cell<usize>) -> Self {
        let (discarded_fields, number_kinds, refusal, fault_place, place) = Default::default();
        let (is_unknown_field, has_buffered, non_finite) = Default::default();
        Self {
            budget,
            discarded_fields,
            number_kinds,
            refusal,
            fault_place,
            place,
            is_unknown_field,
            has_buffered,
            refused_field: Cell::new(None),
            unread_fields: Vec::new(),
            has_doubles: false,
            non_finite,
            ron: None,
            known_fields: Cell::new(&[]),
            #[cfg(feature = "scene")]
            fault_line: Cell::new(0),
        }
    }

    #[inline(always)]
    pub(super) fn guard<T>(&'a self, inner: T) -> Guard<'a, T> {
        Level { checks: self, depth: 0 }.guard(inner)
    }

    /// Gives the length to go back to.
    #[inline(never)]
    fn step_in(&self, step: Step<'_>) -> usize {
        let mut place = self.place.borrow_mut();
        let before = place.len();
        _ = write!(place, ".{step}");
        before
    }

    #[cold]
    fn note_fault(&self, step: Step<'_>) {
        self.fault_place.borrow_mut().insert_str(0, &format!(".{step}"));
    }

    #[cold]
    fn refuse<E: de::Error>(&self, refusal: Refusal) -> E {
        self.refusal.set(Some(refusal));
        E::custom(if let Refusal::Limit(limit) = refusal { limit } else { "its type has no such field" })
    }
}

#[derive(Clone, Copy)]
struct Level<'a> {
    checks: &'a Checks<'a>,
    depth: usize,
}

/// What the type takes the parts of a value for. These are types, so that a wrapped visitor stays in registers.
trait Parts: Copy {
    /// Whether the save, and not the type, says how many there are.
    const ARE_COUNTED: bool = false;

    #[inline(always)]
    fn fields(self) -> Option<&'static [&'static str]> {
        None
    }
}

#[derive(Clone, Copy)]
struct Fixed;
impl Parts for Fixed {}

#[derive(Clone, Copy)]
struct Counted;
impl Parts for Counted {
    const ARE_COUNTED: bool = true;
}

impl Parts for &'static [&'static str] {
    #[inline(always)]
    fn fields(self) -> Option<Self> {
        Some(self)
    }
}

impl<'a> Level<'a> {
    #[inline(always)]
    fn guard<T>(self, inner: T) -> Guard<'a, T> {
        Guard { inner, level: self }
    }

    #[inline(always)]
    fn enter<V, P, E: de::Error>(self, visitor: V, parts: P) -> Result<Within<'a, V, P>, E> {
        if self.depth == usize::from(MAX_DEPTH) {
            return Err(self.checks.refuse(Refusal::Limit(TOO_DEEP)));
        }
        Ok(Within { inner: visitor, level: Self { depth: self.depth + 1, ..self }, parts })
    }

    /// Reads the part that lies one step further in.
    #[inline(always)]
    fn step<'s, T, E>(self, step: impl Fn() -> Step<'s>, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let before = if self.checks.number_kinds.is_some() { Some(self.checks.step_in(step())) } else { None };
        let part = read();
        if let Some(before) = before {
            self.checks.place.borrow_mut().truncate(before);
        }
        if part.is_err() {
            self.checks.note_fault(step());
        }
        part
    }

    #[inline(always)]
    fn count<T, E: de::Error>(self, element: Option<T>) -> Result<Option<T>, E> {
        if element.is_some() {
            let left = self.checks.budget.get().checked_sub(1);
            self.checks.budget.set(left.ok_or_else(|| self.checks.refuse(Refusal::Limit(TOO_MANY)))?);
        }
        Ok(element)
    }

    fn json_float<'de, D: Deserializer<'de>>(self, deserializer: D, is_single: bool) -> Result<f64, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        let place = self.checks.place.borrow();
        let float = json_float(
            text,
            is_single,
            self.checks.number_kinds,
            self.checks.has_doubles,
            place.get(1..).unwrap_or_default(),
        );
        let float = float.map_err(D::Error::custom)?;
        self.checks.non_finite.update(|count| count + u64::from(!float.is_finite()));
        Ok(float)
    }
}

/// RON makes an infinity of a number that is too large.
fn ron_float<'de, F: Deserialize<'de> + Into<f64> + Copy, D: Deserializer<'de>>(
    deserializer: D,
    text: &str,
) -> Result<F, D::Error> {
    let float = F::deserialize(deserializer)?;
    match float.into().is_infinite() && !text.contains("inf") {
        true => Err(D::Error::custom("the number is too large for its type; lower it, or write `inf`")),
        false => Ok(float),
    }
}

/// Wraps a deserializer or a seed, and passes itself on to all that lies within.
pub(super) struct Guard<'a, T> {
    inner: T,
    level: Level<'a>,
}

macro_rules! leaves {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method(visitor)
        }
    )*};
}

macro_rules! nested {
    ($($method:ident($($name:ident: $type:ty),*) $parts:expr;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($name,)* self.level.enter(visitor, $parts)?)
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    leaves! {
        deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_unit
    }

    nested! {
        deserialize_identifier() Counted;
        deserialize_option() Fixed;
        deserialize_unit_struct(name: &'static str) Fixed;
        deserialize_newtype_struct(name: &'static str) Fixed;
        deserialize_seq() Counted;
        deserialize_tuple(len: usize) Fixed;
        deserialize_tuple_struct(name: &'static str, len: usize) Fixed;
        deserialize_map() Counted;
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) fields;
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) Fixed;
    }

    #[inline(always)]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match (self.is_human_readable(), self.level.checks.ron) {
            (true, Some(text)) => visitor.visit_f32(ron_float(self.inner, text)?),
            (true, None) => visitor.visit_f32(self.level.json_float(self.inner, true)? as f32),
            (false, _) => self.inner.deserialize_f32(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match (self.is_human_readable(), self.level.checks.ron) {
            (true, Some(text)) => visitor.visit_f64(ron_float(self.inner, text)?),
            (true, None) => visitor.visit_f64(self.level.json_float(self.inner, false)?),
            (false, _) => self.inner.deserialize_f64(visitor),
        }
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        // Our own types that take more than one form lose nothing.
        if !type_name::<V>().starts_with("ecs_core::") {
            self.level.checks.has_buffered.set(true);
        }
        self.inner.deserialize_any(self.level.enter(visitor, Counted)?)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        if self.level.checks.is_unknown_field.get() {
            return Err(self.level.checks.refuse(Refusal::UnknownField));
        }
        self.inner.deserialize_ignored_any(self.level.enter(visitor, Counted)?)
    }

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.level.guard(deserializer))
    }
}

/// Wraps a visitor, or the access to an enum.
struct Within<'a, T, P> {
    inner: T,
    level: Level<'a>,
    parts: P,
}

macro_rules! visits {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        #[inline]
        fn $method<E: de::Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

impl<'de, V: Visitor<'de>, P: Parts> Visitor<'de> for Within<'_, V, P> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    visits! {
        visit_none() visit_unit() visit_bool(value: bool) visit_char(value: char) visit_f32(value: f32) visit_f64(value: f64)
        visit_i8(value: i8) visit_i16(value: i16) visit_i32(value: i32) visit_i64(value: i64) visit_i128(value: i128)
        visit_u8(value: u8) visit_u16(value: u16) visit_u32(value: u32) visit_u64(value: u64) visit_u128(value: u128)
        visit_str(value: &str) visit_borrowed_str(value: &'de str) visit_bytes(value: &[u8]) visit_borrowed_bytes(value: &'de [u8])
    }

    #[inline(always)]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.level.guard(deserializer))
    }

    #[inline(always)]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.level.guard(deserializer))
    }

    #[inline(always)]
    fn visit_seq<A: SeqAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        // An array in JSON does not say which element is meant for which field.
        if self.parts.fields().is_some() && self.level.checks.number_kinds.is_some() {
            return Err(A::Error::invalid_type(Unexpected::Seq, &self.inner));
        }
        self.inner.visit_seq(Elements { inner, level: self.level, parts: self.parts, taken: 0 })
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Entries { inner, level: self.level, parts: self.parts, field: String::new() })
    }

    #[inline]
    fn visit_enum<A: EnumAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(Within { inner, level: self.level, parts: self.parts })
    }
}

struct Elements<'a, A, P> {
    inner: A,
    level: Level<'a>,
    parts: P,
    taken: usize,
}

impl<'de, A: SeqAccess<'de>, P: Parts> SeqAccess<'de> for Elements<'_, A, P> {
    type Error = A::Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let Self { level, parts, taken, .. } = *self;
        let step = move || match parts.fields() {
            Some(fields) if let Some(name) = fields.get(taken) => Step::Name(name),
            _ if P::ARE_COUNTED => Step::Element,
            _ => Step::Index(taken),
        };
        self.taken += 1;
        let element = level.step(step, inlined!(|| self.inner.next_element_seed(level.guard(seed))))?;
        if P::ARE_COUNTED { level.count(element) } else { Ok(element) }
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, A::Error> {
        self.next_element_seed(std::marker::PhantomData)
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint().map(|count| count.min(MAX_RESERVED))
    }
}

struct Entries<'a, A, P> {
    inner: A,
    level: Level<'a>,
    parts: P,
    /// The latest key, if these are the fields of a struct.
    field: String,
}

impl<'de, A: MapAccess<'de>, P: Parts> MapAccess<'de> for Entries<'_, A, P> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        if self.parts.fields().is_none() {
            let key = self.level.step(|| Step::KEY, || self.inner.next_key_seed(self.level.guard(seed)))?;
            return self.level.count(key);
        }
        let Some(field) = self.inner.next_key()? else { return Ok(None) };
        self.field = field;
        seed.deserialize(StrDeserializer::new(&self.field)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let field = self.field.as_str();
        let (step, is_unknown_field) = match self.parts.fields() {
            Some(fields) => {
                (Step::Name(field), !fields.contains(&field) && !self.level.checks.discarded_fields.contains(&field))
            }
            _ => (Step::Element, false),
        };
        let is_unknown_field = is_unknown_field && self.level.checks.unread_fields.iter().all(|unread| unread != field);
        self.level.checks.is_unknown_field.set(is_unknown_field);
        let value = self.level.step(|| step, || self.inner.next_value_seed(self.level.guard(seed)));
        if self.level.checks.is_unknown_field.replace(false) && value.is_err() {
            self.level.checks.refused_field.set(Some(field.to_owned()));
            self.level.checks.known_fields.set(self.parts.fields().unwrap_or_default());
        }
        value
    }
}

impl<'a, 'de, A: EnumAccess<'de>, P> EnumAccess<'de> for Within<'a, A, P> {
    type Error = A::Error;
    type Variant = Variant<'a, A::Variant>;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        // The kinds of number go by the variant's name. Nothing else is worth an allocation.
        let (tag, inner, name) = if self.level.checks.number_kinds.is_some() {
            let (name, inner) = self.inner.variant::<String>()?;
            (seed.deserialize(StrDeserializer::new(&name))?, inner, Some(name))
        } else {
            self.inner.variant_seed(seed).map(|(tag, inner)| (tag, inner, None))?
        };
        Ok((tag, Variant { inner, level: self.level, name }))
    }
}

struct Variant<'a, A> {
    inner: A,
    level: Level<'a>,
    name: Option<String>,
}

impl<A> Variant<'_, A> {
    #[inline]
    fn read<T, E>(self, read: impl FnOnce(A, Level<'_>) -> Result<T, E>) -> Result<T, E> {
        match &self.name {
            Some(name) => self.level.step(|| Step::Name(name), || read(self.inner, self.level)),
            None => read(self.inner, self.level),
        }
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Variant<'_, A> {
    type Error = A::Error;

    #[inline]
    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.read(|inner, level| inner.newtype_variant_seed(level.guard(seed)))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.read(|inner, level| inner.tuple_variant(len, Within { inner: visitor, level, parts: Fixed }))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.read(|inner, level| inner.struct_variant(fields, Within { inner: visitor, level, parts: fields }))
    }
}
