//! What surrounds a document: the magic number, version and checksum, or the JSON's head.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::document::{Document, Game, Table, VERSION};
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
}

/// What every version of the JSON form has.
#[derive(Deserialize)]
#[serde(expecting = "an object with `format` and `version`")]
struct JsonHead {
    format: String,
    version: u64,
}

pub(super) fn seal(document: Document<'_>, format: Format) -> Result<Vec<u8>> {
    if format == Format::Json {
        let file =
            JsonFile { format: JSON_FORMAT.into(), version: VERSION, tables: document.tables, game: document.game };
        let mut save = serde_json::to_vec_pretty(&file).map_err(unsavable)?;
        save.push(b'\n');
        return Ok(save);
    }
    let head = [&MAGIC[..], &VERSION.to_le_bytes(), &[0; 8]].concat();
    let mut save = postcard::to_extend(&document, head).map_err(unsavable)?;
    let length = (save.len() - HEAD) as u64;
    save[HEAD - 8..HEAD].copy_from_slice(&length.to_le_bytes());
    save.extend(crc32fast::hash(&save).to_le_bytes());
    Ok(save)
}

/// A save of a version that we know.
pub(super) enum Envelope<'a> {
    Binary(&'a [u8]),
    Json(Cow<'a, str>),
}

impl<'a> Envelope<'a> {
    pub(super) fn open(save: &'a [u8]) -> Result<Self> {
        if save.is_empty() {
            return Err(invalid("it is empty"));
        }
        if MAGIC.starts_with(&save[..save.len().min(MAGIC.len())]) {
            return open_binary(save).map(Self::Binary);
        }
        let text = decode_text(save)?;
        let head: JsonHead = serde_json::from_str(&text).map_err(|error| bad_json(&text, &error))?;
        if head.format != JSON_FORMAT {
            return Err(invalid(format_args!(
                "its `format` is \"{}\", where a save has \"{JSON_FORMAT}\"",
                head.format
            )));
        }
        check_version(head.version)?;
        Ok(Self::Json(text))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Binary(body) => body.len(),
            Self::Json(text) => text.len(),
        }
    }

    pub(super) fn document(&self) -> Result<Document<'_>> {
        let body = match self {
            Self::Json(text) => {
                let JsonFile { tables, game, .. } =
                    serde_json::from_str(text).map_err(|error| bad_json(text, &error))?;
                return Ok(Document { tables, game });
            }
            Self::Binary(body) => body,
        };
        let mut input = postcard::Deserializer::from_bytes(body);
        let document = Document::deserialize(&mut input);
        let unread = input.finalize().map_or(0, <[u8]>::len);
        let fault = |what: &dyn std::fmt::Display| {
            invalid(format_args!("it is malformed at byte {}: {what}", HEAD + body.len() - unread))
        };
        match document {
            Ok(document) if unread == 0 => Ok(document),
            Ok(_) => Err(fault(&"more follows its end")),
            Err(postcard::Error::DeserializeUnexpectedEnd) => Err(fault(&"a count is larger than what follows")),
            Err(error) => Err(fault(&error)),
        }
    }

    /// The line on which a part of the JSON text begins.
    pub(super) fn line_of(&self, part: &str) -> Option<usize> {
        let Self::Json(text) = self else { return None };
        let before = text.get(..part.as_ptr().addr().checked_sub(text.as_ptr().addr())?)?;
        Some(before.matches('\n').count() + 1)
    }
}

fn open_binary(save: &[u8]) -> Result<&[u8]> {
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
    let (sealed, checksum) = save.split_at(save.len() - 4);
    if u64::from(crc32fast::hash(sealed)) != number(checksum) {
        return Err(invalid(format_args!(
            "it is damaged: its first {} bytes do not match their checksum",
            sealed.len()
        )));
    }
    check_version(number(&head[8..12]))?;
    Ok(&sealed[HEAD..])
}

fn check_version(version: u64) -> Result {
    match version {
        0 => Err(invalid("there is no format version 0")),
        _ if version > VERSION.into() => Err(Error::new(
            ErrorKind::NewerSave,
            format!(
                "cannot load the save: it has format version {version}, and this program reads up to {VERSION}; use a newer one"
            ),
        )),
        _ => Ok(()),
    }
}

/// Takes UTF-8, and the UTF-16 that some Windows tools write.
fn decode_text(save: &[u8]) -> Result<Cow<'_, str>> {
    let not_text = |at: usize| invalid(format_args!("it is neither a binary save nor UTF-8 text (see byte {at})"));
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks::<2>();
        let text: Option<String> = char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect();
        text.filter(|_| odd.is_empty())
            .map(Cow::Owned)
            .ok_or_else(|| invalid("its UTF-16 text is damaged or cut short"))
    };
    match save {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => match std::str::from_utf8(save) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
            Err(error) if error.error_len().is_none() => {
                Err(invalid(format_args!("it is cut short at byte {}", save.len())))
            }
            Err(error) => Err(not_text(error.valid_up_to())),
        },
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
