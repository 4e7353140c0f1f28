//! Ids for entities that commands have yet to spawn.
//!
//! A placeholder is a tag and a count. Each row of a parallel loop has a tag of its own and counts from zero, so the
//! bits do not depend on how the rows were split between threads.

use crate::entity::Entity;
use crate::index::scramble;
use crate::storage::Version;

/// Set in the index of a placeholder that one row of a loop made.
const ROW_BIT: u32 = 1 << 31;

/// Tells the placeholders of one `Commands` from those of others.
#[derive(Clone, Copy)]
pub(crate) struct Tag {
    bits: u32,
    is_row: bool,
}

impl Tag {
    /// The tag of a whole buffer. `number` tells apart those of one system's update.
    #[inline]
    pub(crate) fn new(update: Version, number: u64) -> Self {
        Self { bits: scramble(scramble(update.0).wrapping_add(number)) as u32, is_row: false }
    }

    /// The tag of the row, or the run of rows, that begins with `entity`.
    #[inline(always)]
    pub(crate) fn for_row(self, entity: Entity) -> Self {
        self.for_key(entity.index())
    }

    /// The tag of one call of a parallel loop's body. No other call of the loop has its `key`.
    #[inline(always)]
    pub(crate) fn for_key(self, key: u32) -> Self {
        Self { bits: self.bits.wrapping_add(key), is_row: true }
    }
}

/// The placeholders of a buffer, in the order of its spawns.
#[derive(Clone, Default)]
pub(super) struct Placeholders {
    pub(super) given: Vec<Entity>,
}

impl Placeholders {
    #[inline]
    pub(super) fn next(&mut self, tag: Tag) -> Entity {
        let placeholder = if tag.is_row {
            let first = Entity::placeholder(ROW_BIT, tag.bits);
            let same_row = self.given.last().filter(|last| is_same_row(**last, first));
            same_row.map_or(first, |last| Entity::placeholder(last.index() + 1, tag.bits))
        } else {
            Entity::placeholder(self.given.len() as u32, tag.bits)
        };
        self.given.push(placeholder);
        placeholder
    }
}

#[inline]
fn is_same_row(left: Entity, right: Entity) -> bool {
    left.generation() == right.generation() && left.index() & right.index() & ROW_BIT != 0
}

/// Turns placeholders into the ids that playback has handed out so far.
pub(crate) struct Resolver<'a> {
    pub(super) given: &'a [Entity],
    /// The real id for each of the first of `given`.
    pub(crate) spawned: &'a mut Vec<Entity>,
}

impl Resolver<'_> {
    /// Real ids, and placeholders from elsewhere, stay as they are.
    #[inline(always)]
    pub(crate) fn resolve(&self, entity: Entity) -> Entity {
        if entity.is_placeholder() { self.real_id(entity).unwrap_or(entity) } else { entity }
    }

    fn real_id(&self, placeholder: Entity) -> Option<Entity> {
        let position = if placeholder.index() & ROW_BIT == 0 {
            placeholder.index() as usize
        } else {
            // Only the row that is being played can name it, and that row's spawns are the latest.
            let latest = self.spawned.len().checked_sub(1)?;
            latest.checked_sub(self.given[latest].index().checked_sub(placeholder.index())? as usize)?
        };
        self.spawned.get(position).copied().filter(|_| self.given[position] == placeholder)
    }
}
