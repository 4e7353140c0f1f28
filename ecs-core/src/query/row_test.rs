//! Matches a query against one table. What the table's archetype cannot settle is left as a test of its rows.

use std::ops::Range;

use super::description::Branch;
use super::{Description, ExactFilter, FilterExpr, QueryState, TargetFilter};
use crate::component::{ComponentInfo, PrecedenceRules, Traits};
use crate::entity::{Location, Row, TableId};
use crate::shadow::first_filled;
use crate::storage::{CHUNK_ROWS, ChunkIndex, ColumnIndex, RowMask, Storage, Table, Version, offsets};

/// Which rows of a table match.
#[derive(Clone, Debug)]
pub(super) enum Match {
    None,
    All,
    Some(RowTest),
}

#[derive(Clone, Debug)]
pub(super) enum RowTest {
    On(ColumnIndex),
    Off(ColumnIndex),
    Changed(ColumnIndex),
    /// An enabled bit of the column was switched, so rows may have entered the query.
    Toggled(ColumnIndex),
    /// The masks of the first chunks, which are set before each run.
    Listed(Box<ExactFilter>, Vec<RowMask>),
    /// As `On`, `Off`, `Changed` and `Toggled` for a sparse component, whose masks the table may not have yet.
    Has(&'static ComponentInfo),
    Lacks(&'static ComponentInfo),
    SparseChanged(&'static ComponentInfo),
    SparseToggled(&'static ComponentInfo),
    Target(Box<TargetFilter>),
    All(Vec<RowTest>),
    Any(Vec<RowTest>),
}

/// What the tests of a query look at. The state is current for the storage.
#[derive(Clone, Copy)]
pub(crate) struct RowScope<'a> {
    pub(crate) state: &'a QueryState,
    pub(crate) storage: &'a Storage,
    /// What `ChunkChanged` compares with.
    pub(crate) since: Version,
}

impl Match {
    pub(super) fn of(description: &Description, table: &Table, rules: &PrecedenceRules) -> Self {
        let mut matched = Self::None;
        for branch in &description.branches {
            if !table.has(Traits::HIDES) || !table.components().any(|info| branch.is_hidden_by(info)) {
                matched = matched.or(Self::resolve(&branch.condition, branch, table, rules));
            }
        }
        if let Self::Some(test) = &mut matched {
            let mut switches = Vec::new();
            test.for_each_leaf(&mut |leaf| match *leaf {
                RowTest::On(column) | RowTest::Off(column) => switches.push(RowTest::Toggled(column)),
                RowTest::Has(info) | RowTest::Lacks(info) => switches.push(RowTest::SparseToggled(info)),
                _ => {}
            });
            // A row that changed while a bit kept it out of the query must be seen when it comes back.
            if !switches.is_empty() {
                test.or_changed_with(&switches);
            }
        }
        matched
    }

    fn resolve(condition: &FilterExpr, branch: &Branch, table: &Table, rules: &PrecedenceRules) -> Self {
        let mut matched = Self::All;
        match condition {
            FilterExpr::All(parts) => {
                for part in parts {
                    match Self::leaf(part, table).unwrap_or_else(|| Self::resolve(part, branch, table, rules)) {
                        Self::None => return Self::None,
                        Self::All => {}
                        tested => matched = matched.and(tested),
                    }
                }
            }
            FilterExpr::Any(parts) => {
                matched = Self::None;
                for part in parts {
                    matched = matched.or(Self::resolve(part, branch, table, rules));
                }
            }
            FilterExpr::Exact(filter) => return Self::Some(RowTest::Listed(Box::new(*filter), Vec::new())),
            FilterExpr::Target(filter) => return Self::Some(RowTest::Target(filter.clone())),
            FilterExpr::NoOverride => {
                for exclusion in table.members().filter_map(|member| branch.exclusion(member, rules)) {
                    matched = matched.and(Self::resolve(&exclusion, branch, table, rules));
                }
            }
            leaf => return Self::leaf(leaf, table).expect("it is about one component"),
        }
        matched
    }

    /// `None` unless the condition is about one component.
    #[inline]
    fn leaf(condition: &FilterExpr, table: &Table) -> Option<Self> {
        let info = condition.component()?;
        if info.is_sparse() {
            return Some(match condition {
                FilterExpr::On(_) | FilterExpr::Present(_) => Self::Some(RowTest::Has(info)),
                FilterExpr::NotOn(_) | FilterExpr::Absent(_) => Self::Some(RowTest::Lacks(info)),
                FilterExpr::Changed(_) => Self::Some(RowTest::SparseChanged(info)),
                _ => Self::None,
            });
        }
        // A cleanup component must reach its cleanup system, whoever has switched it off.
        let has_bit = info.is_enableable() && !table.has(Traits::DESPAWNED);
        Some(match (condition, table.find(info), has_bit) {
            (FilterExpr::On(_), Some(column), true) => Self::Some(RowTest::On(column)),
            (FilterExpr::NotOn(_) | FilterExpr::Off(_), Some(column), true) => Self::Some(RowTest::Off(column)),
            (FilterExpr::Changed(_), Some(column), _) => Self::Some(RowTest::Changed(column)),
            (FilterExpr::On(_) | FilterExpr::Present(_), Some(_), _)
            | (FilterExpr::NotOn(_) | FilterExpr::Absent(_), None, _) => Self::All,
            _ => Self::None,
        })
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, _) | (_, Self::None) => Self::None,
            (Self::All, only) | (only, Self::All) => only,
            (Self::Some(RowTest::All(mut tests)), Self::Some(test)) => {
                tests.push(test);
                Self::Some(RowTest::All(tests))
            }
            (Self::Some(first), Self::Some(second)) => Self::Some(RowTest::All(vec![first, second])),
        }
    }

    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, _) | (_, Self::All) => Self::All,
            (Self::None, only) | (only, Self::None) => only,
            (Self::Some(RowTest::Any(mut tests)), Self::Some(test)) => {
                tests.push(test);
                Self::Some(RowTest::Any(tests))
            }
            (Self::Some(first), Self::Some(second)) => Self::Some(RowTest::Any(vec![first, second])),
        }
    }
}

