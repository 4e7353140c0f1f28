//! The tables that a query matches in one world. The scheduler and the iterators both go by this.

use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Description;
use super::description::{Term, Use};
use super::row_test::{Match, RowTest};
use crate::access::{AccessSet, Data, DataAccess, Mode, TableSet};
use crate::component::ComponentInfo;
use crate::entity::TableId;
use crate::jobs::LoopCosts;
use crate::storage::{Address, Column, ColumnIndex, ComponentRecord, LayoutEpoch, Table, Tables, Version};
use crate::util::index::index_type;

index_type! {
    /// A table's place among those that one query matches.
    pub(crate) MatchIndex
}

/// A matched table that has rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ActiveTable {
    pub(crate) table: TableId,
    pub(crate) matched: MatchIndex,
}

/// Where one term's values are in one table.
#[derive(Clone, Copy)]
pub(crate) struct TermColumn {
    /// `NONE` if the table lacks an optional term.
    pub(super) column: ColumnIndex,
    /// The address of the first value, which saves a visit to the column. It may be stale while the table is empty.
    pub(super) data: Option<Address>,
}

/// A term that stamps its column.
#[derive(Clone)]
struct WrittenTerm {
    term: u32,
    /// How many matched tables have the column.
    columns: u32,
    record: Option<Arc<ComponentRecord>>,
}

#[derive(Clone)]
pub(crate) struct QueryState {
    pub(crate) description: Arc<Description>,
    random_access: bool,
    /// Some view data that it names, here or on targets.
    pub(crate) view_data: Option<&'static ComponentInfo>,
    pub(crate) loop_costs: LoopCosts,
    layout_epoch: LayoutEpoch,
    occupancy_epoch: u64,
    found: MatchedTables,
    /// The queries for the targets of its links.
    pub(super) targets: Box<[QueryState]>,
}

