//! The outline of a scene file. A component's value stays text, until it is known what type it has.

use std::borrow::Cow;
use std::fmt;

use ron::value::RawValue;
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Scene, mistake, value};
use crate::error::Result;

pub(super) const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Scene")]
pub(super) struct File<'a> {
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(default, borrow)]
    pub(super) prefabs: Vec<Entry<'a>>,
    #[serde(default, borrow)]
    pub(super) entities: Vec<Entry<'a>>,
}

/// Its fields are those of a scene of any version.
#[derive(Deserialize)]
#[serde(rename = "Scene")]
struct Header {
    #[serde(default, rename = "version")]
    _version: Version,
}

#[derive(Default)]
struct Version;

const NEWER: &str = "this release reads scenes of version 1; update ecs-core, or correct `version`";

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if u32::deserialize(deserializer)? == VERSION { Ok(Self) } else { Err(D::Error::custom(NEWER)) }
    }
}

/// One entity as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Entity")]
pub(super) struct Entry<'a> {
    #[serde(borrow)]
    pub(super) name: Option<Text<'a>>,
    #[serde(borrow)]
    pub(super) id: Option<Text<'a>>,
    #[serde(borrow)]
    pub(super) prefab: Option<Text<'a>>,
    #[serde(borrow)]
    pub(super) components: Components<'a>,
    #[serde(borrow)]
    pub(super) off: Vec<Text<'a>>,
    #[serde(borrow)]
    pub(super) children: Vec<Entry<'a>>,
}

impl<'a> Entry<'a> {
    /// A part of the file in or near it, unless it is empty.
    pub(super) fn place(&self) -> Option<&'a str> {
        let named = [&self.name, &self.id, &self.prefab].into_iter().flatten().map(|text| text.source);
        let mut own = named.chain(self.components.0.iter().map(|(_, value)| *value));
        own.next().or_else(|| self.children.iter().find_map(Self::place))
    }
}

/// A string, and the part of the file that it was read from.
pub(super) struct Text<'a> {
    pub(super) value: String,
    pub(super) source: &'a str,
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?;
        let value = raw.into_rust().map_err(|_| D::Error::custom("a name is a string; put it in double quotes"))?;
        Ok(Self { value, source: raw.get_ron().trim_start() })
    }
}

/// Each is the name of a type, and the text of its value. A map would hide a name that is repeated.
#[derive(Default)]
pub(super) struct Components<'a>(pub(super) Vec<(Cow<'a, str>, &'a str)>);

impl<'de: 'a, 'a> Deserialize<'de> for Components<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Components<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("components, as in `{ \"health\": 10 }`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Key(name), value)) = entries.next_entry::<_, &RawValue>()? {
            self.0.push((name, value.get_ron()));
        }
        Ok(self)
    }
}

pub(super) fn parse(scene: &Scene) -> Result<File<'_>> {
    value::options().from_str(&scene.text).map_err(|error| {
        // A later version may have fields that this one lacks, ahead of its `version`.
        let is_newer =
            |error: &ron::de::SpannedError| matches!(&error.code, ron::Error::Message(text) if text == NEWER);
        let error = value::options().from_str::<Header>(&scene.text).err().filter(is_newer).unwrap_or(error);
        mistake(&scene.file, error.span.end.line, value::explain(&error.code))
    })
}
