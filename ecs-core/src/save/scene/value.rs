//! Reads and writes one value in RON, and words RON's errors.

use std::collections::BTreeSet;

use ron::extensions::Extensions;
use ron::ser::PrettyConfig;
use serde::Serialize;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::nearest;
use super::nodes::MAX_LEVELS;
use crate::save::guard::{Checks, Refusal};
use crate::save::leaves::{Leaf, Walk};
use crate::save::payload::Fault;
use crate::save::place::{Place, Step};

/// `Some` and newtypes are not spelled out, as in JSON.
pub(super) fn options() -> ron::Options {
    // An entity with its list of children takes RON four levels. The rest is for a value of the deepest one.
    // In a debug build a level takes 5 KiB of stack.
    let options = ron::Options::default().with_recursion_limit(4 * MAX_LEVELS + 64);
    options.with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_NEWTYPES)
}

pub(crate) fn write<T: Serialize>(value: &T) -> Result<String, Fault> {
    let one_line = PrettyConfig::new().compact_structs(true).compact_arrays(true).compact_maps(true);
    options().to_string_pretty(value, one_line).map_err(|error| error.to_string())
}

pub(crate) fn read<'de, S: DeserializeSeed<'de>>(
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
            format!("it is nested too deeply; children may go {MAX_LEVELS} levels deep, and a value 24, so flatten it")
        }
        ExpectedNamedStructLike("Scene") => "the file is empty or is no scene; begin it with `(entities: [`".to_owned(),
        Eof => "the file ends too early; look for a bracket or a quote that is not closed".to_owned(),
        ExpectedString => format!("{error}; put it in quotes, without the name of a type around it"),
        ExpectedInteger | ExpectedFloat | ExpectedChar | ExpectedBoolean | ExpectedArray => {
            format!("{error}; write such a value, without the name of a type around it")
        }
        Message(text) => format!("{text:.400}"),
        other => format!("{:.400}; correct it here or just before", other.to_string()),
    }
}

/// Fails if reading `value` from `text` has dropped a field. Under `flatten` and in some enums, serde does that unseen.
pub(crate) fn check_fields<T: Serialize + DeserializeOwned>(
    text: &str,
    value: &T,
    checks: &Checks<'_>,
) -> Result<(), Fault> {
    let reread = |text: &str| write(&options().from_str::<T>(text).ok()?).ok();
    find_dropped_field(text, &write(value)?, &reread, checks)
}

/// A field that the value lacks when it is `written` may have been read under another name. It was dropped only if the
/// value stays the same when the field is misspelt, and when it is given twice, which serde refuses for one that it reads.
fn find_dropped_field(
    text: &str,
    written: &str,
    reread: &dyn Fn(&str) -> Option<String>,
    checks: &Checks<'_>,
) -> Result<(), Fault> {
    /// Of names, and of the places of each. A place costs another reading.
    const MAX_SUSPECTS: usize = 64;
    // Each is a field's name, and then the steps back to the root.
    let fields = |text| {
        let mut fields = BTreeSet::new();
        let mut note = |place: Place<'_>, _: Leaf<'_>| {
            let steps = Vec::from_iter(place.steps().map(|step| step.to_string()));
            let named = place.steps().enumerate().filter(|(_, step)| matches!(step, Step::Name(_)));
            fields.extend(named.map(|(depth, _)| steps[depth..].to_vec()));
        };
        read(text, Walk::new(Place::default(), &mut note), checks).map(|()| fields)
    };
    let (given, kept) = (fields(text)?, fields(written)?);
    let mut lost = Vec::from_iter(given.difference(&kept));
    lost.retain(|path| !path.iter().any(|step| checks.discarded_fields.contains(&step.as_str())));
    // A dropped field takes those within it along, and is the one to name.
    lost.sort_by_key(|path| path.len());
    let mut seen = BTreeSet::new();
    for field in lost.iter().map(|path| path[0].as_str()).filter(|field| seen.insert(*field)).take(MAX_SUSPECTS) {
        let ends = text.match_indices(field).map(|(start, _)| start + field.len());
        let keys = ends.filter(|&end| text[end..].trim_start_matches('"').trim_start().starts_with(':'));
        let is_dropped = |&end: &usize| {
            let (before, after) = text.split_at(end);
            let quote = if after.starts_with('"') { "\"" } else { "" };
            let twice = |value: &str| reread(&format!("{before}{quote}: {value}, {quote}{field}{after}"));
            let is_same = |read: Option<String>| read.as_deref() == Some(written);
            // Bad syntax does no harm in a comment.
            is_same(twice("()")) && is_same(reread(&format!("{before}_{after}"))) && twice("?").is_none()
        };
        if let Some(end) = keys.take(MAX_SUSPECTS).find(is_dropped) {
            checks.fault_line.set(text[..end].matches('\n').count());
            let known = BTreeSet::from_iter(kept.iter().map(|path| path[0].as_str()));
            return Err(unknown("field", field, &Vec::from_iter(known.into_iter().filter(|known| *known != field))));
        }
    }
    Ok(())
}
