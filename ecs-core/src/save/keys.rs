//! Finds a key that a map has twice, in JSON or RON. serde would keep the last value and drop the others unseen.
//!
//! It goes by the tokens, which JSON shares with RON. Through serde, RON gives neither the name of a variant without its
//! type, nor the place of a key without reading each level again.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashSet;

use super::guard::MAX_DEPTH;

/// Each mention of a key after its first, as a part of `text`, whose syntax has been checked. The search ends where the
/// text is nested too deeply, which is left to the value's reader.
pub(super) fn repeated_keys(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    if !text.contains('{') {
        return found;
    }
    // For each open bracket: the keys so far if it is that of a map, and the span of the entry that it lies in.
    let mut open = Vec::new();
    let mut entry: Option<Range<usize>> = None;
    for token in tokens(text) {
        let start = entry.as_ref().map_or(token.start, |entry| entry.start);
        entry = match text.as_bytes()[token.start] {
            // Here a variant and its contents are a level each.
            _ if open.len() > 2 * usize::from(MAX_DEPTH) => break,
            bracket @ (b'{' | b'[' | b'(') => {
                open.push(((bracket == b'{').then(HashSet::new), start));
                None
            }
            b'}' | b']' | b')' => open.pop().map(|(_, start)| start..token.end),
            b',' => None,
            b':' => {
                if let (Some((Some(keys), _)), Some(key)) = (open.last_mut(), entry.and_then(|key| text.get(key))) {
                    found.extend((!keys.insert(normalised(key))).then_some(key));
                }
                None
            }
            _ => Some(start..token.end),
        };
    }
    found
}

pub(super) fn given_twice(key: &str) -> String {
    format!("the key {key:.80} is given twice; keep one")
}

/// Gives a string one spelling, whichever of JSON's escapes it has. Any other key stays as it is spelt.
pub(super) fn normalised(key: &str) -> Cow<'_, str> {
    let text = key.contains('\\').then(|| serde_json::from_str::<String>(key).ok()).flatten();
    text.and_then(|text| serde_json::to_string(&text).ok()).map_or(Cow::Borrowed(key), Cow::Owned)
}

/// Each string and `char`, and each other character that is no space and in no comment.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = text.get(next..)?.trim_start();
            let start = text.len() - rest.len();
            next = start + token_length(rest)?;
            if !rest.starts_with('/') {
                return Some(start..next);
            }
        }
    })
}

/// Of the token or the comment that `text` begins with. `None` if there is none, or it does not end.
fn token_length(text: &str) -> Option<usize> {
    let (bytes, mut end) = (text.as_bytes(), 1);
    match *bytes {
        // RON needs no escape for this one.
        [b'\'', b'\'', b'\'', ..] => Some(3),
        [quote @ (b'"' | b'\''), ..] => {
            while *bytes.get(end)? != quote {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            Some(end + 1)
        }
        [b'r', ..] if let Some(contents) = text[1..].trim_start_matches('#').strip_prefix('"') => {
            let start = text.len() - contents.len();
            let closing = format!("\"{}", &text[1..start - 1]);
            Some(start + contents.find(&closing)? + closing.len())
        }
        [b'/', b'/', ..] => text.find('\n'),
        [b'/', b'*', ..] => {
            let (mut depth, mut end) = (1, 2);
            while depth > 0 {
                (depth, end) = match bytes.get(end..end + 2)? {
                    b"/*" => (depth + 1, end + 2),
                    b"*/" => (depth - 1, end + 2),
                    _ => (depth, end + 1),
                };
            }
            Some(end)
        }
        _ => text.chars().next().map(char::len_utf8),
    }
}
