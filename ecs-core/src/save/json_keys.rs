//! Finds a key that a JSON object has twice. In a map, serde would keep the last value and drop the others unseen.

use std::borrow::Cow;
use std::fmt;

use hashbrown::HashSet;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::guard::{MAX_DEPTH, TOO_DEEP};

/// Each mention of a key after its first, as a part of `json`, with its quotes. The search ends at a fault of another
/// kind, which is left to the value's reader.
pub(super) fn repeated_keys(json: &str) -> Vec<&str> {
    let mut found = Vec::new();
    if json.contains(':') {
        let mut input = serde_json::Deserializer::from_str(json);
        input.disable_recursion_limit();
        _ = Search { found: &mut found, depth: 0 }.deserialize(&mut input);
    }
    found
}

pub(super) fn given_twice(key: &str) -> String {
    format!("the key {key:.80} is given twice; keep one")
}

/// One text has many spellings.
pub(super) fn unescaped(key: &str) -> Cow<'_, str> {
    let text = key.contains('\\').then(|| serde_json::from_str::<String>(key).ok()).flatten();
    text.map_or(Cow::Borrowed(&key[1..key.len() - 1]), Cow::Owned)
}

struct Search<'a, 'de> {
    found: &'a mut Vec<&'de str>,
    depth: u16,
}

impl<'de> Search<'_, 'de> {
    fn part(&mut self) -> Search<'_, 'de> {
        Search { found: self.found, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Search<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        // Here a variant and its contents are a level each.
        if self.depth > 2 * u16::from(MAX_DEPTH) {
            return Err(de::Error::custom(TOO_DEEP));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! leaves {
    ($($method:ident($($type:ty)?))*) => {$(
        fn $method<E>(self, $(_: $type)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Search<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    leaves! { visit_unit() visit_bool(bool) visit_u64(u64) visit_i64(i64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while elements.next_element_seed(self.part())?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = entries.next_key::<&RawValue>()? {
            if !seen.insert(unescaped(key.get())) {
                self.found.push(key.get());
            }
            entries.next_value_seed(self.part())?;
        }
        Ok(())
    }
}
