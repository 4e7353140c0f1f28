//! [`Changes`], the net effect on one component since a system's last run.

use crate::access::Data;
use crate::component::{Component, ComponentInfo};
use crate::entity::{Entity, Location};
use crate::query::QueryState;
use crate::shadow::{Comparable, Extent, RowSet, Shadow, Whole, clear_list, differs};
use crate::storage::{Grant, Version};
use crate::system::{DoneTrackers, Watch, WatchKind, WatchMemory, watch_param};
use crate::util::impls::impl_debug;
use crate::util::index::index_type;
use crate::util::lock::lock;

/// What has become of one entity's `T`.
#[derive(Debug, PartialEq)]
pub enum Change<'w, T> {
    /// It was spawned with a `T`, has gained one, or is no longer hidden.
    Added {
        /// The entity.
        entity: Entity,
        /// Its value now.
        new: &'w T,
    },
    /// It has another value.
    Changed {
        /// The entity.
        entity: Entity,
        /// Its value at the system's last run.
        old: &'w T,
        /// Its value now.
        new: &'w T,
    },
    /// It was despawned, has lost its `T`, or is disabled or switched off.
    Removed {
        /// The entity, which may be dead.
        entity: Entity,
        /// Its value at the system's last run.
        old: &'w T,
    },
}

impl<T> Change<'_, T> {
    /// The entity that it is about.
    pub fn entity(&self) -> Entity {
        let (Self::Added { entity, .. } | Self::Changed { entity, .. } | Self::Removed { entity, .. }) = self;
        *entity
    }
}

impl<T> Clone for Change<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Change<'_, T> {}

/// The difference between what `Query<(Entity, &T)>` held at the start of this system's last run, and what it holds now.
///
/// It keeps a copy of each `T`, and no queue, so a pause of any length loses nothing. The system may write `T` too, and
/// hears of that in its next run.
///
/// ```
/// use ecs_core::change::{Change, Changes};
/// use ecs_core::prelude::*;
///
/// #[derive(Component, Clone, PartialEq)] struct Mass(u32);
/// #[derive(Resource)] struct Load(u32);
///
/// #[system]
/// fn weigh(masses: Changes<Mass>, mut load: ResMut<Load>) {
///     for change in masses.read() {
///         match change {
///             Change::Added { new, .. } => load.0 += new.0,
///             Change::Changed { old, new, .. } => load.0 = load.0 - old.0 + new.0,
///             Change::Removed { old, .. } => load.0 -= old.0,
///         }
///     }
/// }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// world.insert_resource(Load(0));
/// let [anvil, _] = [50, 2].map(|mass| world.spawn(Mass(mass)));
/// schedule.add(weigh).run(&mut world)?;
/// world.despawn(anvil)?;
/// schedule.run(&mut world)?;
/// assert_eq!(world.resource::<Load>().unwrap().0, 2);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Changes<'w, T>(&'w dyn ChangeList<T>);

/// Hides the bounds of the watch, so that a type which lacks them gets one error.
trait ChangeList<T>: Sync {
    fn entries(&self) -> &[Entry];

    fn change(&self, entry: Entry) -> Change<'_, T>;
}

impl<'w, T> Changes<'w, T> {
    /// At most one for each entity: first the removals, by id, and then the others in the order of iteration. In a view, an
    /// entity that has lost its view data to a restore or a load is removed and added.
    pub fn read(&self) -> impl ExactSizeIterator<Item = Change<'w, T>> + DoubleEndedIterator + Clone + use<'w, T> {
        let list = self.0;
        list.entries().iter().map(move |&entry| list.change(entry))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.entries().len()
    }

    /// Whether nothing has changed.
    pub fn is_empty(&self) -> bool {
        self.0.entries().is_empty()
    }
}

