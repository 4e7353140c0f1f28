//! Keeps a number from being rounded when its type has changed. serde checks only the range of integers.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer { is_negative: bool, magnitude: u128 },
    Float(f64),
}

impl Number {
    pub(super) fn unsigned(magnitude: u128) -> Self {
        Self::Integer { is_negative: false, magnitude }
    }

    pub(super) fn signed(number: i128) -> Self {
        Self::Integer { is_negative: number < 0, magnitude: number.unsigned_abs() }
    }

    fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('-').unwrap_or(text).parse() {
            Ok(magnitude) => Some(Self::Integer { is_negative: text.starts_with('-'), magnitude }),
            Err(_) => text.parse().ok().map(Self::Float),
        }
    }

    /// The same number, if an `f32` (with `is_single`) or an `f64` can hold it.
    pub(super) fn to_float(self, is_single: bool) -> Result<f64, String> {
        let (float, is_exact) = match self {
            Self::Float(float) => (float, !is_single || float.is_nan() || f64::from(float as f32) == float),
            Self::Integer { is_negative, magnitude } => {
                let digits = u128::BITS.saturating_sub(magnitude.leading_zeros() + magnitude.trailing_zeros());
                let room = if is_single { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
                (if is_negative { -(magnitude as f64) } else { magnitude as f64 }, digits <= room)
            }
        };
        if is_exact { Ok(float) } else { Err(format!("an {} cannot hold {self} exactly", float_kind(is_single))) }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer { is_negative, magnitude } => write!(f, "{}{magnitude}", if is_negative { "-" } else { "" }),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyNumber;

        impl Visitor<'_> for AnyNumber {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Number, E> {
                self.visit_u128(number.into())
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Number, E> {
                self.visit_i128(number.into())
            }

            fn visit_u128<E>(self, magnitude: u128) -> Result<Number, E> {
                Ok(Number::unsigned(magnitude))
            }

            fn visit_i128<E>(self, number: i128) -> Result<Number, E> {
                Ok(Number::signed(number))
            }

            fn visit_f64<E>(self, number: f64) -> Result<Number, E> {
                Ok(Number::Float(number))
            }
        }
        deserializer.deserialize_any(AnyNumber)
    }
}

fn float_kind(is_single: bool) -> &'static str {
    if is_single { "f32" } else { "f64" }
}

/// What JSON's text does not show: for each place in the values of one type, the kinds of number that stood there.
pub(super) type NumberKinds = BTreeMap<String, Vec<String>>;

/// Reads a float from JSON's text, so that it is rounded once, and one that is too large does not become an infinity.
/// An `f32` is given as the `f64` of the same value.
pub(super) fn json_float(
    json: &str,
    is_single: bool,
    saved: Option<&NumberKinds>,
    has_doubles: bool,
    place: &str,
) -> Result<f64, String> {
    let (text, kind) = (json.trim_matches('"'), float_kind(is_single));
    let single = || text.parse::<f32>().ok().map(f64::from);
    let nearest = if is_single { single() } else { text.parse().ok() };
    let nearest = nearest.filter(|float| float.is_finite() || !text.contains(|digit: char| digit.is_ascii_digit()));
    let (Some(nearest), Some(number)) = (nearest, Number::parse(text)) else {
        return Err(format!(
            "expected a number that fits an {kind}, or \"NaN\", \"inf\" or \"-inf\", but found {json:.40}"
        ));
    };
    let Some(saved) = saved else { return Ok(nearest) };
    let has = |kinds: &Vec<String>, wanted: &str| kinds.iter().any(|kind| kind == wanted);
    match saved.get(place) {
        Some(kinds) if has(kinds, kind) => Ok(nearest),
        // The text is the shortest that names the `f32`, unless somebody has typed more digits since.
        Some(kinds) if has(kinds, "f32") => {
            Ok(single().filter(|&single| (single as f32).to_string().parse() == Ok(nearest)).unwrap_or(nearest))
        }
        Some(_) => number.to_float(is_single),
        // It was typed in, or what surrounds it has changed too.
        None if matches!(number, Number::Float(_)) && !has_doubles => Ok(nearest),
        None if is_single && (nearest as f32).to_string().parse::<f64>() == text.parse() => Ok(nearest),
        None => number.to_float(is_single),
    }
}
