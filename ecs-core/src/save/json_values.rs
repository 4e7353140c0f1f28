//! Keeps JSON from losing a value. Left alone, it writes `null` for a NaN, an infinity and `Some` of anything null, and
//! does not say what kind a number is.

use std::cell::RefCell;
use std::fmt::Write as _;

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::guard::{MAX_DEPTH, TOO_DEEP};
use super::numbers::NumberKinds;
use super::place::{Place, Step};

/// What has been written of one type, beyond its text.
#[derive(Default)]
pub(super) struct JsonNotes {
    pub(super) kinds: NumberKinds,
    /// The NaNs and infinities, which are written as text.
    pub(super) non_finite: u64,
    /// Spares an allocation for each number.
    place: String,
}

#[derive(Clone, Copy)]
struct Level<'a> {
    notes: &'a RefCell<JsonNotes>,
    place: Place<'a>,
    depth: u8,
    in_some: bool,
}

impl<'a> Level<'a> {
    fn wrap<T>(self, inner: T) -> Lossless<'a, T> {
        Lossless { inner, level: self }
    }

    fn deeper<E: ser::Error>(self, in_some: bool) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            Err(E::custom(TOO_DEEP))
        } else {
            Ok(Self { depth: self.depth + 1, in_some, ..self })
        }
    }

    fn note(self, kind: &str) {
        let JsonNotes { kinds, place, .. } = &mut *self.notes.borrow_mut();
        place.clear();
        _ = write!(place, "{}", self.place);
        if !kinds.get(place).is_some_and(|kinds| kinds.iter().any(|known| known == kind)) {
            kinds.entry(place.clone()).or_default().push(kind.to_owned());
        }
    }
}

/// Wraps a value or a serializer, and passes itself on to all that lies within.
pub(super) struct Lossless<'a, T> {
    inner: T,
    level: Level<'a>,
}

impl<'a, T> Lossless<'a, T> {
    pub(super) fn new(inner: T, notes: &'a RefCell<JsonNotes>) -> Self {
        Level { notes, place: Place::default(), depth: 0, in_some: false }.wrap(inner)
    }
}

impl<T: Serialize + ?Sized> Serialize for Lossless<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(self.level.wrap(serializer))
    }
}

macro_rules! plain {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($name),*)
        }
    )*};
}

macro_rules! integers {
    ($($method:ident($type:ident))*) => {$(
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.level.note(stringify!($type));
            self.inner.$method(value)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident($type:ident))*) => {$(
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.level.note(stringify!($type));
            if value.is_finite() {
                return self.inner.$method(value);
            }
            self.level.notes.borrow_mut().non_finite += 1;
            self.inner.collect_str(&value)
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($name:ident: $type:ty),*) -> $helper:ident, $variant:expr;)*) => {$(
        type $helper = Parts<'a, S::$helper>;

        fn $method(self, $($name: $type),*) -> Result<Self::$helper, S::Error> {
            Ok(Parts { level: self.level.deeper(false)?, inner: self.inner.$method($($name),*)?, variant: $variant, count: 0 })
        }
    )*};
}

impl<'a, S: Serializer> Serializer for Lossless<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    plain! {
        serialize_bool(value: bool); serialize_char(value: char); serialize_str(value: &str); serialize_bytes(value: &[u8]);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    floats! { serialize_f32(f32) serialize_f64(f64) }

    compounds! {
        serialize_seq(len: Option<usize>) -> SerializeSeq, None;
        serialize_tuple(len: usize) -> SerializeTuple, None;
        serialize_tuple_struct(name: &'static str, len: usize) -> SerializeTupleStruct, None;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize) -> SerializeTupleVariant, Some(variant);
        serialize_map(len: Option<usize>) -> SerializeMap, None;
        serialize_struct(name: &'static str, len: usize) -> SerializeStruct, None;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize) -> SerializeStructVariant, Some(variant);
    }

    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        if self.level.in_some {
            return Err(S::Error::custom(
                "JSON cannot tell `Some` of an empty value from `None`; use an enum, or the binary form",
            ));
        }
        self.inner.serialize_unit()
    }

    fn serialize_none(self) -> Result<S::Ok, S::Error> {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<S::Ok, S::Error> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_some(&self.level.deeper(true)?.wrap(value))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &self.level.deeper(self.level.in_some)?.wrap(value))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let link = self.level.place.then(Step::Name(variant));
        let level = Level { place: link.place(), ..self.level.deeper(false)? };
        self.inner.serialize_newtype_variant(name, index, variant, &level.wrap(value))
    }
}

/// Wraps one of a serializer's helpers.
pub(super) struct Parts<'a, S> {
    inner: S,
    level: Level<'a>,
    variant: Option<&'static str>,
    count: usize,
}

macro_rules! helpers {
    ($($helper:ident: $($method:ident($($key:ident)?) $step:expr),+;)*) => {$(
        impl<S: ser::$helper> ser::$helper for Parts<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), S::Error> {
                let variant = self.variant.map(|name| self.level.place.then(Step::Name(name)));
                let link = variant.as_ref().map_or(self.level.place, |link| link.place()).then($step(self.count));
                self.count += 1;
                self.inner.$method($($key,)? &Level { place: link.place(), ..self.level }.wrap(value))
            })+

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

helpers! {
    SerializeSeq: serialize_element() |_| Step::Element;
    SerializeTuple: serialize_element() Step::Index;
    SerializeTupleStruct: serialize_field() Step::Index;
    SerializeTupleVariant: serialize_field() Step::Index;
    SerializeMap: serialize_key() |_| Step::KEY, serialize_value() |_| Step::Element;
    SerializeStruct: serialize_field(key) |_| Step::Name(key);
    SerializeStructVariant: serialize_field(key) |_| Step::Name(key);
}
