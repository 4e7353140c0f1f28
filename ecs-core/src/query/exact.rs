//! The filters that compare values. Their system's runner finds the rows, and lists them in the query before each run.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::description::Branch;
use super::row_test::RowTest;
use super::{Description, FilterExpr, QueryBuilder, QueryFilter, QueryState, RowScope};
use crate::component::{Component, ComponentInfo};
use crate::entity::TableId;
use crate::shadow::{ChangeKind, Comparable, RowSet, Tracker, new_tracker};
use crate::storage::{ChunkIndex, RowMask, Storage, Version};

/// The entity has a `T` whose value differs from the one at this system's last run, or has gained it since.
///
/// Writing the same value, moving to another table and the system's own writes do not count. A change that was made
/// while the entity was disabled, switched off or taken by a write group is reported when it comes back. In its first
/// run a system sees every `T` as changed. Only the queries of systems and run conditions can have this filter.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component, Clone, PartialEq)] struct Health(u32);
/// #[derive(Component)] struct Redraws(u32);
///
/// #[system(for_each, filter = Changed<Health>)]
/// fn redraw(redraws: &mut Redraws) {
///     redraws.0 += 1;
/// }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// let [hit, missed] = [(); 2].map(|()| world.spawn((Health(10), Redraws(0))));
/// schedule.add(redraw).run(&mut world)?;
/// world.get_mut::<Health>(hit).unwrap().0 -= 3;
/// world.get_mut::<Health>(missed).unwrap().0 -= 0;
/// schedule.run(&mut world)?;
/// assert_eq!([hit, missed].map(|unit| world.get::<Redraws>(unit).unwrap().0), [2, 1]);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Changed<T>(PhantomData<T>);

/// The entity has gained a `T` since this system's last run. In all else it is like [`Changed`].
#[derive(Debug)]
pub struct Added<T>(PhantomData<T>);

impl<T: Component + Comparable> QueryFilter for Changed<T> {
    const TESTS_ROWS: bool = true;

    fn condition(builder: &mut QueryBuilder) -> FilterExpr {
        ExactFilter::of::<T>(builder, ChangeKind::Changed)
    }
}

impl<T: Component + Comparable> QueryFilter for Added<T> {
    const TESTS_ROWS: bool = true;

    fn condition(builder: &mut QueryBuilder) -> FilterExpr {
        ExactFilter::of::<T>(builder, ChangeKind::Added)
    }
}

/// A `Changed<T>` or an `Added<T>`, for code that does not know `T`.
#[derive(Clone, Copy, Debug)]
pub struct ExactFilter {
    pub(crate) component: &'static ComponentInfo,
    pub(crate) kind: ChangeKind,
    pub(crate) new_tracker: fn() -> Arc<Mutex<dyn Tracker>>,
}

impl ExactFilter {
    fn of<T: Component + Comparable>(builder: &mut QueryBuilder, kind: ChangeKind) -> FilterExpr {
        builder.has_exact_filter = true;
        let component = ComponentInfo::of::<T>();
        let filter = Self { component, kind, new_tracker: new_tracker::<T> };
        FilterExpr::All(vec![FilterExpr::On(component), FilterExpr::Exact(filter)])
    }
}

impl PartialEq for ExactFilter {
    fn eq(&self, other: &Self) -> bool {
        (self.component, self.kind) == (other.component, other.kind)
    }
}

impl Eq for ExactFilter {}

impl fmt::Display for ExactFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}<{}>", self.kind, self.component)
    }
}

impl Description {
    /// Each once.
    #[inline]
    pub(crate) fn exact_filters(&self) -> Vec<ExactFilter> {
        let mut filters = Vec::new();
        for branch in self.branches.iter().filter(|branch| branch.has_exact_filter) {
            branch.condition.for_each_leaf(&mut |leaf| match leaf {
                FilterExpr::Exact(filter) if !filters.contains(filter) => filters.push(*filter),
                _ => {}
            });
        }
        filters
    }
}

impl QueryState {
    /// Lets `filter` pass the `marked` rows in the run to come.
    pub(crate) fn list_rows(&mut self, filter: ExactFilter, marked: &RowSet) {
        for index in 0..self.active().len() {
            let active = self.active()[index];
            if let Some(test) = self.test_mut(active.matched) {
                test.list(filter, marked.masks(active.table));
            }
        }
    }

    /// Adds to `hidden` the `marked` rows that are hidden from the query, and so have to be reported later. All its
    /// filters have listed their rows.
    pub(crate) fn find_hidden(&self, filter: ExactFilter, marked: &RowSet, hidden: &mut RowSet, storage: &Storage) {
        for (id, masks) in marked.tables() {
            if let Some(hidden_rows) = self.hidden_rows(filter, id, storage) {
                let chunks = (0..).map(ChunkIndex::new).zip(masks).filter(|(_, mask)| **mask != 0);
                chunks.for_each(|(chunk, mask)| hidden.add_mask(id, chunk, mask & hidden_rows(chunk)));
            }
        }
    }

    /// The rows of each chunk that a tag, an enabled bit or a write group keeps from the query. `None` if there are none.
    fn hidden_rows<'a>(
        &'a self,
        filter: ExactFilter,
        id: TableId,
        storage: &'a Storage,
    ) -> Option<impl Fn(ChunkIndex) -> RowMask> {
        let (table, scope) = (&storage.tables()[id], RowScope { state: self, storage, since: Version::NEVER });
        let own = table.find(filter.component).map(|own| table.column(own));
        let active = self.active().binary_search_by_key(&id, |active| active.table).ok().map(|at| self.active()[at]);
        let hides = |branch: &Branch| {
            table.components().any(|info| branch.is_hidden_by(info))
                || (branch.has_write_group_filter() && table.members().any(|member| branch.is_overridden_by(member)))
        };
        let test = match active {
            Some(active) => Some(self.test(active.matched).filter(|test| test.has_bits())?),
            None if self.description.branches.iter().any(hides) => None,
            None => return None,
        };
        Some(move |chunk| {
            test.map_or(RowMask::MAX, |test| {
                // In an `Or`, a bit may stop a row that another change could have let pass.
                let stopped =
                    test.mask_of(RowTest::is_of_rows, scope, id, chunk) & !test.mask(scope, id, chunk, RowMask::MAX);
                own.map_or(0, |own| own.off_rows(chunk))
                    | !test.mask_of(RowTest::is_of_bits, scope, id, chunk)
                    | stopped
            })
        })
    }
}
