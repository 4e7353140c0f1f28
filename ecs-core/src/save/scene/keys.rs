//! Finds a key that a map has twice. serde would keep the last value and drop the others unseen.

use std::fmt;

use hashbrown::HashSet;
use ron::value::RawValue;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::value::options;

/// The second mention of such a key, as a part of `value`. Keys are compared as they are spelt, because without its type
/// RON does not give the name of a variant.
pub(super) fn repeated_key(value: &str) -> Option<&str> {
    if !value.contains('{') {
        return None;
    }
    let value = RawValue::from_ron(value).ok()?.trim().get_ron();
    let Parts { keys, values, .. } =
        options().from_str_seed(value, Parts { is_map: value.starts_with('{'), ..Parts::default() }).ok()?;
    let mut seen = HashSet::new();
    let here = keys.into_iter().map(|key| key.trim().get_ron()).find(|&key| !seen.insert(key));
    here.or_else(|| values.into_iter().find_map(|value| repeated_key(value.get_ron())))
}

/// What lies one level inside a value. Reading a value with no parts, such as a text, fails.
#[derive(Default)]
struct Parts<'de> {
    /// A struct is visited as a map too.
    is_map: bool,
    keys: Vec<&'de RawValue>,
    values: Vec<&'de RawValue>,
}

impl<'de> DeserializeSeed<'de> for Parts<'de> {
    type Value = Self;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Parts<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with parts")
    }

    fn visit_some<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<Self, D::Error> {
        self.values.push(Deserialize::deserialize(deserializer)?);
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while let Some(element) = elements.next_element()? {
            self.values.push(element);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while match self.is_map {
            true => entries.next_key()?.map(|key| self.keys.push(key)).is_some(),
            false => entries.next_key::<IgnoredAny>()?.is_some(),
        } {
            self.values.push(entries.next_value()?);
        }
        Ok(self)
    }
}
