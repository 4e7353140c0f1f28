//! Writes a value, and adds to the shape whatever is new about it.

use postcard::ser_flavors::Flavor;
use serde::ser::{self, Serialize, Serializer};

use super::shape::{FormKey, Kind, NodeIndex};
use super::{Error, ShapeBuilder};
use crate::save::guard::{MAX_DEPTH, TOO_DEEP};

type Result<T = ()> = std::result::Result<T, Error>;

#[inline]
pub(crate) fn encode<T: Serialize>(value: &T, shape: &mut ShapeBuilder, bytes: &mut Vec<u8>) -> Result {
    value.serialize(Encoder { shape, bytes, node: NodeIndex::ROOT, depth: 0 })
}

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[inline(always)]
fn postcard(bytes: &mut Vec<u8>) -> postcard::Serializer<Append<'_>> {
    postcard::Serializer { output: Append(bytes) }
}

struct Encoder<'a> {
    shape: &'a mut ShapeBuilder,
    bytes: &'a mut Vec<u8>,
    node: NodeIndex,
    depth: u8,
}

impl<'a> Encoder<'a> {
    /// Writes the form's tag if the node has tags, and moves on to the form's first part.
    #[inline(always)]
    fn begin(&mut self, key: FormKey) -> Result {
        let (tag, first_part) = self.shape.select(self.node, key);
        self.node = first_part;
        tag.map_or(Ok(()), |tag| postcard(self.bytes).serialize_u32(tag).map_err(Error::new))
    }

    #[inline(always)]
    fn deeper(self) -> Result<Self> {
        if self.depth == MAX_DEPTH { Err(Error::new(TOO_DEEP)) } else { Ok(Self { depth: self.depth + 1, ..self }) }
    }

    #[inline(always)]
    fn with(mut self, key: FormKey) -> Result<Self> {
        self.begin(key).map(|()| self)
    }

    #[inline(always)]
    fn at(&mut self, node: NodeIndex) -> Encoder<'_> {
        Encoder { shape: self.shape, bytes: self.bytes, node, depth: self.depth }
    }

    #[inline(always)]
    fn variant(self, owner: &'static str, name: &'static str) -> Result<Self> {
        self.with(FormKey { kind: Kind::Variant, owner, name, parts: 1 })
    }

    #[inline(always)]
    fn collection(self, kind: Kind, parts: u32) -> Result<Collection<'a>> {
        let encoder = self.deeper()?.with(FormKey::plain(kind, parts))?;
        // Room for the count, which not every collection knows beforehand.
        encoder.bytes.push(0);
        Ok(Collection { start: encoder.bytes.len(), encoder, count: 0 })
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty) $kind:ident;)*) => {$(
        #[inline(always)]
        fn $method(mut self, value: $type) -> Result {
            self.begin(FormKey::plain(Kind::$kind, 0))?;
            postcard(self.bytes).$method(value).map_err(Error::new)
        }
    )*};
}