impl RowTest {
    /// Those of the `wanted` rows of a chunk that pass.
    #[inline]
    pub(super) fn mask(&self, scope: RowScope<'_>, id: TableId, chunk: ChunkIndex, wanted: RowMask) -> RowMask {
        let table = &scope.storage.tables()[id];
        match self {
            Self::On(column) => wanted & !table.column(*column).off_rows(chunk),
            Self::Changed(column) if table.column(*column).version(chunk) > scope.since => wanted,
            Self::Changed(_) => 0,
            _ => self.mask_in_general(scope, id, chunk, wanted),
        }
    }

    #[inline(never)]
    fn mask_in_general(&self, scope: RowScope<'_>, id: TableId, chunk: ChunkIndex, wanted: RowMask) -> RowMask {
        let (table, since) = (&scope.storage.tables()[id], scope.since);
        let everything_if = |passes: bool| if passes { RowMask::MAX } else { 0 };
        let present = |info| table.presence(info).map_or(0, |presence| presence.mask(chunk));
        wanted
            & match self {
                Self::On(_) | Self::Changed(_) => self.mask(scope, id, chunk, wanted),
                Self::Off(column) => table.column(*column).off_rows(chunk),
                Self::Toggled(column) => everything_if(table.column(*column).toggled(chunk) > since),
                Self::Listed(_, masks) => masks.get(chunk.get()).copied().unwrap_or(0),
                Self::Has(info) => present(info),
                Self::Lacks(info) => !present(info),
                Self::SparseChanged(info) => {
                    everything_if(table.presence(info).is_some_and(|one| one.version(chunk) > since))
                }
                Self::SparseToggled(info) => {
                    everything_if(table.presence(info).is_some_and(|one| one.toggled(chunk) > since))
                }
                Self::Target(filter) => {
                    let at = |offset| Location { table: id, row: Row::new(chunk.first_row() + offset) };
                    let rows = offsets(wanted).take_while(|offset| chunk.first_row() + offset < table.len());
                    let passing = rows.filter(|&offset| filter.passes(scope.state, scope.storage, since, at(offset)));
                    passing.fold(0, |mask, offset| mask | 1 << offset)
                }
                Self::All(tests) => tests.iter().fold(wanted, |mask, test| test.mask(scope, id, chunk, mask)),
                Self::Any(tests) => {
                    tests.iter().fold(0, |mask, test| mask | test.mask(scope, id, chunk, wanted & !mask))
                }
            }
    }