/// What is known about the tables of one layout epoch. A query of a table or two allocates nothing for it.
#[derive(Clone, Default)]
#[repr(C)] // What a routine run reads comes first, to span few cache lines.
struct MatchedTables {
    /// Whether the query writes every row of every column of the components that it writes.
    covers_records: bool,
    /// For each matched table up to the last that has one, the test that its rows must pass.
    tests: Vec<Option<RowTest>>,
    /// Empty until a table matches.
    written: SmallVec<[WrittenTerm; 2]>,
    /// For each matched table, the place of each term.
    places: SmallVec<[TermColumn; 4]>,
    active: SmallVec<[ActiveTable; 2]>,
    tables_seen: usize,
    matched: TableSet,
    matched_count: usize,
    /// Indexed by table id. Kept only for queries that look entities up.
    by_table: Vec<MatchIndex>,
    /// Likewise, and for every table: `None` if the table does not match, else the first term's address if it has one.
    first_values: Vec<Option<Address>>,
    /// The terms' components that some matched table lacks, with the tables that have them.
    optional: Vec<(&'static ComponentInfo, TableSet)>,
    /// The components whose bits or versions are tested, with the tables in which they are.
    tested: Vec<(&'static ComponentInfo, TableSet)>,
}

impl QueryState {
    pub(crate) fn new(description: Description, random_access: bool) -> Self {
        Self::shared(Arc::new(description), random_access)
    }

    fn shared(description: Arc<Description>, random_access: bool) -> Self {
        Self {
            targets: description.targets.iter().map(|target| Self::shared(target.clone(), true)).collect(),
            view_data: description.view_data(),
            description,
            random_access,
            loop_costs: LoopCosts::default(),
            layout_epoch: LayoutEpoch::NONE,
            occupancy_epoch: 0,
            found: MatchedTables::default(),
        }
    }

    pub(crate) fn description(&self) -> &Description {
        &self.description
    }

    #[inline]
    pub(crate) fn is_current(&self, tables: &Tables) -> bool {
        self.occupancy_epoch == tables.occupancy_epoch() && self.layout_epoch == tables.layout_epoch()
    }

    /// Catches up with `tables`.
    #[inline]
    pub(crate) fn refresh(&mut self, tables: &Tables) {
        if !self.is_current(tables) {
            self.catch_up(tables);
        }
    }

    fn catch_up(&mut self, tables: &Tables) {
        self.targets.iter_mut().for_each(|target| target.catch_up(tables));
        if self.layout_epoch != tables.layout_epoch() && self.found.tables_seen > 0 {
            self.forget_tables_from(tables.kept_since(self.layout_epoch).min(self.found.tables_seen));
        }
        (self.layout_epoch, self.occupancy_epoch) = (tables.layout_epoch(), tables.occupancy_epoch());
        for id in (self.found.tables_seen..tables.as_slice().len()).map(TableId::new) {
            match Match::of(&self.description, &tables[id], tables.precedence()) {
                Match::None => {}
                Match::All => self.add_table(id, &tables[id]),
                Match::Some(test) => {
                    self.add_test(id, &tables[id], test);
                    self.add_table(id, &tables[id]);
                }
            }
        }
        let found = &mut self.found;
        found.tables_seen = tables.as_slice().len();
        if self.random_access {
            found.first_values.resize(found.tables_seen, None);
        }
        found.active.clear();
        let (width, places) = (self.description.terms.len(), found.places.as_mut_slice());
        found.matched.for_each_among(tables.occupied(), |table, rank| {
            found.active.push(ActiveTable { table, matched: MatchIndex::new(rank) });
            for place in &mut places[rank * width..][..width] {
                place.data = tables[table].columns().get(place.column.get()).map(Column::address);
            }
            if let (Some(first), true) = (found.first_values.get_mut(table.get()), width > 0) {
                *first = places[rank * width].data.or(*first);
            }
        });
        let is_covered = |written: &WrittenTerm| {
            let is_sparse = || self.description.terms[written.term as usize].component.is_sparse();
            written.record.as_ref().map_or_else(|| !is_sparse(), |record| record.columns() == written.columns as usize)
        };
        found.covers_records = found.tests.is_empty() && found.written.iter().all(is_covered);
    }

    /// Undoes `add_table` for those, as after a restore that has removed them.
    fn forget_tables_from(&mut self, end: usize) {
        let (found, width) = (&mut self.found, self.description.terms.len());
        let count = found.matched.truncate(end);
        if count == 0 {
            *found = MatchedTables { tables_seen: end, ..MatchedTables::default() };
            return;
        }
        for written in &mut found.written {
            let places = found.places[count * width..].iter().skip(written.term as usize).step_by(width);
            written.columns -= places.filter(|place| place.column != ColumnIndex::NONE).count() as u32;
            // A record goes with its last column.
            written.record.take_if(|_| written.columns == 0);
        }
        found.optional.iter_mut().chain(&mut found.tested).for_each(|(_, tables)| _ = tables.truncate(end));
        found.tests.truncate(count);
        while found.tests.pop_if(|test| test.is_none()).is_some() {}
        found.places.truncate(count * width);
        found.by_table.truncate(end);
        found.first_values.truncate(end);
        (found.matched_count, found.tables_seen) = (count, end);
    }

    /// Precedes the table's `add_table`.
    fn add_test(&mut self, id: TableId, table: &Table, test: RowTest) {
        let MatchedTables { tests, tested, matched_count, .. } = &mut self.found;
        let mut reads = |component| match tables_of(tested, component) {
            Some(tables) => tables.push(id),
            None => tested.push((component, TableSet::only(id))),
        };
        test.for_each_column(&mut |column| reads(table.column(column).info()));
        test.for_each_other_read(&mut reads);
        tests.resize_with(*matched_count, || None);
        tests.push(Some(test));
    }

    fn add_table(&mut self, id: TableId, table: &Table) {
        let found = &mut self.found;
        let mut writes = 0;
        for (position, term) in (0..).zip(&self.description.terms) {
            let index = table.find(term.component);
            let column = index.map(|index| table.column(index));
            found
                .places
                .push(TermColumn { column: index.unwrap_or(ColumnIndex::NONE), data: column.map(Column::address) });
            match (column, tables_of(&mut found.optional, term.component)) {
                (Some(_), Some(tables)) => tables.push(id),
                (None, None) if !term.component.is_sparse() => {
                    found.optional.push((term.component, found.matched.clone()))
                }
                _ => {}
            }
            if term.usage == Use::Write {
                if found.matched_count == 0 {
                    found.written.push(WrittenTerm { term: position, columns: 0, record: None });
                }
                if let Some(column) = column {
                    let written = &mut found.written[writes];
                    written.columns += 1;
                    written.record = written.record.take().or_else(|| column.record().cloned());
                }
                writes += 1;
            }
        }
        if self.random_access {
            found.by_table.resize(id.get(), MatchIndex::NONE);
            found.first_values.resize(id.get(), None);
            found.first_values.push(Some(Address(NonNull::dangling())));
            found.by_table.push(MatchIndex::new(found.matched_count));
        }
        found.matched.push(id);
        found.matched_count += 1;
    }

    /// The matched tables that have rows, in the order of their creation.
    #[inline(always)]
    pub(crate) fn active(&self) -> &[ActiveTable] {
        &self.found.active
    }

    /// Whether the query matches every row of each table that it matches.
    #[inline(always)]
    pub(crate) fn is_dense(&self) -> bool {
        self.found.tests.is_empty()
    }

    #[inline(always)]
    pub(super) fn test(&self, matched: MatchIndex) -> Option<&RowTest> {
        self.found.tests.get(matched.get())?.as_ref()
    }

    pub(super) fn test_mut(&mut self, matched: MatchIndex) -> Option<&mut RowTest> {
        self.found.tests.get_mut(matched.get())?.as_mut()
    }

    #[inline(always)]
    pub(super) fn find(&self, table: TableId) -> Option<MatchIndex> {
        self.found.by_table.get(table.get()).copied().filter(|&matched| matched != MatchIndex::NONE)
    }

    /// The places of all terms for each matched table in turn.
    #[inline(always)]
    pub(crate) fn places(&self) -> &[TermColumn] {
        &self.found.places
    }

    /// Two lists indexed by table id: see `MatchedTables`.
    #[inline(always)]
    pub(super) fn by_table(&self) -> (&[MatchIndex], &[Option<Address>]) {
        (&self.found.by_table, &self.found.first_values)
    }

    /// Stamps all that it writes in one go, if that is every row of those components, and says whether it did.
    #[inline(always)]
    pub(crate) fn stamp_records(&self, now: Version) -> bool {
        if self.found.covers_records {
            for written in &self.found.written {
                if let Some(record) = &written.record {
                    record.stamp(now);
                }
            }
        }
        self.found.covers_records
    }

    /// The columns that it writes in one table. An optional or a sparse one may be `NONE`.
    #[inline(always)]
    pub(super) fn written_columns(
        &self,
        matched: MatchIndex,
    ) -> impl Iterator<Item = (ColumnIndex, &'static ComponentInfo)> {
        let first = matched.get() * self.description.terms.len();
        let terms = self.found.written.iter().map(|written| written.term as usize);
        terms.map(move |term| (self.found.places[first + term].column, self.description.terms[term].component))
    }

    #[inline(always)]
    pub(super) fn writes_nothing(&self) -> bool {
        self.found.written.is_empty()
    }

    pub(crate) fn shares_table_with(&self, other: &Self) -> bool {
        self.found.matched.intersects(&other.found.matched)
    }

    /// How many tables the query has matched, empty ones too.
    pub(crate) fn matched_count(&self) -> usize {
        self.found.matched_count
    }

    pub(crate) fn access_set(&self) -> AccessSet {
        let mut access_set = AccessSet::new();
        self.add_access(&mut access_set);
        access_set
    }

    /// Adds all that the query touches.
    pub(crate) fn add_access(&self, access_set: &mut AccessSet) {
        self.add_term_access(access_set);
        self.add_filter_access(access_set);
    }

    fn add_term_access(&self, access_set: &mut AccessSet) {
        let terms = self.description.terms.as_slice();
        for (position, term) in terms.iter().enumerate() {
            let Some(mode) = term.usage.mode() else { continue };
            let is_repeat = |earlier: &Term| earlier.component == term.component && earlier.usage.mode() == Some(mode);
            if !self.tables_with(term.component).is_empty() && !terms[..position].iter().any(is_repeat) {
                access_set.push(self.access_to(term.component, mode));
            }
        }
        self.targets.iter().for_each(|target| target.add_term_access(access_set));
    }

    /// Adds what matching alone reads.
    pub(crate) fn add_filter_access(&self, access_set: &mut AccessSet) {
        for (component, tables) in &self.found.tested {
            access_set.push(DataAccess {
                data: Data::Component(component),
                mode: Mode::Read,
                tables: Some(tables.clone()),
            });
        }
        self.targets.iter().for_each(|target| target.add_filter_access(access_set));
    }

    /// The access that is needed to use `component` in the matched tables.
    pub(crate) fn access_to(&self, component: &'static ComponentInfo, mode: Mode) -> DataAccess {
        DataAccess { data: Data::Component(component), mode, tables: Some(self.tables_with(component).clone()) }
    }

    /// All matched tables, unless `component` is an optional term's.
    fn tables_with(&self, component: &ComponentInfo) -> &TableSet {
        let optional = self.found.optional.iter().find(|(known, _)| *known == component);
        optional.map_or(&self.found.matched, |(_, tables)| tables)
    }
}

fn tables_of<'a>(list: &'a mut [(&ComponentInfo, TableSet)], component: &ComponentInfo) -> Option<&'a mut TableSet> {
    list.iter_mut().find(|(known, _)| *known == component).map(|(_, tables)| tables)
}
