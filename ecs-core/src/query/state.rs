//! The tables that a query matches in one world. The scheduler and the iterators both go by this.

use std::ptr::NonNull;
use std::sync::Arc;

use super::description::Use;
use super::row_test::{Match, RowTest};
use super::{Description, QueryInfo};
use crate::access::{Data, Mode, TableSet, Touch};
use crate::component::ComponentInfo;
use crate::entity::TableId;
use crate::index::{UniqueId, index_type};
use crate::jobs::LoopCosts;
use crate::storage::{Address, Column, ColumnIndex, Family, Table, Tables, Version};

index_type! {
    /// A table's place among those that one query matches.
    pub(crate) MatchIndex
}

/// A matched table that has rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Active {
    pub(crate) table: TableId,
    pub(crate) matched: MatchIndex,
}

/// Where one term's values are in one table.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// `NONE` if the table lacks an optional term.
    pub(super) column: ColumnIndex,
    /// The address of the first value, which saves a visit to the column. It may be stale while the table is empty.
    pub(super) data: Option<Address>,
}

#[derive(Clone)]
pub(crate) struct QueryState {
    description: Arc<Description>,
    /// The positions of the terms that stamp their column.
    written: Vec<usize>,
    random_access: bool,
    pub(super) loop_costs: Arc<LoopCosts>,
    lineage: UniqueId,
    turnover: u64,
    found: Found,
}

/// What is known about one lineage of tables.
#[derive(Clone, Default)]
struct Found {
    tables_seen: usize,
    matched: Arc<TableSet>,
    /// For each matched table, the place of each term.
    places: Vec<Place>,
    /// For each written term, its family and how many matched tables have it.
    families: Vec<(Option<Arc<Family>>, usize)>,
    /// Whether it writes every row of every column of those families.
    covers_families: bool,
    /// For each matched table, the test that its rows must pass, if any.
    tests: Vec<Option<Box<RowTest>>>,
    has_tests: bool,
    /// Indexed by table id. Kept only for queries that look entities up.
    by_table: Vec<MatchIndex>,
    /// Beside `by_table`: `None` if the table does not match, else the first term's address if it has one.
    first_values: Vec<Option<Address>>,
    active: Vec<Active>,
    data_touches: Vec<Touch>,
    filter_touches: Vec<Touch>,
}

impl QueryState {
    pub(crate) fn new(description: Description, random_access: bool) -> Self {
        let terms = description.terms.iter().enumerate();
        Self {
            written: terms.filter(|(_, term)| term.usage == Use::Write).map(|(position, _)| position).collect(),
            description: Arc::new(description),
            random_access,
            loop_costs: Arc::default(),
            lineage: UniqueId::NONE,
            turnover: 0,
            found: Found::default(),
        }
    }

    pub(crate) fn info(&self) -> QueryInfo {
        QueryInfo(self.description.clone())
    }

    pub(crate) fn description(&self) -> &Description {
        &self.description
    }

    #[inline]
    pub(crate) fn is_current(&self, tables: &Tables) -> bool {
        self.turnover == tables.turnover() && self.lineage == tables.lineage()
    }

    /// Catches up with `tables`, and says whether its footprint may have changed.
    #[inline]
    pub(crate) fn refresh(&mut self, tables: &Tables) -> bool {
        !self.is_current(tables) && self.catch_up(tables)
    }

    fn catch_up(&mut self, tables: &Tables) -> bool {
        let mut changed = self.lineage != tables.lineage();
        if changed {
            self.found = Found::default();
        }
        (self.lineage, self.turnover) = (tables.lineage(), tables.turnover());
        for (index, table) in tables.as_slice().iter().enumerate().skip(self.found.tables_seen) {
            let test = match Match::of(&self.description, table) {
                Match::None => continue,
                Match::All => None,
                Match::Some(test) => Some(Box::new(test)),
            };
            self.add_table(TableId::new(index), table, test);
            changed = true;
        }
        let found = &mut self.found;
        found.tables_seen = tables.as_slice().len();
        found.active.clear();
        let width = self.description.terms.len();
        found.matched.for_each_among(tables.occupied(), |table, rank| {
            found.active.push(Active { table, matched: MatchIndex::new(rank) });
            for place in &mut found.places[rank * width..][..width] {
                place.data = tables[table].columns().get(place.column.get()).map(Column::address);
            }
            if let (Some(first), true) = (found.first_values.get_mut(table.get()), width > 0) {
                *first = found.places[rank * width].data.or(*first);
            }
        });
        let is_covered = |(family, columns): &(Option<Arc<Family>>, usize)| {
            family.as_ref().is_none_or(|family| family.columns() == *columns)
        };
        found.covers_families = !found.has_tests && found.families.iter().all(is_covered);
        changed
    }

