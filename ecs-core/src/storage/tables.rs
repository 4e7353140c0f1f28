//! All tables of a world, in the order of their creation.
//!
//! An archetype with shared components has a sibling table for each set of values. Transitions lead to its primary
//! table, where a row stays only until it is placed in a sibling. Each row keeps its own copy of a shared value, so an
//! empty sibling holds nothing alive, and is free for any values.

use std::any::TypeId;
use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::{Arc, Mutex};

use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};

use super::epoch::{LayoutEpoch, OccupancyEpoch};
use super::{ComponentRecord, Presence, RawSlice, SparseSets, Table, Version, WriteLog, offsets};
use crate::component::{ComponentInfo, PrecedenceRules, Rule, Traits};
use crate::entity::TableId;
use crate::error::FirstPanic;
use crate::util::sort::sort_by_key;

/// Up to this many tables of one archetype are simply compared in turn.
pub(super) const FEW_SIBLINGS: usize = 64;

/// A query that has slept through more truncations than this matches all tables anew.
const REMEMBERED_TRUNCATIONS: usize = 16;

#[derive(Default)]
pub(crate) struct Tables {
    list: Vec<Table>,
    layout_epoch: LayoutEpoch,
    /// The latest epochs that ended only in a truncation, each with how many of its tables are still here.
    truncations: Vec<(LayoutEpoch, usize)>,
    primaries: HashTable<TableId>,
    hasher: DefaultHashBuilder,
    /// The further tables of each archetype that has shared components.
    siblings: HashMap<TableId, Vec<TableId>>,
    /// A bit for each table that has rows.
    occupied: Vec<u64>,
    occupancy_epoch: OccupancyEpoch,
    /// Whether `note_stranded_rows` was ever called.
    has_stranded_rows: bool,
    records: HashMap<TypeId, Arc<ComponentRecord>>,
    /// The rows to make room for in tables that do not exist yet.
    reserved: HashMap<Box<[TypeId]>, usize>,
    /// The rules decide which tables a query matches, so they change only with the layout epoch.
    pub(super) precedence: PrecedenceRules,
    /// Whether any table has ever held two members of write groups.
    may_have_clashes: bool,
    /// The components that have ever had an observer.
    pub(super) observed: HashSet<TypeId>,
    pub(super) write_log: Mutex<WriteLog>,
}

