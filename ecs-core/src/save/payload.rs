//! The user's values, kept encoded until it is known what type they have.

use std::borrow::Cow;
use std::cell::Cell;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Format;
use super::guard::{Guard, Limits};
use super::json_values::Lossless;

/// Any number of values of one type.
pub(super) enum List<'a> {
    /// How many there are, and all of them one after another.
    Binary(u64, Cow<'a, [u8]>),
    Json(Vec<Cow<'a, RawValue>>),
}

/// A list of one.
pub(super) struct Single<'a>(pub(super) List<'a>);

/// What is wrong with a value.
pub(super) type Fault = String;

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
        }
    }

    pub(super) fn push<T: Serialize>(&mut self, value: &T) -> Result<(), Fault> {
        match self {
            Self::Binary(count, bytes) => {
                *bytes = postcard::to_extend(value, std::mem::take(bytes).into_owned())
                    .map_err(|error| error.to_string())?
                    .into();
                *count += 1;
            }
            Self::Json(values) => {
                let value =
                    serde_json::value::to_raw_value(&Lossless::new(value)).map_err(|error| error.to_string())?;
                values.push(Cow::Owned(value));
            }
        }
        Ok(())
    }
}

/// Takes the values off a list, one by one.
pub(super) struct Input<'a> {
    list: &'a List<'a>,
    /// How many were begun.
    pub(super) taken: usize,
    unread: &'a [u8],
    budget: &'a Cell<usize>,
}

impl<'a> Input<'a> {
    /// `budget` is how many more elements all collections together may have.
    pub(super) fn new(list: &'a List<'a>, budget: &'a Cell<usize>) -> Self {
        Self { list, taken: 0, unread: if let List::Binary(_, bytes) = list { bytes } else { &[] }, budget }
    }

    pub(super) fn has_more(&self) -> bool {
        (self.taken as u64) < self.list.len()
    }

    pub(super) fn has_unread_bytes(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The JSON text of the value that was begun last.
    pub(super) fn text(&self) -> Option<&'a str> {
        let List::Json(values) = self.list else { return None };
        Some(values.get(self.taken.checked_sub(1)?)?.get())
    }

    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        self.taken += 1;
        let exceeded = Cell::new(None);
        let limits = Limits::new(self.budget, &exceeded);
        if let Some(text) = self.text() {
            return T::deserialize(Guard::new(&mut serde_json::Deserializer::from_str(text), limits))
                .map_err(without_place);
        }
        let mut input = postcard::Deserializer::from_bytes(self.unread);
        let value = T::deserialize(Guard::new(&mut input, limits));
        self.unread = input.finalize().unwrap_or_default();
        // postcard drops the text of an error that is not its own.
        value.map_err(|error| exceeded.get().map_or_else(|| error.to_string(), str::to_owned))
    }
}

/// The place is counted from the start of the value, which would mislead.
fn without_place(error: serde_json::Error) -> Fault {
    let text = error.to_string();
    text.strip_suffix(&format!(" at line {} column {}", error.line(), error.column())).unwrap_or(&text).to_owned()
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
        }
    }
}

impl Serialize for Single<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            List::Binary(_, bytes) => Bytes(bytes).serialize(serializer),
            List::Json(values) => values[0].serialize(serializer),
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
