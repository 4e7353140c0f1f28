//! How serde writes and reads an entity id.

use std::fmt;

use serde::de::{self, Error as _, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::translation::translate_read;
use crate::entity::Entity;

/// The slot and the generation: as text such as `7v1` in a readable format, and as two numbers in any other.
impl Serialize for Entity {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[cfg(feature = "scene")]
        if let Some(name) = serializer.is_human_readable().then(|| super::scene::references::name_of(*self)).flatten() {
            return serializer.serialize_str(&name.map_err(serde::ser::Error::custom)?);
        }
        let (slot, generation) = (self.index(), self.generation());
        match *self {
            _ if !serializer.is_human_readable() => (slot, generation).serialize(serializer),
            Self::DANGLING => serializer.serialize_str("dangling"),
            _ => serializer.collect_str(&format_args!("{slot}v{generation}")),
        }
    }
}

impl<'de> Deserialize<'de> for Entity {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[cfg(feature = "scene")]
        if deserializer.is_human_readable() && super::scene::references::is_reading() {
            return deserializer.deserialize_str(super::scene::references::NameVisitor);
        }
        // serde's buffer calls itself readable, whichever format has filled it.
        let id = match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(IdVisitor),
            false => deserializer.deserialize_tuple(2, IdVisitor),
        }?;
        Ok(translate_read(id))
    }
}

struct IdVisitor;

fn join(slot: u32, generation: u32) -> Option<Entity> {
    Entity::from_bits(u64::from(generation) << 32 | u64::from(slot))
}

impl<'de> Visitor<'de> for IdVisitor {
    type Value = Entity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an entity id such as \"7v1\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Entity, E> {
        let parsed =
            text.split_once('v').and_then(|(slot, generation)| join(slot.parse().ok()?, generation.parse().ok()?));
        parsed
            .or((text == "dangling").then_some(Entity::DANGLING))
            .ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Entity, A::Error> {
        let slot = parts.next_element()?.ok_or_else(|| A::Error::invalid_length(0, &self))?;
        let generation = parts.next_element()?.ok_or_else(|| A::Error::invalid_length(1, &self))?;
        join(slot, generation).ok_or_else(|| A::Error::custom("an entity id has generation 0"))
    }
}
