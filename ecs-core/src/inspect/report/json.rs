//! Writes JSON that is also safe inside an HTML `<script>` element.

use std::fmt::{Display, Write};
use std::time::Duration;

/// The text of one JSON value.
pub(super) struct Json(pub(super) String);

impl Json {
    pub(super) fn text(text: &str) -> Self {
        let mut quoted = String::from('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => quoted.extend(['\\', character]),
                '<' | '>' | '&' | '\0'..='\x1f' => write!(quoted, "\\u{:04x}", u32::from(character)).unwrap_or(()),
                _ => quoted.push(character),
            }
        }
        Self(quoted + "\"")
    }

    pub(super) fn shown(value: &dyn Display) -> Self {
        Self::text(&value.to_string())
    }

    pub(super) fn count(count: usize) -> Self {
        Self(count.to_string())
    }

    /// In microseconds, exact to the nanosecond.
    pub(super) fn time(time: Duration) -> Self {
        Self(format!("{}.{:03}", time.as_micros(), time.subsec_nanos() % 1000))
    }

    pub(super) fn or_null(value: Option<Self>) -> Self {
        value.unwrap_or_else(|| Self("null".to_owned()))
    }

    /// Takes a trait object, so that it is compiled once.
    pub(super) fn list(items: &mut dyn Iterator<Item = Self>) -> Self {
        let mut list = String::from('[');
        for item in items {
            list += if list.len() > 1 { "," } else { "" };
            list += &item.0;
        }
        Self(list + "]")
    }

    pub(super) fn object(fields: &[(&str, Self)]) -> Self {
        let mut object = String::from('{');
        for (key, value) in fields {
            write!(object, "{}\"{key}\":{}", if object.len() > 1 { "," } else { "" }, value.0).unwrap_or(());
        }
        Self(object + "}")
    }
}