/// Puts the components in the order of a table's columns, and gives their ids.
fn sort_components(components: &mut [&'static ComponentInfo]) -> Box<[TypeId]> {
    sort_by_key(components, |info| (info.name(), info.id));
    components.iter().map(|info| info.id).collect()
}

impl Tables {
    #[inline]
    pub(crate) fn precedence(&self) -> &PrecedenceRules {
        &self.precedence
    }

    pub(super) fn set_precedence(&mut self, rule: Rule, now: Version) {
        self.precedence.set(rule);
        (self.layout_epoch, self.truncations) = (LayoutEpoch::default(), Vec::new());
        self.stamp_rows_under(rule, now);
    }

    /// Rows that a rule gives back to a writer must count as changed, as they do when they arrive in a table.
    pub(crate) fn stamp_rows_under(&self, rule: Rule, now: Version) {
        let affected = self.list.iter().filter(|table| table.len() > 0 && table.find(rule.member).is_some());
        affected.flat_map(Table::columns).for_each(|column| column.stamp_whole(now));
    }

    pub(super) fn observe(&mut self, component: TypeId) {
        if self.observed.insert(component) {
            self.list.iter_mut().for_each(|table| table.note_observed(&self.observed));
        }
    }

    pub(super) fn stop_observing(&mut self, component: TypeId) {
        self.observed.remove(&component);
        self.list.iter_mut().for_each(|table| table.note_observed(&self.observed));
    }

    #[inline(always)]
    pub(crate) fn has_observed(&self) -> bool {
        !self.observed.is_empty()
    }

    /// Whether it has hooks or observers.
    #[inline]
    pub(crate) fn is_hooked(&self, component: &ComponentInfo) -> bool {
        component.traits.has(Traits::HOOKED) || self.is_observed(component)
    }

    #[inline]
    pub(crate) fn is_observed(&self, component: &ComponentInfo) -> bool {
        self.has_observed() && self.observed.contains(&component.id)
    }

    /// Makes it, if no row of the table has had this sparse component yet.
    #[inline(always)]
    pub(super) fn presence_for(
        &mut self,
        table: TableId,
        component: &'static ComponentInfo,
        sets: &mut SparseSets,
    ) -> &mut Presence {
        let place = self[table].presence_place(component).unwrap_or_else(|| self.add_presence(table, component, sets));
        &mut self[table].presences_mut()[place]
    }

    #[cold]
    fn add_presence(&mut self, table: TableId, component: &'static ComponentInfo, sets: &mut SparseSets) -> usize {
        let traits = component.traits.with(if self.is_hooked(component) { Traits::HOOKED } else { Traits::NONE });
        self[table].add_presence(Presence::new(component, traits, sets.id_for(component)))
    }

    #[inline]
    pub(crate) fn may_have_clashes(&self) -> bool {
        self.may_have_clashes
    }

    #[inline(always)]
    pub(crate) fn layout_epoch(&self) -> LayoutEpoch {
        self.layout_epoch
    }

    #[inline(always)]
    pub(crate) fn occupancy_epoch(&self) -> u64 {
        self.occupancy_epoch.get()
    }

    #[inline(always)]
    pub(crate) fn as_slice(&self) -> &[Table] {
        &self.list
    }

    pub(crate) fn occupied(&self) -> &[u64] {
        &self.occupied
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = TableId> + use<> {
        (0..self.list.len()).map(TableId::new)
    }

    #[inline(always)]
    pub(super) fn pair_mut(&mut self, first: TableId, second: TableId) -> ([&mut Table; 2], &mut Mutex<WriteLog>) {
        (self.list.get_disjoint_mut([first.get(), second.get()]).expect("two different tables"), &mut self.write_log)
    }

    #[inline(always)]
    pub(super) fn with_log_mut(&mut self, table: TableId) -> (&mut Table, &mut Mutex<WriteLog>) {
        (&mut self.list[table.get()], &mut self.write_log)
    }

    /// Follows the logging of all columns.
    pub(super) fn log_records(&self) {
        self.records.values().for_each(|record| _ = record.stamp.log());
    }

    /// The primary table of the archetype with these components, each named once.
    pub(super) fn primary_for(&mut self, mut components: Vec<&'static ComponentInfo>) -> TableId {
        let types = sort_components(&mut components);
        if let Some(found) = self.find_primary(&types) {
            return found;
        }
        let id = self.push(Table::new(&components, TableId::new(self.list.len())));
        let hash = self.hasher.hash_one(&types);
        self.primaries.insert_unique(hash, id, |table| self.hasher.hash_one(&self.list[table.get()].types));
        if let Some(rows) = self.reserved.remove(&types) {
            self[id].reserve(rows);
        }
        id
    }

    fn find_primary(&self, types: &[TypeId]) -> Option<TableId> {
        self.primaries.find(self.hasher.hash_one(types), |table| *self.list[table.get()].types == *types).copied()
    }

    /// Makes room in an archetype's table, now or when that is made. Making it here would change the order of tables.
    pub(super) fn reserve(&mut self, mut components: Vec<&'static ComponentInfo>, additional: usize) {
        let types = sort_components(&mut components);
        match self.find_primary(&types) {
            Some(table) => self[table].reserve(additional),
            None => {
                _ = self.reserved.entry(types).and_modify(|rows| *rows = additional.max(*rows)).or_insert(additional)
            }
        }
    }

    pub(super) fn siblings(&self, primary: TableId) -> &[TableId] {
        self.siblings.get(&primary).map_or(&[], Vec::as_slice)
    }

    /// How many of the first tables are as they were in an earlier epoch.
    pub(crate) fn kept_since(&self, epoch: LayoutEpoch) -> usize {
        self.truncations.iter().find(|(ended, _)| *ended == epoch).map_or(0, |&(_, kept)| kept)
    }

    fn occupied_tables(&self) -> impl Iterator<Item = TableId> {
        let words = (0..).step_by(64).zip(&self.occupied).filter(|(_, word)| **word != 0);
        words.flat_map(|(first, &word)| offsets(word.into()).map(move |offset| TableId::new(first + offset)))
    }

    pub(super) fn add_sibling(&mut self, primary: TableId) -> TableId {
        let id = self.push(Table::new(&self[primary].components().collect::<Vec<_>>(), primary));
        self.siblings.entry(primary).or_default().push(id);
        id
    }

    /// The sibling with the shared values of a primary table's first row, or else an empty one.
    pub(super) fn sibling_for_first_row(&mut self, primary: TableId) -> TableId {
        let empty = || self.siblings(primary).iter().copied().find(|&sibling| self[sibling].len() == 0);
        self.sibling_that_agrees(primary).or_else(empty).unwrap_or_else(|| self.add_sibling(primary))
    }

    /// Another table of the archetype that has the shared values of this one's first row.
    pub(super) fn sibling_that_agrees(&self, table: TableId) -> Option<TableId> {
        let (ours, primary) = (&self[table], self[table].primary);
        let values: Vec<_> = ours.components().filter_map(|info| ours.shared_value(info)).collect();
        let agrees = |&id: &TableId| {
            let has = |&value: &RawSlice<'_>| {
                self[id].shared_value(value.info()).is_some_and(|theirs| theirs.all_share(value))
            };
            id != table && values.iter().all(has)
        };
        // After a burst of values, most siblings are empty.
        if self.siblings(primary).len() > FEW_SIBLINGS && self.occupied_tables().count() < self.siblings(primary).len()
        {
            self.occupied_tables().find(|&id| id != primary && self[id].primary == primary && agrees(&id))
        } else {
            self.siblings(primary).iter().copied().find(agrees)
        }
    }

    /// Drops all tables but the first `count`, which begins a new layout epoch.
    pub(super) fn truncate(&mut self, count: usize, panic: &mut FirstPanic) {
        let removed = self.list.split_off(count);
        self.truncations.drain(..self.truncations.len().saturating_sub(REMEMBERED_TRUNCATIONS - 1));
        self.truncations.push((self.layout_epoch, count));
        self.truncations.iter_mut().for_each(|(_, kept)| *kept = count.min(*kept));
        self.layout_epoch = LayoutEpoch::default();
        self.primaries.retain(|table| table.get() < count);
        self.siblings.retain(|_, siblings| {
            siblings.retain(|table| table.get() < count);
            !siblings.is_empty()
        });
        self.occupied.truncate(count.div_ceil(64));
        if let Some(partial) = self.occupied.get_mut(count / 64) {
            *partial &= (1 << (count % 64)) - 1;
        }
        removed.into_iter().for_each(|mut table| table.clear(panic));
        // A record that outlived its columns would hand its stamp to the next one.
        self.records.retain(|_, record| record.columns() > 0);
    }

    /// Gives back spare rows. The small columns move into new slabs, so that the old ones can go.
    pub(super) fn shrink_to_fit(&mut self) {
        (self.records, self.reserved) = Default::default();
        // Queries know the old records.
        (self.layout_epoch, self.truncations) = (LayoutEpoch::default(), Vec::new());
        for table in &mut self.list {
            table.shrink_to_fit();
            Self::register(&mut self.records, &self.occupancy_epoch, table);
        }
    }

    fn register(
        records: &mut HashMap<TypeId, Arc<ComponentRecord>>,
        occupancy_epoch: &OccupancyEpoch,
        table: &mut Table,
    ) {
        for column in &mut table.columns {
            let record = records
                .entry(column.info().id)
                .or_insert_with(|| Arc::new(ComponentRecord::new(occupancy_epoch.clone())));
            column.join(record.clone());
        }
    }

    fn push(&mut self, mut table: Table) -> TableId {
        Self::register(&mut self.records, &self.occupancy_epoch, &mut table);
        if self.has_observed() {
            table.note_observed(&self.observed);
        }
        self.may_have_clashes |= table.members().nth(1).is_some();
        self.list.push(table);
        self.occupied.resize(self.list.len().div_ceil(64), 0);
        self.occupancy_epoch.advance();
        TableId::new(self.list.len() - 1)
    }

    /// Must follow each change that may have emptied `table` or given it its first row.
    #[cold]
    pub(super) fn note_occupancy(&mut self, table: TableId) {
        let (word, bit) = (&mut self.occupied[table.get() / 64], 1 << (table.get() % 64));
        if (*word & bit == 0) != (self.list[table.get()].len() == 0) {
            *word ^= bit;
            if !self.is_transient(table) || self.has_stranded_rows {
                self.occupancy_epoch.advance();
            }
        }
    }

    /// Whether it is the first table of an archetype with shared values. Rows only pass through that, so no query need
    /// hear of them.
    pub(super) fn is_transient(&self, table: TableId) -> bool {
        self[table].primary == table && self[table].has(Traits::SHARED)
    }

    /// For rows that stay in such a table, because the comparison of their values has panicked.
    pub(super) fn note_stranded_rows(&mut self) {
        self.has_stranded_rows = true;
        self.occupancy_epoch.advance();
    }
}

impl Index<TableId> for Tables {
    type Output = Table;

    #[inline(always)]
    fn index(&self, table: TableId) -> &Table {
        &self.list[table.get()]
    }
}

impl IndexMut<TableId> for Tables {
    #[inline(always)]
    fn index_mut(&mut self, table: TableId) -> &mut Table {
        &mut self.list[table.get()]
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        self.list.iter_mut().for_each(|table| table.clear(&mut panic));
        panic.resume();
    }
}
