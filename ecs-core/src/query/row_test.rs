//! Matches a query against one table. What the table's archetype cannot settle is left as a test of its rows.

use std::ops::Range;

use super::description::Branch;
use super::{Description, ExactFilter, FilterExpr};
use crate::component::{PrecedenceRules, Traits};
use crate::shadow::first_filled;
use crate::storage::{ChunkIndex, ColumnIndex, RowMask, Table, Version};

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
    All(Vec<RowTest>),
    Any(Vec<RowTest>),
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
            test.for_each_leaf(&mut |leaf| {
                if let RowTest::On(column) | RowTest::Off(column) = leaf {
                    switches.push(RowTest::Toggled(*column));
                }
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
    /// The rows of `chunk` that pass. Bits past the table's end mean nothing.
    pub(super) fn mask(&self, table: &Table, chunk: ChunkIndex, since: Version) -> RowMask {
        let everything_if = |passes: bool| if passes { RowMask::MAX } else { 0 };
        match self {
            Self::On(column) => !table.column(*column).off_rows(chunk),
            Self::Off(column) => table.column(*column).off_rows(chunk),
            Self::Changed(column) => everything_if(table.column(*column).version(chunk) > since),
            Self::Toggled(column) => everything_if(table.column(*column).toggled(chunk) > since),
            Self::Listed(_, masks) => masks.get(chunk.get()).copied().unwrap_or(0),
            Self::All(tests) => tests.iter().fold(RowMask::MAX, |mask, test| mask & test.mask(table, chunk, since)),
            Self::Any(tests) => tests.iter().fold(0, |mask, test| mask | test.mask(table, chunk, since)),
        }
    }

    /// The rows that pass if all have changed.
    pub(super) fn mask_of_bits(&self, table: &Table, chunk: ChunkIndex) -> RowMask {
        match self {
            Self::On(_) | Self::Off(_) => self.mask(table, chunk, Version::NEVER),
            Self::Changed(_) | Self::Toggled(_) | Self::Listed(..) => RowMask::MAX,
            Self::All(tests) => tests.iter().fold(RowMask::MAX, |mask, test| mask & test.mask_of_bits(table, chunk)),
            Self::Any(tests) => tests.iter().fold(0, |mask, test| mask | test.mask_of_bits(table, chunk)),
        }
    }

    /// The rows that pass if the bits are as it wants them, and all chunks have changed.
    pub(super) fn mask_of_lists(&self, chunk: ChunkIndex) -> RowMask {
        match self {
            Self::On(_) | Self::Off(_) | Self::Changed(_) | Self::Toggled(_) => RowMask::MAX,
            Self::Listed(_, masks) => masks.get(chunk.get()).copied().unwrap_or(0),
            Self::All(tests) => tests.iter().fold(RowMask::MAX, |mask, test| mask & test.mask_of_lists(chunk)),
            Self::Any(tests) => tests.iter().fold(0, |mask, test| mask | test.mask_of_lists(chunk)),
        }
    }

    pub(super) fn has_bits(&self) -> bool {
        let mut found = false;
        self.for_each_leaf(&mut |leaf| found |= matches!(leaf, Self::On(_) | Self::Off(_)));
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

    fn for_each_leaf(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::All(tests) | Self::Any(tests) => tests.iter().for_each(|test| test.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    fn or_changed_with(&mut self, alternatives: &[Self]) {
        match self {
            Self::Changed(_) => {
                let mut tests = alternatives.to_vec();
                tests.insert(0, self.clone());
                *self = Self::Any(tests);
            }
            Self::All(tests) | Self::Any(tests) => tests.iter_mut().for_each(|test| test.or_changed_with(alternatives)),
            _ => {}
        }
    }
}