impl<'a> Serializer for Encoder<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Collection<'a>;
    type SerializeMap = Collection<'a>;
    type SerializeTuple = Tuple<'a>;
    type SerializeTupleStruct = Tuple<'a>;
    type SerializeTupleVariant = Tuple<'a>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_bool(bool) Bool; serialize_char(char) Char; serialize_str(&str) Text; serialize_bytes(&[u8]) Bytes;
        serialize_u8(u8) U8; serialize_u16(u16) U16; serialize_u32(u32) U32; serialize_u64(u64) U64;
        serialize_i8(i8) I8; serialize_i16(i16) I16; serialize_i32(i32) I32; serialize_i64(i64) I64;
        serialize_u128(u128) U128; serialize_i128(i128) I128; serialize_f32(f32) F32; serialize_f64(f64) F64;
    }

    #[inline]
    fn serialize_unit(mut self) -> Result {
        self.begin(FormKey::plain(Kind::Unit, 0))
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_none(mut self) -> Result {
        self.begin(FormKey::plain(Kind::None, 0))
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self.deeper()?.with(FormKey::plain(Kind::Some, 1))?)
    }

    /// It leaves no trace, so that a value may gain or lose such a wrapper.
    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        value.serialize(self.deeper()?)
    }

    #[inline]
    fn serialize_unit_variant(mut self, owner: &'static str, _: u32, name: &'static str) -> Result {
        self.begin(FormKey { kind: Kind::UnitVariant, owner, name, parts: 0 })
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        owner: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result {
        value.serialize(self.deeper()?.variant(owner, name)?)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Collection<'a>> {
        self.collection(Kind::Sequence, 1)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Collection<'a>> {
        self.collection(Kind::Map, 2)
    }

    #[inline(always)]
    fn serialize_tuple(self, len: usize) -> Result<Tuple<'a>> {
        self.serialize_tuple_struct("", len)
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, owner: &'static str, len: usize) -> Result<Tuple<'a>> {
        let parts = len.try_into().map_err(Error::new)?;
        Ok(Tuple { encoder: self.deeper()?.with(FormKey { kind: Kind::Tuple, owner, name: "", parts })?, left: parts })
    }

    #[inline]
    fn serialize_tuple_variant(self, owner: &'static str, _: u32, name: &'static str, len: usize) -> Result<Tuple<'a>> {
        self.variant(owner, name)?.serialize_tuple(len)
    }

    #[inline(always)]
    fn serialize_struct(self, owner: &'static str, _: usize) -> Result<Self> {
        self.deeper()?.with(FormKey { kind: Kind::Struct, owner, name: "", parts: 1 })
    }

    #[inline]
    fn serialize_struct_variant(self, owner: &'static str, _: u32, name: &'static str, len: usize) -> Result<Self> {
        self.variant(owner, name)?.serialize_struct("", len)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// A sequence or a map.
struct Collection<'a> {
    encoder: Encoder<'a>,
    start: usize,
    count: u64,
}

impl ser::SerializeSeq for Collection<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.count += 1;
        value.serialize(self.encoder.at(self.encoder.node))
    }

    #[inline]
    fn end(self) -> Result {
        let Self { encoder: Encoder { shape, bytes, node, .. }, start, count } = self;
        // With a byte for each element, the size of a save bounds their number.
        if ((bytes.len() - start) as u64) < count {
            shape.require_tag(node);
        }
        if count < 0x80 {
            bytes[start - 1] = count as u8;
        } else {
            bytes.splice(start - 1..start, postcard::to_allocvec(&count).map_err(Error::new)?);
        }
        Ok(())
    }
}

impl ser::SerializeMap for Collection<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        ser::SerializeSeq::serialize_element(self, key)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        value.serialize(self.encoder.at(self.encoder.node.next()))
    }

    #[inline]
    fn end(self) -> Result {
        ser::SerializeSeq::end(self)
    }
}

struct Tuple<'a> {
    encoder: Encoder<'a>,
    left: u32,
}

const WRONG_LENGTH: &str = "its `Serialize` gives a tuple of another length than it announces";

macro_rules! tuples {
    ($($helper:ident $method:ident;)*) => {$(
        impl ser::$helper for Tuple<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                self.left = self.left.checked_sub(1).ok_or_else(|| Error::new(WRONG_LENGTH))?;
                let node = self.encoder.node;
                self.encoder.node = node.next();
                value.serialize(self.encoder.at(node))
            }

            #[inline(always)]
            fn end(self) -> Result {
                if self.left == 0 { Ok(()) } else { Err(Error::new(WRONG_LENGTH)) }
            }
        }
    )*};
}
tuples! { SerializeTuple serialize_element; SerializeTupleStruct serialize_field; SerializeTupleVariant serialize_field; }

impl Encoder<'_> {
    /// Gives an encoder for the field's value, and moves on to the next field.
    #[inline(always)]
    fn field(&mut self, name: &'static str) -> Result<Encoder<'_>> {
        self.begin(FormKey { kind: Kind::Field, owner: "", name, parts: 2 })?;
        let value = self.node;
        self.node = value.next();
        Ok(self.at(value))
    }
}

macro_rules! structs {
    ($($helper:ident)*) => {$(
        impl ser::$helper for Encoder<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
                value.serialize(self.field(name)?)
            }

            #[inline]
            fn skip_field(&mut self, name: &'static str) -> Result {
                self.field(name)?.begin(FormKey::plain(Kind::Skipped, 0))
            }

            #[inline(always)]
            fn end(mut self) -> Result {
                self.begin(FormKey::plain(Kind::End, 0))
            }
        }
    )*};
}
structs!(SerializeStruct SerializeStructVariant);
