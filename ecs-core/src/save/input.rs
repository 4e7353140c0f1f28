//! Takes the values off a list, and says why one does not fit its type.

use std::any::type_name;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::Format;
use super::binary::{self, Shape};
use super::comparison::Comparison;
use super::guard::{Checks, Refusal};
use super::keys::{given_twice, normalised, repeated_keys};
use super::leaves::{Leaf, Walk};
use super::payload::{Description, Fault, List};
use super::place::Place;

/// Why a list is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Load,
    /// To see that a save which was just written would load. The types cannot have changed.
    ReadBack,
    /// Again, with other ids. It has passed once.
    Translate,
}

pub(super) struct Input<'a> {
    list: &'a List<'a>,
    /// Binary values of version 1 have none.
    shape: Option<&'a Shape>,
    purpose: Purpose,
    pub(super) checks: Checks<'a>,
    /// How many were begun.
    pub(super) taken: usize,
    /// The bytes from the start of the value that was begun last, and from its end.
    latest: &'a [u8],
    unread: &'a [u8],
    /// What the checks had counted before that value.
    non_finite: u64,
    /// For each of the checks' `unread_fields`: the fault, should it turn out to be lost.
    unread_faults: Vec<Fault>,
    /// The part of the JSON text that a fault is about, if that is less than the value.
    fault_text: Cell<Option<&'a str>>,
}

/// Each costs another reading of one value.
const MAX_UNREAD_FIELDS: usize = 64;

type Write<'a> = dyn Fn(&mut List<'_>, &mut Description) -> Result<(), Fault> + 'a;

impl<'a> Input<'a> {
    pub(super) fn new(list: &'a List<'a>, shape: Option<&'a Shape>, purpose: Purpose, checks: Checks<'a>) -> Self {
        let unread = if let List::Binary(_, bytes) = list { &**bytes } else { &[] };
        Self {
            list,
            shape,
            purpose,
            checks,
            taken: 0,
            latest: unread,
            unread,
            non_finite: 0,
            unread_faults: Vec::new(),
            fault_text: Cell::new(None),
        }
    }

    #[inline]
    pub(super) fn has_more(&self) -> bool {
        (self.taken as u64) < self.list.len()
    }

    pub(super) fn has_unread_bytes(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The JSON text of the value that was begun last.
    #[inline]
    pub(super) fn text(&self) -> Option<&'a str> {
        let List::Json(values) = self.list else { return None };
        Some(values.get(self.taken.checked_sub(1)?)?.get())
    }