    fn add_table(&mut self, id: TableId, table: &Table, test: Option<Box<RowTest>>) {
        let found = &mut self.found;
        Arc::make_mut(&mut found.matched).push(id);
        for term in &self.description.terms {
            let column = table.find(term.component);
            let data = column.map(|column| table.column(column).address());
            found.places.push(Place { column: column.unwrap_or(ColumnIndex::NONE), data });
            if let (Some(_), Some(mode)) = (column, term.usage.mode()) {
                touch(&mut found.data_touches, term.component, mode, id);
            }
        }
        found.families.resize(self.written.len(), (None, 0));
        for (&term, (family, columns)) in self.written.iter().zip(&mut found.families) {
            if let Some(column) = table.find(self.description.terms[term].component) {
                *columns += 1;
                *family = family.take().or_else(|| table.column(column).family().cloned());
            }
        }
        if let Some(test) = &test {
            found.has_tests = true;
            test.for_each_column(&mut |column| {
                touch(&mut found.filter_touches, table.column(column).info(), Mode::Read, id)
            });
        }
        if self.random_access {
            found.by_table.resize(id.get(), MatchIndex::NONE);
            found.first_values.resize(id.get(), None);
            found.first_values.push(Some(Address(NonNull::dangling())));
            found.by_table.push(MatchIndex::new(found.tests.len()));
        }
        found.tests.push(test);
    }

    /// The matched tables that have rows, in the order of their creation.
    #[inline(always)]
    pub(crate) fn active(&self) -> &[Active] {
        &self.found.active
    }

    /// Whether it matches every row of each table that it matches.
    #[inline(always)]
    pub(crate) fn is_dense(&self) -> bool {
        !self.found.has_tests
    }

    #[inline(always)]
    pub(super) fn test(&self, matched: MatchIndex) -> Option<&RowTest> {
        if self.is_dense() { None } else { self.found.tests[matched.get()].as_deref() }
    }

    #[inline(always)]
    pub(super) fn find(&self, table: TableId) -> Option<MatchIndex> {
        self.found.by_table.get(table.get()).copied().filter(|&matched| matched != MatchIndex::NONE)
    }

    /// The places of all terms for each matched table in turn.
    #[inline(always)]
    pub(crate) fn places(&self) -> &[Place] {
        &self.found.places
    }

    /// Two lists of one length, indexed by table id: see `Found`.
    #[inline(always)]
    pub(super) fn by_table(&self) -> (&[MatchIndex], &[Option<Address>]) {
        (&self.found.by_table, &self.found.first_values)
    }

    /// Stamps all that it writes in one go, if that is every row of those components, and says whether it did.
    #[inline(always)]
    pub(crate) fn stamp_families(&self, now: Version) -> bool {
        if self.found.covers_families {
            self.found.families.iter().flat_map(|(family, _)| family).for_each(|family| family.stamp(now));
        }
        self.found.covers_families
    }

    /// The columns that it writes in one table. An optional one may be `NONE`.
    #[inline(always)]
    pub(super) fn written_columns(&self, matched: MatchIndex) -> impl Iterator<Item = ColumnIndex> {
        let first = matched.get() * self.description.terms.len();
        self.written.iter().map(move |term| self.found.places[first + term].column)
    }

    #[inline(always)]
    pub(super) fn is_read_only(&self) -> bool {
        self.written.is_empty()
    }

    pub(crate) fn shares_table_with(&self, other: &Self) -> bool {
        self.found.matched.intersects(&other.found.matched)
    }

    pub(crate) fn footprint(&self) -> impl Iterator<Item = &Touch> {
        self.found.data_touches.iter().chain(&self.found.filter_touches)
    }

    /// What matching alone reads.
    pub(crate) fn filter_footprint(&self) -> &[Touch] {
        &self.found.filter_touches
    }

    /// What it takes to use `component` in the matched tables.
    pub(crate) fn touch_for(&self, component: &'static ComponentInfo, mode: Mode) -> Touch {
        let data = Data::Component(component);
        let exact =
            self.found.data_touches.iter().find(|touch| touch.data == data).and_then(|touch| touch.tables.clone());
        Touch { data, mode, tables: exact.or_else(|| Some(self.found.matched.clone())) }
    }
}

fn touch(touches: &mut Vec<Touch>, component: &'static ComponentInfo, mode: Mode, table: TableId) {
    let data = Data::Component(component);
    let index = touches.iter().position(|touch| touch.data == data && touch.mode == mode).unwrap_or_else(|| {
        touches.push(Touch::everywhere(data, mode));
        touches.len() - 1
    });
    Arc::make_mut(touches[index].tables.get_or_insert_default()).push(table);
}
