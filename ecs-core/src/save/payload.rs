//! The user's values, kept encoded until it is known what type they have.

use std::borrow::Cow;
use std::cell::RefCell;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Format;
use super::binary::{self, ShapeBuilder};
use super::json_values::{JsonNotes, Lossless};

/// Any number of values of one type.
pub(super) enum List<'a> {
    /// How many there are, and all of them one after another.
    Binary(u64, Cow<'a, [u8]>),
    Json(Vec<Cow<'a, RawValue>>),
    /// Only in a scene, which is no document.
    #[cfg(feature = "scene")]
    Ron(Vec<Cow<'a, str>>),
}

/// A list of one.
pub(super) struct Single<'a>(pub(super) List<'a>);

/// What is wrong with a value.
pub(super) type Fault = String;

/// What is learnt about a type while its values are written. Each form fills its own half.
#[derive(Default)]
pub(super) struct Description {
    pub(super) shape: ShapeBuilder,
    pub(super) json: RefCell<JsonNotes>,
}

impl List<'_> {
    pub(super) fn new(format: Format) -> Self {
        match format {
            Format::Binary => Self::Binary(0, Cow::default()),
            Format::Json => Self::Json(Vec::new()),
        }
    }

    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Binary(count, _) => *count,
            Self::Json(values) => values.len() as u64,
            #[cfg(feature = "scene")]
            Self::Ron(values) => values.len() as u64,
        }
    }

    #[inline]
    pub(super) fn push<T: Serialize>(&mut self, value: &T, description: &mut Description) -> Result<(), Fault> {
        match self {
            Self::Binary(count, bytes) => {
                binary::encode(value, &mut description.shape, bytes.to_mut()).map_err(|error| error.to_string())?;
                *count += 1;
                Ok(())
            }
            Self::Json(values) => serde_json::value::to_raw_value(&Lossless::new(value, &description.json))
                .map(|value| values.push(Cow::Owned(value)))
                .map_err(|error| error.to_string()),
            #[cfg(feature = "scene")]
            Self::Ron(values) => super::scene::value::write(value).map(|text| values.push(text.into())),
        }
    }
}

struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl Serialize for List<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Binary(count, bytes) => (count, Bytes(bytes)).serialize(serializer),
            Self::Json(values) => values.serialize(serializer),
            #[cfg(feature = "scene")]
            Self::Ron(_) => unreachable!("no document holds RON"),
        }
    }
}

impl Serialize for Single<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            List::Binary(_, bytes) => Bytes(bytes).serialize(serializer),
            List::Json(values) => values[0].serialize(serializer),
            #[cfg(feature = "scene")]
            List::Ron(_) => unreachable!("no document holds RON"),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for List<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Ok(Self::Json(Vec::<&RawValue>::deserialize(deserializer)?.into_iter().map(Cow::Borrowed).collect()))
        } else {
            <(u64, &[u8])>::deserialize(deserializer).map(|(count, bytes)| Self::Binary(count, bytes.into()))
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Single<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(if deserializer.is_human_readable() {
            List::Json(vec![Cow::Borrowed(<&RawValue>::deserialize(deserializer)?)])
        } else {
            List::Binary(1, <&[u8]>::deserialize(deserializer)?.into())
        }))
    }
}
