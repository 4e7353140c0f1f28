//! What surrounds a document: the magic number, version and checksum, or the JSON's head.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::binary::{self, Shape, ShapeBuilder, version_1};
use super::document::{Document, Game, Table, VERSION};
use super::keys::{given_twice, repeated_keys};
use super::numbers::NumberKinds;
use super::{Format, invalid, unsavable};
use crate::error::{Error, ErrorKind, Result};

const MAGIC: &[u8; 8] = b"\x89ECSsave";
/// The magic number, the version (4 bytes) and the length of the body (8). The body follows, and then a CRC-32.
const HEAD: usize = 20;
const JSON_FORMAT: &str = "ecs-save";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonFile<'a> {
    format: String,
    version: u32,
    #[serde(borrow)]
    tables: Vec<Table<'a>>,
    #[serde(borrow)]
    game: Option<Game<'a>>,
    #[serde(default)]
    numbers: BTreeMap<String, NumberKinds>,
}

/// What every version of the JSON form has.
#[derive(Deserialize)]
#[serde(expecting = "an object with `format` and `version`")]
struct JsonHead<'a> {
    format: String,
    version: u64,
    /// The only maps outside the values.
    #[serde(borrow)]
    numbers: Option<&'a RawValue>,
}

pub(super) fn encode(document: Document<'_>, format: Format) -> Result<Vec<u8>> {
    if format == Format::Json {
        let Document { tables, game, numbers, .. } = document;
        let file = JsonFile { format: JSON_FORMAT.into(), version: VERSION, tables, game, numbers };
        let mut save = serde_json::to_vec_pretty(&file).map_err(unsavable)?;
        save.push(b'\n');
        return Ok(save);
    }
    let (mut shape, mut body) = (ShapeBuilder::default(), Vec::new());
    while body.is_empty() || shape.take_outdated() {
        body.clear();
        binary::encode(&document, &mut shape, &mut body).map_err(unsavable)?;
    }
    drop(document);
    let head = [&MAGIC[..], &VERSION.to_le_bytes(), &[0; 8]].concat();
    let mut save = postcard::to_extend(&shape.finish(), head).map_err(unsavable)?;
    save.reserve_exact(body.len() + 4);
    save.extend_from_slice(&body);
    let length = (save.len() - HEAD) as u64;
    save[HEAD - 8..HEAD].copy_from_slice(&length.to_le_bytes());
    save.extend(crc32fast::hash(&save).to_le_bytes());
    Ok(save)
}

/// A save of a version that we know.
pub(super) struct Envelope<'a> {
    pub(super) version: u32,
    body: Body<'a>,
}

enum Body<'a> {
    Binary(&'a [u8]),
    Json(Cow<'a, str>),
}

impl<'a> Envelope<'a> {
    pub(super) fn open(save: &'a [u8]) -> Result<Self> {
        if save.is_empty() {
            return Err(invalid("it is empty"));
        }
        if MAGIC.starts_with(&save[..save.len().min(MAGIC.len())]) {
            return open_binary(save);
        }
        let text = decode_text(save)?;
        let head: JsonHead<'_> = serde_json::from_str(&text).map_err(|error| bad_json(&text, &error))?;
        if head.format != JSON_FORMAT {
            return Err(invalid(format_args!(
                "its `format` is \"{}\", where a save has \"{JSON_FORMAT}\"",
                head.format
            )));
        }
        let version = check_version(head.version)?;
        if let Some(key) = head.numbers.and_then(|numbers| repeated_keys(numbers.get()).first().copied()) {
            let line = line_of(&text, key).unwrap_or_default();
            return Err(invalid(format_args!("`numbers` on line {line}: {}", given_twice(key))));
        }
        Ok(Self { version, body: Body::Json(text) })
    }

    pub(super) fn len(&self) -> usize {
        match &self.body {
            Body::Binary(body) => body.len(),
            Body::Json(text) => text.len(),
        }
    }

    pub(super) fn is_json(&self) -> bool {
        matches!(self.body, Body::Json(_))
    }

    pub(super) fn document(&self) -> Result<Document<'_>> {
        let body = match &self.body {
            Body::Json(text) => {
                let JsonFile { tables, game, numbers, .. } =
                    serde_json::from_str(text).map_err(|error| bad_json(text, &error))?;
                return Ok(Document { tables, game, shapes: BTreeMap::new(), numbers });
            }
            Body::Binary(body) => *body,
        };
        let fault = |unread: &[u8], what: &dyn std::fmt::Display| {
            invalid(format_args!("it is malformed at byte {}: {what}", HEAD + body.len() - unread.len()))
        };
        let (shape, rest): (Shape, _) = match self.version {
            1 => (version_1::shape(), body),
            _ => postcard::take_from_bytes(body).map_err(|error| fault(body, &error))?,
        };
        let budget = Cell::new(body.len());
        let mut source = binary::Source::new(&shape, rest, &budget);
        match source.read(PhantomData) {
            Ok(document) if source.unread.is_empty() => Ok(document),
            Ok(_) => Err(fault(source.unread, &"more follows its end")),
            Err(error) => Err(fault(source.unread, &error)),
        }
    }

    /// The line on which a part of the JSON text begins.
    pub(super) fn line_of(&self, part: &str) -> Option<usize> {
        let Body::Json(text) = &self.body else { return None };
        line_of(text, part)
    }
}

