//! The entities of one archetype, with a column for each component.

use std::any::TypeId;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::HashSet;

use super::{CHUNK_ROWS, ChunkIndex, Column, ColumnIndex, Presence, Version};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, TableId};
use crate::error::FirstPanic;

/// The capacities that grow fourfold, to copy less. Smaller columns lie side by side in slabs, where spare room costs cache,
/// and larger ones can be remapped.
const FAST_GROWTH: Range<u32> = 256..8192;

const UNSTAMPED: (ChunkIndex, Version) = (ChunkIndex::NONE, Version::NEVER);

/// Between operations, each column holds one value for each of `entities`.
pub struct Table {
    pub(super) entities: Vec<Entity>,
    /// Sorted by name, so that the order of drops and hooks is the same in every build.
    pub(super) columns: Box<[Column]>,
    /// The columns' types, side by side for a quick search.
    pub(super) types: Box<[TypeId]>,
    /// No column has less.
    capacity: u32,
    /// Whether the write log knows its rows. Only then can a stamp of its columns be logged.
    is_logged: AtomicBool,
    /// Whether it is logged, or has enabled bits or presences. One flag tells a leaving row of all three.
    has_extras: AtomicBool,
    /// The first table of this archetype, which transitions lead to. Shared values give an archetype more tables.
    pub(super) primary: TableId,
    /// Those of its columns, and `HOOKED` if one of them is observed.
    traits: Traits,
    /// A chunk that has this version in every column, so that the next row to arrive there needs no stamps.
    stamped: (ChunkIndex, Version),
    /// Those of its presences.
    sparse_traits: Traits,
    /// One for each sparse component that a row of the table has had, sorted by name.
    presences: Box<[Presence]>,
}

