//! Reads and writes one value in RON, and words RON's errors.

use std::collections::BTreeSet;

use ron::extensions::Extensions;
use ron::ser::PrettyConfig;
use serde::Serialize;
use serde::de::DeserializeSeed;

use super::nearest;
use super::nodes::MOST_LEVELS;
use crate::save::guard::{Checks, Refusal};
use crate::save::leaves::{Leaf, Walk};
use crate::save::payload::Fault;
use crate::save::place::{Place, Step};

/// `Some` and newtypes are not spelled out, as in JSON.
pub(super) fn options() -> ron::Options {
    // An entity with its list of children takes RON four levels. The rest is for a value of the deepest one.
    // In a debug build a level takes 5 KiB of stack.
    let options = ron::Options::default().with_recursion_limit(4 * MOST_LEVELS + 64);
    options.with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_NEWTYPES)
}

pub(in crate::save) fn write<T: Serialize>(value: &T) -> Result<String, Fault> {
    let one_line = PrettyConfig::new().compact_structs(true).compact_arrays(true).compact_maps(true);
    options().to_string_pretty(value, one_line).map_err(|error| error.to_string())
}

pub(in crate::save) fn read<'de, S: DeserializeSeed<'de>>(
    text: &'de str,
    seed: S,
    checks: &Checks<'_>,
) -> Result<S::Value, Fault> {
    options().from_str_seed(text, seed).map_err(|error| describe(&error, checks))
}

#[cold]
fn describe(error: &ron::de::SpannedError, checks: &Checks<'_>) -> Fault {
    checks.fault_line.set(error.span.end.line.saturating_sub(1));
    match (checks.refusal.get(), checks.refused_field.take()) {
        (Some(Refusal::UnknownField), Some(field)) => unknown("field", &field, checks.known_fields.get()),
        (Some(Refusal::Limit(limit)), _) => format!("{limit}; flatten it"),
        _ => match checks.fault_place.borrow().get(1..) {
            Some(place) => format!("in `{place:.80}`, {}", explain(&error.code)),
            None => explain(&error.code),
        },
    }
}

fn unknown(kind: &str, name: &str, known: &[&str]) -> String {
    format!("there is no {kind} `{name:.80}`{}; correct or delete it", nearest(name, known.iter().copied()))
}

pub(super) fn explain(error: &ron::Error) -> String {
    use ron::Error::*;
    match error {
        NoSuchStructField { expected, found, .. } => unknown("field", found, expected),
        NoSuchEnumVariant { expected, found, .. } => unknown("variant", found, expected),
        MissingStructField { field, .. } => {
            format!("the field `{field}` is missing; write it, or give it `#[serde(default)]` in the program")
        }
        DuplicateStructField { field, .. } => format!("the field `{field}` is given twice; keep one"),
        ExceededRecursionLimit | ExpectedRawValue => {
            format!("it is nested too deeply; children may go {MOST_LEVELS} levels deep, and a value 24, so flatten it")
        }
        ExpectedNamedStructLike("Scene") => "the file is empty or is no scene; begin it with `(entities: [`".to_owned(),
        Eof => "the file ends too early; look for a bracket or a quote that is not closed".to_owned(),
        Message(text) => format!("{text:.400}"),
        other => format!("{:.400}; correct it here or just before", other.to_string()),
    }
}

/// Fails if `text` has a field that the loaded value, written `again`, lacks. Under `flatten` and in some enums, serde
/// drops such a field unseen.
pub(in crate::save) fn check_fields(text: &str, again: &str, checks: &Checks<'_>) -> Result<(), Fault> {
    let fields = |text| {
        let mut fields = BTreeSet::new();
        let mut note = |place: Place<'_>, leaf: Leaf<'_>| {
            let names = place.steps().filter_map(|step| if let Step::Name(name) = step { Some(name) } else { None });
            fields.extend(names.filter(|_| !matches!(leaf, Leaf::Empty)).map(str::to_owned));
        };
        read(text, Walk::new(Place::default(), &mut note), checks).map(|()| fields)
    };
    let (given, kept) = (fields(text)?, fields(again)?);
    let lost = given.difference(&kept).find(|field| !checks.discarded_fields.contains(&field.as_str()));
    lost.map_or(Ok(()), |field| Err(unknown("field", field, &Vec::from_iter(kept.iter().map(String::as_str)))))
}
