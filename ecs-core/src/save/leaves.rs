//! Looks at a saved value without its type: at each number, text and `bool` in it, and at its place.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::guard::{MAX_DEPTH, TOO_DEEP};
use super::numbers::Number;
use super::place::{Place, Step};
use crate::random::split_mix;

#[derive(Clone, Copy)]
pub(super) enum Leaf<'a> {
    /// `None`, a unit, or a collection with nothing in it.
    Empty,
    Bool(bool),
    /// With the name of its type.
    Number(Number, &'static str),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Leaf<'_> {
    /// One value has one spelling, whatever kind of number holds it.
    fn normalised(self) -> Self {
        match self {
            Self::Number(number, kind) => Self::Number(number.to_float(false).map_or(number, Number::Float), kind),
            leaf => leaf,
        }
    }

    /// It does not change when a tool writes the same JSON in another way. Saves hold sums of these.
    pub(super) fn digest(self, place: Place<'_>) -> u64 {
        let bytes = |hash, bytes: &[u8]| bytes.iter().fold(hash, |hash, &byte| split_mix(hash, byte.into()));
        let hash = place.steps().fold(0, |hash, step| match step {
            Step::Name(name) => bytes(!hash, name.as_bytes()),
            Step::Index(index) => split_mix(hash, index as u64),
            Step::Element => hash,
        });
        match self.normalised() {
            Self::Empty => hash,
            Self::Bool(value) => split_mix(hash, value.into()),
            Self::Number(Number::Float(float), _) => split_mix(!hash, float.to_bits()),
            Self::Number(integer, _) => bytes(hash, integer.to_string().as_bytes()),
            Self::Text(text) => bytes(hash, text.as_bytes()),
            Self::Bytes(all) => bytes(hash, all),
        }
    }
}

impl fmt::Display for Leaf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.normalised() {
            Self::Empty => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(number, _) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "{bytes:?}"),
        }
    }
}

/// A seed that shows each leaf to `visit`. A key of a map is a step by its name.
pub(super) struct Walk<'a> {
    place: Place<'a>,
    depth: u16,
    visit: &'a mut dyn FnMut(Place<'_>, Leaf<'_>),
}

impl<'a> Walk<'a> {
    pub(super) fn new(place: Place<'a>, visit: &'a mut dyn FnMut(Place<'_>, Leaf<'_>)) -> Self {
        Self { place, depth: 0, visit }
    }

    fn leaf<E>(self, leaf: Leaf<'_>) -> Result<(), E> {
        (self.visit)(self.place, leaf);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        // Here a variant and its contents are a level each.
        if self.depth > 2 * u16::from(MAX_DEPTH) {
            return Err(de::Error::custom(TOO_DEEP));
        }
        deserializer.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

macro_rules! numbers {
    ($($make:ident: $($method:ident($type:ident))*;)*) => {$($(
        fn $method<E>(self, number: $type) -> Result<(), E> {
            self.leaf(Leaf::Number(Number::$make(number.into()), stringify!($type)))
        }
    )*)*};
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    numbers! {
        unsigned: visit_u8(u8) visit_u16(u16) visit_u32(u32) visit_u64(u64) visit_u128(u128);
        signed: visit_i8(i8) visit_i16(i16) visit_i32(i32) visit_i64(i64) visit_i128(i128);
        Float: visit_f32(f32) visit_f64(f64);
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.leaf(Leaf::Bool(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.leaf(Leaf::Text(text))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        self.leaf(Leaf::Bytes(bytes))
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.leaf(Leaf::Empty)
    }

    fn visit_none<E>(self) -> Result<(), E> {
        self.leaf(Leaf::Empty)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let mut count = 0;
        loop {
            let link = self.place.then(Step::Index(count));
            match elements.next_element_seed(Walk { place: link.place(), depth: self.depth, visit: self.visit })? {
                Some(()) => count += 1,
                None => return if count == 0 { self.leaf(Leaf::Empty) } else { Ok(()) },
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (mut key, mut is_empty) = (String::new(), true);
        loop {
            key.clear();
            let visit = &mut |_: Place<'_>, leaf: Leaf<'_>| match leaf {
                Leaf::Text(text) => key += text,
                _ => key += &format!("{leaf} "),
            };
            if entries.next_key_seed(Walk { place: self.place, depth: self.depth, visit })?.is_none() {
                return if is_empty { self.leaf(Leaf::Empty) } else { Ok(()) };
            }
            is_empty = false;
            shorten(&mut key);
            let link = self.place.then(Step::Name(&key));
            entries.next_value_seed(Walk { place: link.place(), depth: self.depth, visit: self.visit })?;
        }
    }
}

/// A key is hashed or copied again for each leaf below it, so a long one would cost the square of the file's size.
fn shorten(key: &mut String) {
    const LONGEST: usize = 256;
    if key.len() > LONGEST {
        let hash = crc32fast::hash(key.as_bytes());
        key.truncate(key.floor_char_boundary(LONGEST));
        *key += &format!("...{hash:x}");
    }
}
