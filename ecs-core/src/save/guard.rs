//! Stands between a format and the user's `Deserialize`. It bounds the depth and the number of elements, and reads the
//! floats that `json_values` writes.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_json::value::RawValue;

const MAX_DEPTH: u8 = 100;
/// A collection grows beyond this only as its elements turn out to exist.
const MAX_RESERVED: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    depth: u8,
    /// Whether the save, and not the type, says how many elements there are at this level.
    is_counted: bool,
    budget: &'a Cell<usize>,
    exceeded: &'a Cell<Option<&'static str>>,
}

impl<'a> Limits<'a> {
    pub(super) fn new(budget: &'a Cell<usize>, exceeded: &'a Cell<Option<&'static str>>) -> Self {
        Self { depth: 0, is_counted: false, budget, exceeded }
    }

    fn guard<T>(self, inner: T) -> Guard<'a, T> {
        Guard { inner, limits: self }
    }

    fn enter<V, E: de::Error>(self, visitor: V, is_counted: bool) -> Result<Guard<'a, V>, E> {
        if self.depth == MAX_DEPTH {
            return Err(self.exceed("it is nested more than 100 levels deep"));
        }
        Ok(Self { depth: self.depth + 1, is_counted, ..self }.guard(visitor))
    }

    fn count<T, E: de::Error>(self, element: Option<T>) -> Result<Option<T>, E> {
        if self.is_counted && element.is_some() {
            let left = self.budget.get().checked_sub(1);
            self.budget.set(left.ok_or_else(|| self.exceed("it has more elements than a save of this size can hold"))?);
        }
        Ok(element)
    }

    fn exceed<E: de::Error>(self, limit: &'static str) -> E {
        self.exceeded.set(Some(limit));
        E::custom(limit)
    }
}

/// Wraps a deserializer, a visitor, a seed or an accessor, and passes itself on to all that lies within.
pub(super) struct Guard<'a, T> {
    inner: T,
    limits: Limits<'a>,
}

impl<'a, T> Guard<'a, T> {
    pub(super) fn new(inner: T, limits: Limits<'a>) -> Self {
        limits.guard(inner)
    }
}

/// Goes by the text, so that an `f32` is rounded once, and a number that is too large does not become an infinity.
fn json_float<'de, F: FromStr + Into<f64> + Copy, D: Deserializer<'de>>(deserializer: D) -> Result<F, D::Error> {
    let text = <&RawValue>::deserialize(deserializer)?.get();
    let parsed = text.trim_matches('"').parse::<F>().ok();
    parsed
        .filter(|&number| number.into().is_finite() || !text.contains(|digit: char| digit.is_ascii_digit()))
        .ok_or_else(|| {
            let kind = std::any::type_name::<F>();
            de::Error::custom(format_args!(
                "expected a number that fits an {kind}, or \"NaN\", \"inf\" or \"-inf\", but found {text:.40}"
            ))
        })
}

macro_rules! leaves {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method(visitor)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            if self.is_human_readable() { visitor.$visit(json_float(self.inner)?) } else { self.inner.$method(visitor) }
        }
    )*};
}

macro_rules! nested {
    ($($method:ident($($name:ident: $type:ty),*) $is_counted:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($name,)* self.limits.enter(visitor, $is_counted)?)
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    leaves! {
        deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_unit deserialize_identifier deserialize_ignored_any
    }

    floats! { deserialize_f32 visit_f32 deserialize_f64 visit_f64 }

    nested! {
        deserialize_any() false;
        deserialize_option() false;
        deserialize_unit_struct(name: &'static str) false;
        deserialize_newtype_struct(name: &'static str) false;
        deserialize_seq() true;
        deserialize_tuple(len: usize) false;
        deserialize_tuple_struct(name: &'static str, len: usize) false;
        deserialize_map() true;
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) false;
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) false;
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! visits {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: de::Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

macro_rules! visits_within {
    ($($method:ident($access:ident))*) => {$(
        fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            self.inner.$method(self.limits.guard(access))
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Guard<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    // All that JSON offers when asked for anything.
    visits! {
        visit_none() visit_unit() visit_bool(value: bool) visit_i64(value: i64) visit_u64(value: u64) visit_f64(value: f64)
        visit_str(value: &str) visit_borrowed_str(value: &'de str)
    }

    visits_within! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer) visit_seq(SeqAccess) visit_map(MapAccess)
        visit_enum(EnumAccess)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.limits.guard(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.limits.count(self.inner.next_element_seed(self.limits.guard(seed))?)
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint().map(|count| count.min(MAX_RESERVED))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.limits.count(self.inner.next_key_seed(self.limits.guard(seed))?)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.limits.guard(seed))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Guard<'a, A> {
    type Error = A::Error;
    type Variant = Guard<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        self.inner.variant_seed(seed).map(|(tag, variant)| (tag, self.limits.guard(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.limits.guard(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(len, self.limits.guard(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.limits.guard(visitor))
    }
}
