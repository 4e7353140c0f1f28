//! Notices the ids that a translation has missed, in fields whose type has no `MapEntities`.
//!
//! Such a field is printed or hashed, which gives its ids away. That is slow, so it is done only during a watch, and
//! only for the beginning of a field: it may point to a large asset.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::fmt::{self, Debug, Write};
use std::hash::Hasher;

use super::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::util::defer::defer;

/// How many bytes of text or hash are looked at: of one field, and of all fields of one type in one playback. A
/// prefab has no second limit.
const BYTES_PER_FIELD: usize = 1 << 14;
const BYTES_PER_TYPE: usize = 1 << 14;

/// Ids, each with the type of its field.
#[derive(Default)]
struct Listing {
    missed: Vec<(Entity, &'static str)>,
    /// Those in the half of the latest field that a translation does reach.
    reached: Vec<(Entity, &'static str)>,
}

impl Listing {
    fn add(&mut self, shown: &[Entity], field: &'static str) {
        for &id in shown {
            match self.reached.iter().position(|&reached| reached == (id, field)) {
                Some(index) => _ = self.reached.swap_remove(index),
                None => self.missed.push((id, field)),
            }
        }
        self.reached.clear();
    }
}

thread_local! {
    /// The bytes of each type that the innermost watch may look at.
    static BUDGET: Cell<usize> = const { Cell::new(0) };
    /// Those that it has looked at, so that one large type does not hide the ids in another.
    static SPENT: RefCell<Vec<(&'static str, usize)>> = const { RefCell::new(Vec::new()) };
    /// The type of the first field in which it has found a missed id.
    static FOUND: Cell<Option<&'static str>> = const { Cell::new(None) };
    /// Set while a watch changes no id, and only lists them.
    static LISTED: RefCell<Option<Listing>> = const { RefCell::new(None) };
    /// The ids in the field that is being printed.
    static PRINTED: RefCell<Option<Vec<Entity>>> = const { RefCell::new(None) };
}

/// Runs `translate`, and fails afterwards if it is known to have missed an id. With `is_on` false it only keeps an outer
/// watch, which may be another world's, from seeing anything.
#[inline]
pub(crate) fn watch<T>(is_on: bool, translate: impl FnOnce() -> T) -> (T, Result) {
    let (budget, found) = (BUDGET.replace(if is_on { BYTES_PER_TYPE } else { 0 }), FOUND.take());
    let mut spent = is_on.then(|| SPENT.take());
    let _outer_spent = defer(|| spent.take().into_iter().for_each(|spent| SPENT.set(spent)));
    let _outer = (defer(|| BUDGET.set(budget)), defer(|| FOUND.set(found)));
    (translate(), FOUND.get().map_or(Ok(()), |field| Err(missed(field))))
}

/// Fails if a translation would miss an id that `is_translated`. `visit` goes over the values and changes no id.
pub(crate) fn check_before(visit: impl FnOnce(), is_translated: impl Fn(Entity) -> bool) -> Result {
    let _stop = defer(|| LISTED.set(None));
    LISTED.set(Some(Listing::default()));
    let unlimited = || {
        BUDGET.set(usize::MAX);
        visit();
    };
    watch(true, unlimited).1?;
    let listed = LISTED.take().unwrap_or_default().missed;
    listed.into_iter().find(|&(id, _)| is_translated(id)).map_or(Ok(()), |(_, field)| Err(missed(field)))
}

/// Has `half` translate the keys or the values of a `T`, and says whether the rest is watched.
#[inline(always)]
pub(crate) fn map_half<T>(
    map: &mut dyn FnMut(Entity) -> Entity,
    half: impl FnOnce(&mut dyn FnMut(Entity) -> Entity),
) -> bool {
    let is_watched = is_watched::<T>();
    half(&mut |id| {
        if is_watched {
            LISTED.with_borrow_mut(|listed| listed.as_mut().map(|listed| listed.reached.push((id, type_name::<T>()))));
        }
        map(id)
    });
    is_watched
}

#[cold]
fn missed(field: &str) -> Error {
    let message = format!(
        "a field of the type `{field}` holds an entity id that cannot be translated; add `#[derive(MapEntities)]` to each of your types in it, or the bound `MapEntities` if it is generic, or wrap it in a type for which you implement that trait"
    );
    Error::new(ErrorKind::NotCopyable, message)
}

/// A type that is aligned to less than an id and a pointer can hold neither.
#[inline(always)]
pub(crate) fn may_hold_ids<T>() -> bool {
    size_of::<T>() > 0 && align_of::<T>() >= align_of::<Entity>().min(align_of::<usize>())
}

#[inline(always)]
pub(crate) fn is_watched<T>() -> bool {
    may_hold_ids::<T>() && BUDGET.get() > 0 && spend(type_name::<T>(), 0) < BUDGET.get()
}

/// Adds to the bytes that were looked at of a type, and gives their sum.
fn spend(name: &'static str, bytes: usize) -> usize {
    SPENT.with_borrow_mut(|spent| {
        let index =
            spent.iter().position(|(known, _)| std::ptr::eq(*known, name) || *known == name).unwrap_or_else(|| {
                spent.push((name, 0));
                spent.len() - 1
            });
        spent[index].1 = spent[index].1.saturating_add(bytes);
        spent[index].1
    })
}

/// Called by `Entity`'s `Debug` and `Display`.
pub(super) fn note_printed(id: Entity) {
    _ = PRINTED.try_with(|printed| printed.borrow_mut().as_mut().map(|printed| printed.push(id)));
}

/// Counts what is written to it, and keeps the words that may be ids.
#[derive(Default)]
struct Sample {
    bytes: usize,
    ids: Vec<Entity>,
}

impl Sample {
    fn report(self, name: &'static str, map: &mut dyn FnMut(Entity) -> Entity) {
        spend(name, self.bytes.clamp(1, BYTES_PER_FIELD));
        LISTED.with_borrow_mut(|listed| listed.as_mut().map(|listed| listed.add(&self.ids, name)));
        if self.ids.into_iter().any(|id| map(id) != id) {
            FOUND.set(Some(name));
            BUDGET.set(0);
        }
    }
}

impl Write for Sample {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.bytes += text.len();
        if self.bytes < BYTES_PER_FIELD { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Hasher for Sample {
    fn finish(&self) -> u64 {
        0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
    }

    fn write_u64(&mut self, word: u64) {
        self.bytes += 8;
        self.ids.extend(Entity::from_bits(word).filter(|_| self.bytes < BYTES_PER_FIELD));
    }
}

#[cold]
pub(crate) fn check_debug(field: &dyn Debug, name: &'static str, map: &mut dyn FnMut(Entity) -> Entity) {
    let (mut sample, _stop) = (Sample::default(), defer(|| PRINTED.set(None)));
    PRINTED.set(Some(Vec::new()));
    // The error only says that the sample is full.
    _ = write!(sample, "{field:?}");
    Sample { ids: PRINTED.take().unwrap_or_default(), ..sample }.report(name, map);
}

#[cold]
pub(crate) fn check_hash(hash: &dyn Fn(&mut dyn Hasher), name: &'static str, map: &mut dyn FnMut(Entity) -> Entity) {
    let mut sample = Sample::default();
    hash(&mut sample);
    sample.report(name, map);
}