    /// Likewise its RON text.
    #[cfg(feature = "scene")]
    #[inline]
    fn ron(&self) -> Option<&'a str> {
        let List::Ron(values) = self.list else { return None };
        Some(values.get(self.taken.checked_sub(1)?)?)
    }

    /// Where in the JSON text the fault lies.
    pub(super) fn fault_text(&self) -> Option<&'a str> {
        self.fault_text.get().or(self.text())
    }

    /// For a type that cannot be written, such as the old one of a migration.
    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        let value = self.read();
        self.check_keys(None).and(value)
    }

    #[inline]
    fn read<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        (self.taken, self.latest, self.non_finite) = (self.taken + 1, self.unread, self.checks.non_finite.get());
        let seed = self.checks.guard(PhantomData::<T>);
        #[cfg(feature = "scene")]
        if let Some(text) = self.ron() {
            return super::scene::value::read(text, seed, &self.checks);
        }
        let value = match (self.text(), self.shape) {
            (Some(text), _) => read_json(text, seed),
            (None, Some(shape)) => {
                let mut source = binary::Source::new(shape, self.latest, self.checks.budget);
                let value = source.read(seed);
                self.unread = source.unread;
                value.map_err(|error| error.to_string())
            }
            (None, None) => {
                let mut input = postcard::Deserializer::from_bytes(self.latest);
                let value = seed.deserialize(&mut input);
                self.unread = input.finalize().unwrap_or_default();
                value.map_err(|error| error.to_string())
            }
        };
        value.map_err(|fault| self.explain(&fault, type_name::<T>()))
    }

    /// Like `next`, and checks that nothing was lost where the guard could not see.
    #[inline]
    pub(super) fn next_whole<T: Serialize + DeserializeOwned>(&mut self) -> Result<T, Fault> {
        match self.read() {
            Ok(value) => self.check_whole(&value).map(|()| value),
            Err(fault) => self.retry(fault),
        }
    }

    /// Reads the latest value again if it failed for an unknown field. That is no loss if the type writes it too.
    #[cold]
    fn retry<T: Serialize + DeserializeOwned>(&mut self, fault: Fault) -> Result<T, Fault> {
        let field = self.checks.refused_field.take().filter(|_| self.checks.unread_fields.len() < MAX_UNREAD_FIELDS);
        // A field that is given twice needs another cure than a type that has changed.
        let Some(field) = field else { return self.check_keys(None).and(Err(fault)) };
        self.checks.unread_fields.push(field);
        self.unread_faults.push(fault);
        _ = (
            self.checks.refusal.take(),
            self.checks.fault_place.take(),
            self.checks.non_finite.replace(self.non_finite),
        );
        (self.taken, self.unread) = (self.taken - 1, self.latest);
        self.next_whole()
    }

    /// Fails if the latest value is JSON with a key twice, unless the loaded value has kept both, as a list of pairs may.
    fn check_keys(&self, write: Option<&Write<'_>>) -> Result<(), Fault> {
        let repeated = self.text().filter(|_| self.purpose != Purpose::Translate).map(repeated_keys);
        let Some(repeated) = repeated.filter(|keys| !keys.is_empty()) else { return Ok(()) };
        let (mut list, mut kept) = (List::new(Format::Json), BTreeMap::<_, usize>::new());
        write.map_or(Ok(()), |write| write(&mut list, &mut Description::default()))?;
        if let List::Json(values) = &list {
            let keys = values.iter().flat_map(|value| repeated_keys(value.get()));
            keys.for_each(|key| *kept.entry(normalised(key)).or_default() += 1);
        }
        for key in repeated {
            match kept.get_mut(&*normalised(key)) {
                Some(count @ 1..) => *count -= 1,
                _ => {
                    self.fault_text.set(Some(key));
                    return Err(given_twice(key));
                }
            }
        }
        Ok(())
    }

    /// Fails unless each field that was passed over stands in the same place when the loaded value is written.
    fn check_unread(&self, write: &Write<'_>) -> Result<(), Fault> {
        let note = |found: &mut BTreeSet<(usize, Vec<String>)>, place: Place<'_>| {
            let steps: Vec<String> = place.names().map(str::to_owned).collect();
            for (depth, step) in steps.iter().enumerate() {
                let field = self.checks.unread_fields.iter().position(|field| field == step);
                found.extend(field.map(|field| (field, steps[depth..].to_vec())));
            }
        };
        let (mut saved, mut written) = Default::default();
        self.walk(&mut |place, _| note(&mut saved, place))?;
        self.walk_anew(write, &mut |place, _| note(&mut written, place))?;
        saved.difference(&written).next().map_or(Ok(()), |&(field, _)| Err(self.unread_faults[field].clone()))
    }

    /// Like `next_whole` for all that are left. Most of a save's bytes pass through this loop.
    pub(super) fn each_whole<T: Serialize + DeserializeOwned>(&mut self, mut take: impl FnMut(T)) -> Result<(), Fault> {
        if let (Some(shape), &List::Binary(count, _)) = (self.shape, self.list) {
            let mut source = binary::Source::new(shape, self.unread, self.checks.budget);
            while (self.taken as u64) < count {
                // The loop below looks into a failure.
                let Ok(value) = source.read(self.checks.guard(PhantomData::<T>)) else { break };
                (self.taken, self.latest, self.unread) = (self.taken + 1, self.unread, source.unread);
                self.check_whole(&value).map(|()| take(value))?;
            }
            self.checks.fault_place.take();
        }
        while self.has_more() {
            take(self.next_whole()?);
        }
        Ok(())
    }

    #[inline(always)]
    fn check_whole<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<(), Fault> {
        #[cfg(feature = "scene")]
        if let Some(text) = self.ron().filter(|_| self.checks.has_buffered.take()) {
            return super::scene::value::check_fields(text, value, &self.checks);
        }
        let write: &Write<'_> = &|list, description| list.push(value, description);
        if self.text().is_some() {
            self.check_keys(Some(write))?;
        }
        if !self.unread_faults.is_empty() && self.purpose != Purpose::Translate {
            self.check_unread(write)?;
        }
        // Version 1 has no description, and must open as it did.
        let is_described = || self.shape.is_some() || self.checks.number_kinds.is_some();
        if self.checks.has_buffered.take() && self.purpose != Purpose::Translate && is_described() {
            self.compare(write, type_name::<T>())?;
        }
        Ok(())
    }

    /// Shows the leaves of a value that `write` writes, in this list's form.
    fn walk_anew(&self, write: &Write<'_>, visit: &mut dyn FnMut(Place<'_>, Leaf<'_>)) -> Result<(), Fault> {
        let format = if self.text().is_some() { Format::Json } else { Format::Binary };
        let (mut list, mut description) = (List::new(format), Description::default());
        write(&mut list, &mut description)?;
        if description.shape.take_outdated() {
            list = List::new(format);
            write(&mut list, &mut description)?;
        }
        let shape = description.shape.finish();
        let mut loaded = Input::new(&list, Some(&shape), self.purpose, Checks::new(self.checks.budget));
        loaded.taken = 1;
        loaded.walk(visit)
    }

    fn compare(&self, write: &Write<'_>, name: &str) -> Result<(), Fault> {
        let mut comparison = Comparison::new(self.purpose == Purpose::ReadBack, &self.checks.discarded_fields);
        self.walk(&mut |place, leaf| comparison.add(place, leaf, 1))?;
        self.walk_anew(write, &mut |place, leaf| comparison.add(place, leaf, -1))?;
        let Some((place, value)) = comparison.loss() else { return Ok(()) };
        let (place, cure) = (
            if place.is_empty() { place } else { format!("in `{place}`, ") },
            match self.purpose {
                Purpose::ReadBack => "an untagged enum is read as the first variant that fits, so give it a tag",
                _ => {
                    "use `#[serde(alias)]` for a field's new name, `SaveTypes::discard_field` for one that is gone or has its alias already, or else `migrate`"
                }
            },
        );
        Err(format!("{place}`{name}` would lose or change {value:.60}; {cure}"))
    }

    /// Shows the leaves of the value that was begun last.
    fn walk(&self, visit: &mut dyn FnMut(Place<'_>, Leaf<'_>)) -> Result<(), Fault> {
        let walk = Walk::new(Place::default(), visit);
        match (self.text(), self.shape) {
            (Some(text), _) => read_json(text, walk),
            (None, Some(shape)) => binary::Source::new(shape, self.latest, self.checks.budget)
                .read(walk)
                .map_err(|error| error.to_string()),
            (None, None) => Ok(()),
        }
    }

    #[cold]
    fn explain(&self, fault: &str, name: &str) -> Fault {
        let place =
            self.checks.fault_place.borrow().get(1..).map(|place| format!("in `{place:.80}`, ")).unwrap_or_default();
        let is_version_1 = self.text().is_none() && self.shape.is_none();
        let cure = match (self.checks.refusal.get(), self.purpose) {
            // postcard drops the text of an error that is not its own.
            (Some(Refusal::Limit(limit)), _) => return limit.to_owned(),
            (Some(Refusal::UnknownField), _) => format!(
                "give the field of `{name}` that took its place a `#[serde(alias)]`, or drop it with `SaveTypes::discard_field`"
            ),
            (None, Purpose::ReadBack) => format!("`{name}` must read what it writes"),
            (None, _) if is_version_1 => {
                format!("if `{name}` has changed, give it a new name and `migrate` from this one")
            }
            (None, _) => format!(
                "if `{name}` has changed, use `#[serde(default)]` for a new field and `#[serde(alias)]` for a new name, or give the type a new name and `migrate` from this one"
            ),
        };
        format!("{place}{fault}; {cure}")
    }
}

/// The seed must bound the depth.
pub(super) fn read_json<'de, S: DeserializeSeed<'de>>(text: &'de str, seed: S) -> Result<S::Value, Fault> {
    let mut input = serde_json::Deserializer::from_str(text);
    input.disable_recursion_limit();
    seed.deserialize(&mut input).map_err(|error| {
        // The place is counted from the start of the value, which would mislead.
        let (text, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        text.strip_suffix(&place).unwrap_or(&text).to_owned()
    })
}
