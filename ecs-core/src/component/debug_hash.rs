//! Hashes the `Debug` text of a field that offers nothing better.

use std::fmt::{Debug, Write};

use super::probe::debug_text;
use crate::util::index::scramble;
use crate::util::portable_name::portable_name;

/// What the standard library prints in place of contents that it cannot show.
const OMISSIONS: [&str; 3] = ["<locked>", "<borrowed>", "(Weak)"];

/// An entry of a map or a field of a struct, with the others before it.
struct Braces {
    before: u64,
    sum: u64,
    open_brackets: u32,
}

/// `None` if the text is known to leave something out, or holds an address.
///
/// The entries between a pair of braces count in any order, as those of a hash map must; the fields of a struct are told
/// apart by their names.
pub(super) fn hash_debug(value: &dyn Debug) -> Option<u64> {
    let text = debug_text(value);
    let text = portable_name(&text);
    let (mut entry, mut outer, mut at) = (0, Vec::<Braces>::new(), 0);
    let mut has_no_address = false;
    while let Some(&byte) = text.as_bytes().get(at) {
        let (before, rest) = text.as_bytes().split_at(at);
        let literal = literal_length(rest);
        at += literal.max(1);
        if literal > 0 {
            entry = rest[..literal].iter().fold(entry, |entry, &byte| mix(entry, byte.into()));
            continue;
        }
        if omits(before, rest) {
            return None;
        }
        if rest.starts_with(b"0x") && !std::mem::replace(&mut has_no_address, true) && shows_address(value, &text) {
            return None;
        }
        match (byte, outer.last_mut()) {
            (b'{', _) => outer.push(Braces { before: std::mem::take(&mut entry), sum: 0, open_brackets: 0 }),
            (b'}', Some(_)) => entry = outer.pop().map_or(entry, |braces| braces.close(entry)),
            (b' ', Some(_)) if entry == 0 => {}
            (b',', Some(braces)) if braces.open_brackets == 0 => {
                braces.sum = braces.sum.wrapping_add(scramble(std::mem::take(&mut entry)));
            }
            (_, braces) => {
                if let Some(Braces { open_brackets, .. }) = braces {
                    *open_brackets += u32::from(matches!(byte, b'(' | b'['));
                    *open_brackets = open_brackets.saturating_sub(matches!(byte, b')' | b']').into());
                }
                entry = mix(entry, byte.into());
            }
        }
    }
    Some(outer.into_iter().rfold(entry, |entry, braces| braces.close(entry)))
}

impl Braces {
    fn close(self, last_entry: u64) -> u64 {
        mix(self.before, self.sum.wrapping_add(scramble(last_entry)))
    }
}

/// The length of the string or character literal that `text` begins with, or 0. A lifetime is neither.
fn literal_length(text: &[u8]) -> usize {
    let closing = |quote: u8| {
        let mut escaped = false;
        let is_end = |&byte: &u8| {
            let is_end = byte == quote && !escaped;
            escaped = !escaped && byte == b'\\';
            is_end
        };
        text[1..].iter().position(is_end).map_or(text.len(), |position| position + 2)
    };
    match text {
        [b'"', ..] => closing(b'"'),
        [b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..] => closing(b'\''),
        _ => 0,
    }
}

/// A lock ends in `..` although it shows all its data.
fn omits(before: &[u8], rest: &[u8]) -> bool {
    let is_lock = || [&b"poisoned: false, "[..], b"poisoned: true, "].iter().any(|end| before.ends_with(end));
    match rest {
        [b'.', b'.', b' ', b'}', ..] => !is_lock(),
        [b'.', b'.', b')', ..] => before.ends_with(b"(") || before.ends_with(b", "),
        // `Some(Weak)` holds a variant of that name.
        [b'(', ..] if before.last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') => false,
        [b'<' | b'(', ..] => OMISSIONS.iter().any(|omission| rest.starts_with(omission.as_bytes())),
        _ => false,
    }
}

/// The alternate form pads a pointer with zeros to its full width, and leaves a hexadecimal number as it is.
fn shows_address(value: &dyn Debug, text: &str) -> bool {
    let mut alternate = String::new();
    _ = write!(alternate, "{value:#?}");
    alternate.matches("0x00").count() > text.matches("0x00").count()
}

#[inline(always)]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
