//! Keeps JSON from losing a value: it writes `null` for a NaN or an infinity, and for `Some` of anything null.

use serde::ser::{self, Error as _, Serialize, Serializer};

/// Wraps a value, a serializer or one of its helpers, and passes itself on to all that lies within.
pub(super) struct Lossless<T> {
    inner: T,
    in_some: bool,
}

impl<T> Lossless<T> {
    pub(super) fn new(inner: T) -> Self {
        Self { inner, in_some: false }
    }
}

impl<T: Serialize + ?Sized> Serialize for Lossless<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Lossless { inner: serializer, in_some: self.in_some })
    }
}

macro_rules! plain {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($name),*)
        }
    )*};
}

macro_rules! compound {
    ($($method:ident($($name:ident: $type:ty),*) -> $helper:ident;)*) => {$(
        type $helper = Lossless<S::$helper>;

        fn $method(self, $($name: $type),*) -> Result<Self::$helper, S::Error> {
            self.inner.$method($($name),*).map(Lossless::new)
        }
    )*};
}

macro_rules! float {
    ($($method:ident($type:ty);)*) => {$(
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            if value.is_finite() { self.inner.$method(value) } else { self.inner.collect_str(&value) }
        }
    )*};
}

impl<S: Serializer> Serializer for Lossless<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    plain! {
        serialize_bool(value: bool); serialize_char(value: char); serialize_str(value: &str); serialize_bytes(value: &[u8]);
        serialize_i8(value: i8); serialize_i16(value: i16); serialize_i32(value: i32); serialize_i64(value: i64);
        serialize_u8(value: u8); serialize_u16(value: u16); serialize_u32(value: u32); serialize_u64(value: u64);
        serialize_i128(value: i128); serialize_u128(value: u128);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    float! { serialize_f32(f32); serialize_f64(f64); }

    compound! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_tuple_struct(name: &'static str, len: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize) -> SerializeTupleVariant;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_struct(name: &'static str, len: usize) -> SerializeStruct;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize) -> SerializeStructVariant;
    }

    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        if self.in_some {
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
        self.inner.serialize_some(&Lossless { inner: value, in_some: true })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &Lossless { inner: value, in_some: self.in_some })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_variant(name, index, variant, &Lossless::new(value))
    }
}

macro_rules! helper {
    ($($helper:ident: $($method:ident($($key:ident)?)),+;)*) => {$(
        impl<S: ser::$helper> ser::$helper for Lossless<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), S::Error> {
                self.inner.$method($($key,)? &Lossless::new(value))
            })+

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

helper! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}
