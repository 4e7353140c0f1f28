//! Reads a lone value within the limits of a save.

use std::cell::Cell;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed};

use super::guard::{Checks, Refusal, TOO_MANY};
use crate::error::{Error, ErrorKind, Result};

/// Reads one value from [postcard](https://docs.rs/postcard)'s bytes, which may be damaged, as a recording does with its
/// inputs. postcard alone follows any nesting until the stack overflows, and any count of elements that take no bytes.
///
/// ```
/// use ecs_core::save::read_postcard;
///
/// assert_eq!(read_postcard::<Vec<u8>>(&[2, 7, 8], 10)?, [7, 8]);
/// assert!(read_postcard::<Vec<()>>(&[100], 10).is_err());
/// # Ok::<(), ecs_core::Error>(())
/// ```
///
/// # Errors
/// If the bytes are not exactly one value, it is nested more than 100 levels deep, or its collections have more than
/// `most_elements` in all.
pub fn read_postcard<T: DeserializeOwned>(bytes: &[u8], most_elements: usize) -> Result<T> {
    let (budget, mut input) = (Cell::new(most_elements), postcard::Deserializer::from_bytes(bytes));
    let checks = Checks::new(&budget);
    let fault = match (checks.guard(PhantomData::<T>).deserialize(&mut input), checks.refusal.get()) {
        (Ok(value), _) if input.finalize().is_ok_and(<[u8]>::is_empty) => return Ok(value),
        (Ok(_), _) => "bytes are left over".to_owned(),
        // postcard drops the text of an error that is not its own.
        (Err(_), Some(Refusal::Limit(TOO_MANY))) => format!("it has more than {most_elements} elements"),
        (Err(_), Some(Refusal::Limit(limit))) => limit.to_owned(),
        (Err(error), _) => error.to_string(),
    };
    Err(Error::new(ErrorKind::InvalidSave, fault))
}