impl Table {
    pub(super) fn new(components: &[&'static ComponentInfo], primary: TableId) -> Self {
        let traits = components.iter().fold(Traits::NONE, |all, info| all.with(info.traits));
        Self {
            entities: Vec::new(),
            columns: components.iter().map(|info| Column::new(info)).collect(),
            types: components.iter().map(|info| info.id).collect(),
            capacity: 0,
            primary,
            stamped: UNSTAMPED,
            sparse_traits: Traits::NONE,
            presences: Box::default(),
            traits,
            is_logged: AtomicBool::new(false),
            has_extras: AtomicBool::new(traits.has(Traits::ENABLEABLE)),
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.entities.len()
    }

    #[inline(always)]
    pub(crate) fn entities(&self) -> &[Entity] {
        &self.entities
    }

    #[inline(always)]
    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline(always)]
    pub(crate) fn column(&self, index: ColumnIndex) -> &Column {
        &self.columns[index.get()]
    }

    /// Whether any of its components has any of `traits`.
    #[inline(always)]
    pub(crate) fn has(&self, traits: Traits) -> bool {
        self.traits.has(traits)
    }

    /// Like `has`, but it counts each sparse component that a row has had.
    #[inline(always)]
    pub(super) fn may_have(&self, traits: Traits) -> bool {
        self.traits.with(self.sparse_traits).has(traits)
    }

    #[inline(always)]
    pub(crate) fn find(&self, component: &ComponentInfo) -> Option<ColumnIndex> {
        self.types.iter().position(|id| *id == component.id).map(ColumnIndex::new)
    }

    pub(crate) fn components(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        self.columns.iter().map(Column::info)
    }

    /// Its components that are in a write group.
    pub(crate) fn members(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        self.components().filter(|info| info.is_member())
    }

    #[inline(always)]
    pub(crate) fn presences(&self) -> &[Presence] {
        &self.presences
    }

    #[inline(always)]
    pub(super) fn presences_mut(&mut self) -> &mut [Presence] {
        &mut self.presences
    }

    /// `None` if no row has ever had this sparse component.
    #[inline(always)]
    pub(crate) fn presence(&self, component: &ComponentInfo) -> Option<&Presence> {
        self.presences.get(self.presence_place(component)?)
    }

    #[inline(always)]
    pub(super) fn presence_mut(&mut self, component: &ComponentInfo) -> Option<&mut Presence> {
        self.presences.get_mut(self.presence_place(component)?)
    }

    #[inline(always)]
    pub(super) fn presence_place(&self, component: &ComponentInfo) -> Option<usize> {
        // Most tables have one at most, which then needs no loop.
        match self.presences.first()?.id == component.id {
            true => Some(0),
            false => self.presences.iter().position(|presence| presence.id == component.id),
        }
    }

    /// Gives its place. The table has none for its component yet.
    #[cold]
    pub(super) fn add_presence(&mut self, presence: Presence) -> usize {
        let (mut presences, key) =
            (std::mem::take(&mut self.presences).into_vec(), |one: &Presence| (one.info().name(), one.id));
        (self.traits, self.sparse_traits) =
            (self.traits.with(Traits::SPARSE), self.sparse_traits.with(presence.traits));
        *self.has_extras.get_mut() = true;
        let place = presences.partition_point(|other| key(other) < key(&presence));
        presences.insert(place, presence);
        self.presences = presences.into();
        place
    }

    #[inline(always)]
    pub(super) fn has_extras(&mut self) -> bool {
        *self.has_extras.get_mut()
    }

    #[inline]
    pub(super) fn is_logged(&mut self) -> bool {
        *self.is_logged.get_mut()
    }

    /// Says whether it was logged already.
    pub(super) fn start_logging(&self) -> bool {
        let is_logged = self.is_logged.load(Relaxed);
        if !is_logged {
            self.is_logged.store(true, Relaxed);
            self.has_extras.store(true, Relaxed);
        }
        is_logged
    }

    /// For a change to all rows, or to many. The write log then forgets the table.
    pub(super) fn stop_logging(&mut self) {
        if std::mem::take(self.is_logged.get_mut()) {
            *self.has_extras.get_mut() = self.traits.has(Traits::ENABLEABLE) || !self.presences.is_empty();
            self.columns.iter().for_each(|column| column.unlog((0..column.capacity()).step_by(CHUNK_ROWS)));
        }
    }

    pub(super) fn note_observed(&mut self, observed: &HashSet<TypeId>) {
        let traits_of = |info: &ComponentInfo| {
            info.traits.with(if observed.contains(&info.id) { Traits::HOOKED } else { Traits::NONE })
        };
        let sparse = if self.presences.is_empty() { Traits::NONE } else { Traits::SPARSE };
        self.traits = self.components().map(traits_of).fold(sparse, Traits::with);
        self.presences.iter_mut().for_each(|presence| presence.traits = traits_of(presence.info()));
        self.sparse_traits = self.presences.iter().map(|presence| presence.traits).fold(Traits::NONE, Traits::with);
    }

    /// The room for ids and values.
    pub(crate) fn allocated_bytes(&self) -> usize {
        let values = self.columns.iter().map(|column| column.capacity() * column.info().layout.size());
        self.entities.capacity() * size_of::<Entity>() + values.sum::<usize>()
    }

    #[inline(always)]
    pub(super) fn spare_rows(&self) -> usize {
        self.capacity as usize - self.len()
    }

    #[inline(always)]
    pub(super) fn reserve(&mut self, additional: usize) {
        if additional > self.spare_rows() {
            self.grow(additional);
        }
    }

    #[cold]
    fn grow(&mut self, additional: usize) {
        let needed = self.len().saturating_add(additional);
        assert!(u32::try_from(needed).is_ok(), "a table cannot hold {needed} entities");
        let factor = if FAST_GROWTH.contains(&self.capacity) { 4 } else { 2 };
        let capacity = needed.max((self.capacity as usize).saturating_mul(factor)).min(u32::MAX as usize);
        self.entities.reserve_exact(capacity - self.len());
        for column in self.columns.iter_mut().filter(|column| column.capacity() < capacity) {
            column.set_capacity(capacity);
        }
        self.capacity = capacity as u32;
    }

    pub(super) fn shrink_to_fit(&mut self) {
        (self.capacity, self.stamped) = (self.len() as u32, UNSTAMPED);
        self.entities.shrink_to_fit();
        self.columns.iter_mut().for_each(|column| column.set_capacity(self.capacity as usize));
        self.presences_mut().iter_mut().for_each(Presence::shrink_to_fit);
    }

    /// For use after columns were traded with another table.
    pub(super) fn recount_capacity(&mut self) {
        self.stamped = UNSTAMPED;
        let capacities = self.columns.iter().map(Column::capacity).chain([self.entities.capacity()]);
        self.capacity = capacities.fold(u32::MAX as usize, usize::min) as u32;
    }

    /// For setting their versions.
    pub(super) fn columns_to_restamp(&mut self) -> &mut [Column] {
        self.stamped = UNSTAMPED;
        &mut self.columns
    }

    /// Rows that arrive count as changed in every column, for a query may not have seen them before.
    #[inline(always)]
    pub(super) fn stamp_arrivals(&mut self, first: usize, count: usize, now: Version) {
        let stamp = (ChunkIndex::of(first), now);
        if count == 1 && std::mem::replace(&mut self.stamped, stamp) == stamp {
            return;
        }
        for column in &self.columns {
            if count != 1 && first == 0 { column.stamp_whole(now) } else { column.stamp_arrivals(first, count, now) }
        }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        self.clear(&mut panic);
        panic.resume();
    }
}
