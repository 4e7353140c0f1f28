//! [`Index`], which finds entities by a key that is computed from one component.

use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::IndexEntries;
use crate::access::{Data, DataAccess, Mode};
use crate::component::{Component, ComponentInfo};
use crate::query::QueryState;
use crate::shadow::{Projection, RowSet, Shadow};
use crate::storage::{Grant, Version};
use crate::system::{Watch, watch_param};
use crate::util::impls::impl_deref;
use crate::util::lock::lock;
use crate::world::World;

/// A type by which entities can be looked up. See [`Index`] for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the key of an index",
    note = "implement `IndexKey` for a type of your own, which says how to compute it from a component"
)]
pub trait IndexKey: Ord + Hash + Clone + Send + Sync + 'static {
    /// The component that the key is computed from, which may be the key's own type.
    type Component: Component;

    /// The key of an entity with this value. It must depend on nothing else.
    fn key(component: &Self::Component) -> Self;
}

/// Finds entities by the key `K`, as they are at the start of this run. It derefs to [`IndexEntries`].
///
/// A world makes the index when it is first used, and all its systems share it. It is right however the component was
/// written, and waits for the earlier systems that write it.
///
/// ```
/// use ecs_core::change::{Index, IndexKey};
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] struct Neighbours(usize);
///
/// #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
/// struct Cell(i32);
///
/// impl IndexKey for Cell {
///     type Component = Position;
///
///     fn key(position: &Position) -> Self {
///         Cell(position.0.floor() as i32)
///     }
/// }
///
/// #[system(for_each)]
/// fn count(position: &Position, neighbours: &mut Neighbours, grid: Index<Cell>) {
///     neighbours.0 = grid.get(&Cell::key(position)).len() - 1;
/// }
///
/// let mut world = World::new();
/// let sheep = [0.1, 0.7, 5.0].map(|x| world.spawn((Position(x), Neighbours(0))));
/// world.run_system(count)?;
/// assert_eq!(sheep.map(|one| world.get::<Neighbours>(one).unwrap().0), [1, 1, 0]);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Index<'w, K>(&'w IndexEntries<K>);

impl<'w, K> Index<'w, K> {
    /// Lends entries from [`World::index`], to call a system's body in a test.
    pub fn new(entries: &'w IndexEntries<K>) -> Self {
        Self(entries)
    }
}

impl<K> Clone for Index<'_, K> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl_deref!([K] Index<'_, K> => IndexEntries<K>, 0);

watch_param!([K: IndexKey] Index<'_, K> => Index<'w, K>, IndexWatch<K>,
    |watch| Index(watch.0.as_deref().expect("a watch is prepared before each run")));

impl World {
    /// The [index](Index) of `K` as it is now, once the jobs that write its component have finished.
    ///
    /// The result does not follow later changes. While it is kept, the next change copies the index.
    #[track_caller]
    pub fn index<K: IndexKey>(&mut self) -> Arc<IndexEntries<K>> {
        self.assert_direct_read::<K::Component>();
        let access_set = [DataAccess::everywhere(Data::Component(ComponentInfo::of::<K::Component>()), Mode::Read)];
        self.note_read(access_set[0].data);
        // Later writes get a later version, so the next call need not look at these chunks again.
        let synced = self.version;
        self.advance_version();
        current_entries(self.wait_for_grant(&access_set), synced)
    }
}

struct Keys<K>(PhantomData<fn() -> K>);

impl<K: IndexKey> Projection for Keys<K> {
    type Source = K::Component;
    type Value = K;

    #[inline(always)]
    fn project(source: &K::Component) -> K {
        K::key(source)
    }

    #[inline(always)]
    fn may_differ(kept: &K, source: &K::Component) -> bool {
        *kept != K::key(source)
    }
}

/// What a world keeps for one index. All of it follows from the component.
struct IndexState<K: IndexKey> {
    shadow: Shadow<Keys<K>>,
    entries: Arc<IndexEntries<K>>,
}

/// The grant may read the component everywhere, and no write up to `synced` is to come.
fn current_entries<K: IndexKey>(grant: Grant<'_>, synced: Version) -> Arc<IndexEntries<K>> {
    let slot = grant.storage.caches.get::<Mutex<Option<IndexState<K>>>>();
    let mut slot = lock(&slot);
    // It is taken out, so that a panic in the key's code costs only a new index.
    let IndexState { mut shadow, mut entries } =
        slot.take().unwrap_or_else(|| IndexState { shadow: Shadow::new(true), entries: Arc::default() });
    shadow.align(grant, synced, None);
    let (mut unchanged, mut lost) = (RowSet::default(), Vec::new());
    for gone in &shadow.departed {
        match shadow.find(grant.storage, gone.entity) {
            Some(at) if *shadow.value(at) == gone.value => unchanged.insert(at),
            _ => lost.push((&gone.value, gone.entity, false)),
        }
    }
    let gained = shadow.arrivals(grant.storage).filter(|&at| !unchanged.contains(at));
    let mut edits = lost.into_iter().chain(gained.map(|at| (shadow.value(at), shadow.entity(at), true))).peekable();
    // Other readers hold the entries only while nothing has changed, so this does not copy them.
    if edits.peek().is_some() {
        Arc::make_mut(&mut entries).apply(edits);
    } else {
        drop(edits);
    }
    shadow.settle(grant.storage);
    slot.insert(IndexState { shadow, entries }).entries.clone()
}

/// Holds the entries for the length of one run.
struct IndexWatch<K>(Option<Arc<IndexEntries<K>>>);

impl<K> Default for IndexWatch<K> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: IndexKey> Watch for IndexWatch<K> {
    fn data(&self) -> Data {
        Data::Component(ComponentInfo::of::<K::Component>())
    }

    fn prepare(&mut self, grant: Grant<'_>, synced: Version, _: &mut [QueryState]) {
        self.0 = Some(current_entries(grant, synced));
    }

    fn release(&mut self) {
        self.0 = None;
    }
}
