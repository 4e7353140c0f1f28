//! Ids for entities that commands have yet to spawn.
//!
//! A placeholder is a tag and a count. Each row of a parallel loop has a tag of its own and counts on its own, so
//! the bits do not depend on how the rows were split between threads.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use hashbrown::HashMap;

use super::TakenFlag;
use crate::entity::{Entity, NewIds};
use crate::storage::Version;
use crate::util::index::scramble;

/// Set in the index of a placeholder that one row of a loop made.
const ROW_BIT: u32 = 1 << 31;

/// Tells the placeholders of one `Commands` from those of others.
#[derive(Clone, Copy)]
pub struct Tag {
    bits: u32,
    /// Where a row begins to count. It keeps apart two loops whose rows' `bits` overlap.
    first: u32,
    is_row: bool,
    pub(super) taken: TakenFlag,
}

impl Tag {
    /// The tag of a whole buffer. `number` tells apart those of one system's update.
    #[inline]
    pub(crate) fn new(update: Version, number: u64, taken: TakenFlag) -> Self {
        Self::hashed(scramble(update.0).wrapping_add(number), taken)
    }

    #[inline]
    fn hashed(origin: u64, taken: TakenFlag) -> Self {
        let hash = scramble(origin);
        Self { bits: hash as u32, first: ROW_BIT | (hash >> 34) as u32, is_row: false, taken }
    }

    /// The tag of the row, or the run of rows, that begins with `entity`.
    #[inline(always)]
    pub(crate) fn for_row(self, entity: Entity) -> Self {
        self.for_key(entity.index())
    }

    /// The tag of one call of a parallel loop's body. No other call of the loop has its `key`.
    #[inline(always)]
    pub(crate) fn for_key(self, key: u32) -> Self {
        Self { bits: self.bits.wrapping_add(key), is_row: true, ..self }
    }
}

/// The placeholders of a buffer, in the order of its spawns.
#[derive(Clone, Default)]
pub(super) struct Placeholders {
    pub(super) given: Vec<Entity>,
    /// The latest that a row took from this very buffer, and not from the pieces of a loop inside that row.
    latest_of_row: Option<Entity>,
    /// The ids of the buffers that were played while this one waited.
    pub(super) learnt: Vec<Arc<NewIds>>,
}

impl Placeholders {
    #[inline]
    pub(super) fn next(&mut self, tag: Tag) -> Entity {
        let placeholder = self.count_on(tag);
        self.given.push(placeholder);
        placeholder
    }

    /// What the rows of a parallel loop that begins here derive their tags from.
    pub(super) fn loop_tag(&mut self, tag: Tag) -> Tag {
        Tag::hashed(self.count_on(tag).to_bits(), tag.taken)
    }

    pub(super) fn clear(&mut self) {
        self.given.clear();
        self.latest_of_row = None;
        self.learnt.clear();
    }

    #[inline]
    fn count_on(&mut self, tag: Tag) -> Entity {
        if !tag.is_row {
            return Entity::placeholder(self.given.len() as u32, tag.bits);
        }
        let first = Entity::placeholder(tag.first, tag.bits);
        let same_row = self.latest_of_row.filter(|latest| latest.generation() == first.generation());
        *self.latest_of_row.insert(same_row.map_or(first, |latest| Entity::placeholder(latest.index() + 1, tag.bits)))
    }
}

/// Turns placeholders into the ids that playback has handed out so far.
pub(crate) struct Resolver<'a> {
    given: &'a [Entity],
    learnt: &'a [Arc<NewIds>],
    /// The real id for each of the first of `given`.
    pub(crate) spawned: &'a mut Vec<Entity>,
    /// The places in `given`. Made only if a row's placeholder is used outside that row.
    positions: OnceCell<HashMap<Entity, usize>>,
    /// Whether it has left a placeholder as it was.
    pub(super) has_left_any: Cell<bool>,
}

impl<'a> Resolver<'a> {
    /// `given` has the placeholder of each command that spawns, and `spawned` is empty.
    pub(crate) fn new(given: &'a [Entity], learnt: &'a [Arc<NewIds>], spawned: &'a mut Vec<Entity>) -> Self {
        Self { given, learnt, spawned, positions: OnceCell::new(), has_left_any: Cell::new(false) }
    }

    /// Real ids, and placeholders of entities that do not exist yet, stay as they are.
    #[inline(always)]
    pub(crate) fn resolve(&self, entity: Entity) -> Entity {
        if entity.is_placeholder() { self.resolve_placeholder(entity) } else { entity }
    }

    #[inline]
    pub(super) fn knows_any(&self) -> bool {
        !(self.spawned.is_empty() && self.learnt.is_empty())
    }

    fn resolve_placeholder(&self, placeholder: Entity) -> Entity {
        if placeholder == Entity::DANGLING {
            return placeholder;
        }
        let id = self.real_id(placeholder).unwrap_or_else(|| NewIds::translate(self.learnt, placeholder));
        self.has_left_any.set(self.has_left_any.get() || id.is_placeholder());
        id
    }

    fn real_id(&self, placeholder: Entity) -> Option<Entity> {
        let at = |position: usize| self.spawned.get(position).copied().filter(|_| self.given[position] == placeholder);
        if placeholder.index() & ROW_BIT == 0 {
            return at(placeholder.index() as usize);
        }
        self.position_in_current_row(placeholder).and_then(at).or_else(|| {
            let positions = self.positions.get_or_init(|| self.given.iter().copied().zip(0..).collect());
            at(*positions.get(&placeholder)?)
        })
    }

    /// The spawns of the row that is being played are the latest.
    fn position_in_current_row(&self, placeholder: Entity) -> Option<usize> {
        let latest = self.spawned.len().checked_sub(1)?;
        latest.checked_sub(self.given[latest].index().checked_sub(placeholder.index())? as usize)
    }
}