/// The line on which `part`, which lies in `text`, begins, from 1.
pub(super) fn line_of(text: &str, part: &str) -> Option<usize> {
    let before = text.get(..part.as_ptr().addr().checked_sub(text.as_ptr().addr())?)?;
    Some(before.matches('\n').count() + 1)
}

fn open_binary(save: &[u8]) -> Result<Envelope<'_>> {
    let Some(head) = save.first_chunk::<HEAD>() else {
        return Err(invalid(format_args!("it is cut short at byte {}, inside its header", save.len())));
    };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let expected = u128::from(number(&head[12..])) + HEAD as u128 + 4;
    if expected != save.len() as u128 {
        let how = if expected > save.len() as u128 { "is cut short" } else { "has something appended" };
        return Err(invalid(format_args!(
            "it {how}: its header promises {expected} bytes, and there are {}",
            save.len()
        )));
    }
    let (checked, checksum) = save.split_at(save.len() - 4);
    if u64::from(crc32fast::hash(checked)) != number(checksum) {
        return Err(invalid(format_args!(
            "it is damaged: its first {} bytes do not match their checksum",
            checked.len()
        )));
    }
    Ok(Envelope { version: check_version(number(&head[8..12]))?, body: Body::Binary(&checked[HEAD..]) })
}

fn check_version(version: u64) -> Result<u32> {
    match version {
        0 => Err(invalid("there is no format version 0")),
        _ if version > VERSION.into() => Err(Error::new(
            ErrorKind::NewerSave,
            format!(
                "cannot load the save: it has format version {version}, and this program reads up to {VERSION}; use a newer one"
            ),
        )),
        _ => Ok(version as u32),
    }
}

/// Takes UTF-8, or the UTF-16 that a byte order mark announces.
fn decode_text(save: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(save);
    match text.split_once(char::REPLACEMENT_CHARACTER).filter(|_| has_errors) {
        None => Ok(text),
        Some((_, "")) => Err(invalid(format_args!("it is cut short at byte {}", save.len()))),
        Some((before, _)) => Err(invalid(format_args!(
            "it is neither a binary save nor {} text (see line {}); if it was edited, save it as UTF-8",
            encoding.name(),
            before.matches('\n').count() + 1
        ))),
    }
}

fn bad_json(text: &str, error: &serde_json::Error) -> Error {
    // A cut inside a number counts as a fault of syntax.
    let is_open = text.trim_start().starts_with('{') && !text.trim_end().ends_with('}');
    let is_at_end = text
        .lines()
        .enumerate()
        .last()
        .is_some_and(|(index, last)| (error.line(), error.column()) >= (index + 1, last.len()));
    let how = if error.is_eof() || (is_open && is_at_end) {
        "it is cut short"
    } else if error.is_syntax() {
        "it is not valid JSON"
    } else {
        "its JSON is not that of a save"
    };
    invalid(format_args!("{how}: {error}"))
}