    pub(super) fn passes(&self, scope: RowScope<'_>, at: Location) -> bool {
        self.mask(scope, at.table, ChunkIndex::of(at.row.get()), 1 << (at.row.get() % CHUNK_ROWS)) != 0
    }

    /// The rows that pass if every test does that `counts` does not pick.
    pub(super) fn mask_of(
        &self,
        counts: fn(&Self) -> bool,
        scope: RowScope<'_>,
        id: TableId,
        chunk: ChunkIndex,
    ) -> RowMask {
        let each = |test: &Self| test.mask_of(counts, scope, id, chunk);
        match self {
            Self::All(tests) => tests.iter().fold(RowMask::MAX, |mask, test| mask & each(test)),
            Self::Any(tests) => tests.iter().fold(0, |mask, test| mask | each(test)),
            leaf if counts(leaf) => leaf.mask(scope, id, chunk, RowMask::MAX),
            _ => RowMask::MAX,
        }
    }

    pub(super) fn is_of_bits(&self) -> bool {
        matches!(self, Self::On(_) | Self::Off(_))
    }

    /// Whether it asks about something else than enabled bits and versions.
    pub(super) fn is_of_rows(&self) -> bool {
        matches!(self, Self::Listed(..) | Self::Has(_) | Self::Lacks(_) | Self::Target(_))
    }

    pub(super) fn has_bits(&self) -> bool {
        let mut found = false;
        self.for_each_leaf(&mut |leaf| found |= leaf.is_of_bits());
        found
    }

    pub(super) fn list(&mut self, filter: ExactFilter, rows: &[RowMask]) {
        match self {
            Self::Listed(own, masks) if **own == filter => rows.clone_into(masks),
            Self::All(tests) | Self::Any(tests) => tests.iter_mut().for_each(|test| test.list(filter, rows)),
            _ => {}
        }
    }

    /// The first of `chunks` that may have a row that passes. It skips unchanged chunks faster than `mask` could.
    pub(super) fn first_candidate(&self, table: &Table, chunks: Range<usize>, since: Version) -> Option<ChunkIndex> {
        let first = chunks.clone().next().map(ChunkIndex::new)?;
        match self {
            Self::Changed(column) => table.column(*column).first_changed(chunks, since),
            Self::Listed(_, masks) => {
                let skipped = first_filled(masks.get(chunks.start..chunks.end.min(masks.len()))?)?;
                Some(ChunkIndex::new(chunks.start + skipped))
            }
            Self::Has(info) => table.presence(info)?.first_filled(chunks),
            Self::All(tests) => {
                tests.iter().try_fold(first, |from, test| test.first_candidate(table, from.get()..chunks.end, since))
            }
            _ => Some(first),
        }
    }

    pub(super) fn for_each_column(&self, visit: &mut dyn FnMut(ColumnIndex)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::On(column) | Self::Off(column) | Self::Changed(column) | Self::Toggled(column) = leaf {
                visit(*column);
            }
        });
    }

    /// The components that it reads without a column: sparse ones for their versions, and links.
    pub(super) fn for_each_other_read(&self, visit: &mut dyn FnMut(&'static ComponentInfo)) {
        self.for_each_leaf(&mut |leaf| match leaf {
            Self::SparseChanged(info) => visit(info),
            Self::Target(filter) => visit(filter.holder),
            _ => {}
        });
    }

    /// The sparse components whose presence it tests.
    pub(super) fn for_each_sparse(&self, visit: &mut dyn FnMut(&'static ComponentInfo)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::Has(info) | Self::Lacks(info) = leaf {
                visit(info);
            }
        });
    }

    fn for_each_leaf(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::All(tests) | Self::Any(tests) => tests.iter().for_each(|test| test.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    fn or_changed_with(&mut self, alternatives: &[Self]) {
        match self {
            Self::Changed(_) | Self::SparseChanged(_) => {
                let mut tests = alternatives.to_vec();
                tests.insert(0, self.clone());
                *self = Self::Any(tests);
            }
            Self::All(tests) | Self::Any(tests) => tests.iter_mut().for_each(|test| test.or_changed_with(alternatives)),
            _ => {}
        }
    }
}
