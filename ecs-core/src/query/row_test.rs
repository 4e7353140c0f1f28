//! Matches a query against one table. What the table's archetype cannot settle is left as a test of its rows.

use std::ops::Range;

use super::description::Branch;
use super::{Condition, Description};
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
    All(Vec<RowTest>),
    Any(Vec<RowTest>),
}

impl Match {
    pub(super) fn of(description: &Description, table: &Table) -> Self {
        let branches =
            description.branches.iter().filter(|branch| !table.components().any(|info| branch.is_hidden_by(info)));
        let mut matched = Self::any(branches.map(|branch| Self::resolve(&branch.condition, branch, table)));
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

    fn resolve(condition: &Condition, branch: &Branch, table: &Table) -> Self {
        let resolve = |part: &Condition| Self::resolve(part, branch, table);
        let found = condition.component().and_then(|info| Some((table.find(info)?, info.is_enableable())));
        match (condition, found) {
            (Condition::All(parts), _) => Self::all(parts.iter().map(resolve)),
            (Condition::Any(parts), _) => Self::any(parts.iter().map(resolve)),
            (Condition::NoOverride, _) => {
                let overrides = table.components().filter(|member| branch.is_overridden_by(member));
                Self::all(overrides.map(|member| resolve(&Condition::NotOn(member))))
            }
            (Condition::On(_), Some((column, true))) => Self::Some(RowTest::On(column)),
            (Condition::NotOn(_) | Condition::Off(_), Some((column, true))) => Self::Some(RowTest::Off(column)),
            (Condition::Changed(_), Some((column, _))) => Self::Some(RowTest::Changed(column)),
            (Condition::On(_) | Condition::Present(_), Some(_))
            | (Condition::NotOn(_) | Condition::Absent(_), None) => Self::All,
            _ => Self::None,
        }
    }

    fn all(parts: impl Iterator<Item = Self>) -> Self {
        let mut tests = Vec::new();
        for part in parts {
            match part {
                Self::None => return Self::None,
                Self::All => {}
                Self::Some(test) => tests.push(test),
            }
        }
        Self::joined(tests, RowTest::All).unwrap_or(Self::All)
    }

    fn any(parts: impl Iterator<Item = Self>) -> Self {
        let mut tests = Vec::new();
        for part in parts {
            match part {
                Self::None => {}
                Self::All => return Self::All,
                Self::Some(test) => tests.push(test),
            }
        }
        Self::joined(tests, RowTest::Any).unwrap_or(Self::None)
    }

    fn joined(mut tests: Vec<RowTest>, join: fn(Vec<RowTest>) -> RowTest) -> Option<Self> {
        if tests.len() > 1 { Some(Self::Some(join(tests))) } else { tests.pop().map(Self::Some) }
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
            Self::All(tests) => tests.iter().fold(RowMask::MAX, |mask, test| mask & test.mask(table, chunk, since)),
            Self::Any(tests) => tests.iter().fold(0, |mask, test| mask | test.mask(table, chunk, since)),
        }
    }

    /// The first of `chunks` that may have a row that passes. It skips unchanged chunks faster than `mask` could.
    pub(super) fn first_candidate(&self, table: &Table, chunks: Range<usize>, since: Version) -> Option<ChunkIndex> {
        let first = chunks.clone().next().map(ChunkIndex::new)?;
        match self {
            Self::Changed(column) => table.column(*column).first_changed(chunks, since),
            Self::All(tests) => {
                tests.iter().try_fold(first, |from, test| test.first_candidate(table, from.get()..chunks.end, since))
            }
            _ => Some(first),
        }
    }

    pub(super) fn for_each_column(&self, visit: &mut impl FnMut(ColumnIndex)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::On(column) | Self::Off(column) | Self::Changed(column) | Self::Toggled(column) = leaf {
                visit(*column);
            }
        });
    }

    fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::All(tests) | Self::Any(tests) => tests.iter().for_each(|test| test.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    fn or_changed_with(&mut self, alternatives: &[Self]) {
        match self {
            Self::Changed(_) => {
                *self = Self::Any([self.clone()].into_iter().chain(alternatives.iter().cloned()).collect())
            }
            Self::All(tests) | Self::Any(tests) => tests.iter_mut().for_each(|test| test.or_changed_with(alternatives)),
            _ => {}
        }
    }
}