impl<T> Clone for Changes<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl_debug!([T] Changes<'_, T>, |this| len = this.len());

watch_param!([T: Component + Comparable] Changes<'_, T> => Changes<'w, T>, ChangesWatch<T>, |watch| Changes(watch));

index_type! {
    /// An entity's place among those that have departed.
    DepartedIndex
}

#[derive(Clone, Copy)]
enum Entry {
    Removed(DepartedIndex),
    Changed(DepartedIndex, Location),
    Added(Location),
}

struct ChangesWatch<T: Component + Comparable> {
    shadow: Shadow<Whole<T>>,
    entries: Vec<Entry>,
    /// The unseen rows that the current run accounts for. By its end, the system may have hidden or revealed others.
    known: RowSet,
    renewed: Vec<Entity>,
    is_new: bool,
}

impl<T: Component + Comparable> Default for ChangesWatch<T> {
    fn default() -> Self {
        Self {
            shadow: Shadow::new(true),
            entries: Vec::new(),
            known: RowSet::default(),
            renewed: Vec::new(),
            is_new: true,
        }
    }
}

impl<T: Component + Comparable> ChangeList<T> for ChangesWatch<T> {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn change(&self, entry: Entry) -> Change<'_, T> {
        let shadow = &self.shadow;
        let old = |index: DepartedIndex| &shadow.departed[index.get()];
        match entry {
            Entry::Removed(index) => Change::Removed { entity: old(index).entity, old: &old(index).value },
            Entry::Changed(index, at) => {
                Change::Changed { entity: old(index).entity, old: &old(index).value, new: shadow.value(at) }
            }
            Entry::Added(at) => Change::Added { entity: shadow.entity(at), new: shadow.value(at) },
        }
    }
}

impl<T: Component + Comparable> Watch for ChangesWatch<T> {
    fn data(&self) -> Data {
        Data::Component(ComponentInfo::of::<T>())
    }

    fn prepare(&mut self, grant: Grant<'_>, synced: Version, _: &mut [QueryState]) {
        let Self { shadow, entries, known, renewed, .. } = self;
        shadow.align(grant, synced, None);
        for &entity in renewed.iter() {
            shadow.find(grant.storage, entity).into_iter().for_each(|at| shadow.unsee(at));
        }
        clear_list(entries);
        known.clear();
        for (index, gone) in (0..).map(DepartedIndex::new).zip(&shadow.departed) {
            let is_same_entity = |_: &Location| renewed.binary_search(&gone.entity).is_err();
            match shadow.find(grant.storage, gone.entity).filter(is_same_entity).inspect(|&at| known.insert(at)) {
                None => entries.push(Entry::Removed(index)),
                Some(at) if differs(&gone.value, shadow.value(at), T::hash_fields) => {
                    entries.push(Entry::Changed(index, at));
                }
                Some(_) => {}
            }
        }
        for at in shadow.arrivals(grant.storage) {
            if !known.contains(at) {
                known.insert(at);
                entries.push(Entry::Added(at));
            }
        }
        // Each part is mostly in order already, which a stable sort makes use of.
        entries.sort_by_key(|entry| match *entry {
            Entry::Removed(index) => (0, shadow.departed[index.get()].entity.to_bits()),
            Entry::Changed(_, at) | Entry::Added(at) => (at.table.get() + 1, at.row.get() as u64),
        });
    }

    fn commit(&mut self, _: Grant<'_>, _: bool) {
        self.is_new = false;
        self.shadow.unseen.remove_all(&self.known);
        clear_list(&mut self.shadow.departed);
        clear_list(&mut self.renewed);
    }

    fn renewed(&mut self) -> Option<&mut Vec<Entity>> {
        Some(&mut self.renewed)
    }

    fn kind(&self) -> Option<WatchKind> {
        Some(WatchKind::Changes)
    }

    fn capture(&mut self, grant: Grant<'_>, extent: Extent, _: &mut DoneTrackers) -> Option<WatchMemory> {
        (!self.is_new).then(|| WatchMemory {
            watched: ComponentInfo::of::<T>().id,
            kind: WatchKind::Changes,
            baseline: Some(self.shadow.capture(grant, extent)),
            marked: Vec::new(),
        })
    }

    fn install(&mut self, grant: Grant<'_>, memory: Option<&WatchMemory>, _: &mut DoneTrackers) {
        let Some(WatchMemory { baseline: Some(baseline), .. }) = memory else { return *self = Self::default() };
        self.is_new = false;
        self.shadow.install(grant, &lock(baseline));
    }
}
