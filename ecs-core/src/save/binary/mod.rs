//! The binary form: postcard's bytes, and beside them a [`Shape`] that says what they mean.
//!
//! Values of one type share one shape, so a name is stored once and not in each value. Crates that describe every value
//! by itself, or trace it before they write it, miss the limits on size and time in docs/saves.md.

mod decoder;
mod encoder;
mod shape;
pub(super) mod version_1;

use std::fmt;

pub(super) use decoder::Source;
pub(super) use encoder::encode;
pub(super) use shape::{Shape, ShapeBuilder};

/// Unlike postcard's error it keeps a message. The box keeps each `Result` small.
#[derive(Debug)]
#[expect(clippy::box_collection)]
pub(crate) struct Error(Box<String>);

impl Error {
    #[cold]
    fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(message.to_string()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}
