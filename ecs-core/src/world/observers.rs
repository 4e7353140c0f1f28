//! Hooks that are added to a world at run time.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{Hook, World, Written};
use crate::component::{Component, ComponentInfo, Prefab, Traits};
use crate::error::{Error, ErrorKind, Result};
use crate::util::impls::impl_debug;
use crate::util::index::UniqueId;

pub(super) type Callback = dyn Fn(Hook<'_>) + Send + Sync;

/// [Hooks](Hook) for the component `T`, which may be another crate's. [`World::add_observer`] adds them to one world.
///
/// They hear of each change from then on, in the order in which they were added: after the type's own `on_add`, and
/// before its `on_replace` and `on_remove`. One with `on_add` and `on_remove` but no `on_replace` runs the pair when a
/// value is replaced.
///
/// ```
/// use ecs_core::{Observer, prelude::*};
///
/// #[derive(Component)] struct Enemy;
/// #[derive(Resource)] struct Alive(i32);
///
/// fn count(change: i32) -> impl Fn(Hook) {
///     move |mut hook| hook.queue(move |world| world.resource_mut::<Alive>().unwrap().0 += change)
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Alive(0));
/// world.add_observer(Observer::<Enemy>::new().on_add(count(1)).on_remove(count(-1)));
///
/// let enemies = world.spawn_batch([Enemy, Enemy]);
/// world.despawn(enemies[0])?;
/// assert_eq!(world.resource::<Alive>().unwrap().0, 1);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[must_use = "add it with `World::add_observer`"]
pub struct Observer<T>(ErasedObserver, PhantomData<fn() -> T>);

/// An observer, for code that does not know its component.
pub(super) struct ErasedObserver {
    pub(super) id: UniqueId,
    /// On add, on replace, on remove.
    pub(super) hooks: [Option<Box<Callback>>; 3],
    pub(super) sees_prefabs: bool,
}

/// Names an observer in its world, for [`World::remove_observer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObserverId(TypeId, UniqueId);

impl<T: Component> Observer<T> {
    /// One with no hook.
    pub fn new() -> Self {
        const {
            assert!(
                !T::TRAITS.has(Traits::DESPAWNED),
                "`Despawned` is no component of a living entity; observe a cleanup component"
            );
            assert!(
                !T::TRAITS.has(Traits::VIEW),
                "view data cannot be observed, for an observer can change the game; read `Changes` of it in a view"
            )
        };
        let sees_prefabs = TypeId::of::<T>() == TypeId::of::<Prefab>();
        Self(ErasedObserver { id: UniqueId::NONE, hooks: [None, None, None], sees_prefabs }, PhantomData)
    }

    /// Runs `hook` after an entity has gained the component.
    pub fn on_add(self, hook: impl Fn(Hook<'_>) + Send + Sync + 'static) -> Self {
        self.with(0, Box::new(hook))
    }

    /// Runs `hook` before an insertion overwrites the value.
    pub fn on_replace(self, hook: impl Fn(Hook<'_>) + Send + Sync + 'static) -> Self {
        self.with(1, Box::new(hook))
    }

    /// Runs `hook` before a removal, a despawn or `clear` takes the component away.
    pub fn on_remove(self, hook: impl Fn(Hook<'_>) + Send + Sync + 'static) -> Self {
        self.with(2, Box::new(hook))
    }

    /// Lets it hear of [`Prefab`]s too. Without this, an entity that gains that tag counts as losing the component, and
    /// one that loses the tag as gaining it.
    pub fn with_prefabs(mut self) -> Self {
        self.0.sees_prefabs = true;
        self
    }

    /// A second hook for one moment runs after the first.
    fn with(mut self, moment: usize, hook: Box<Callback>) -> Self {
        self.0.hooks[moment] = Some(match self.0.hooks[moment].take() {
            Some(first) => Box::new(move |mut given: Hook<'_>| {
                first(given.reborrow());
                hook(given);
            }),
            None => hook,
        });
        self
    }
}

impl<T: Component> Default for Observer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl_debug!([T] Observer<T>);

/// For each component, in the order of adding.
#[derive(Default)]
pub(super) struct Observers(HashMap<TypeId, Vec<Arc<ErasedObserver>>>);

impl Observers {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(super) fn of(&self, component: &ComponentInfo) -> &[Arc<ErasedObserver>] {
        self.0.get(&component.id).map_or(&[], Vec::as_slice)
    }
}

/// The observers that frames have added or removed, each with the call.
#[derive(Clone, Default)]
pub(crate) struct ObserverEdits(BTreeMap<UniqueId, &'static Location<'static>>);

impl ObserverEdits {
    /// Fails unless the same observers were there for both. `call` cannot make up for the difference.
    pub(crate) fn check_same(&self, other: &Self, call: &str) -> Result {
        let mut all = self.0.iter().chain(&other.0);
        let Some((_, place)) = all.find(|(id, _)| self.0.contains_key(id) != other.0.contains_key(id)) else {
            return Ok(());
        };
        let message = format!(
            "an observer was added or removed during a frame, at {place}, and {call} does not cover observers; do that in the set-up or in a plugin"
        );
        Err(Error::new(ErrorKind::NotCopyable, message))
    }
}

impl World {
    /// Adds an observer. It is part of the program and not of the game, so a restore or a load leaves it in place. Once
    /// a frame has added or removed one, the world cannot be saved, or restored to before that frame.
    #[track_caller]
    pub fn add_observer<T: Component>(&mut self, observer: Observer<T>) -> ObserverId {
        let (component, id) = (ComponentInfo::of::<T>(), UniqueId::new());
        self.note_direct_write(Written::Other("added an observer"));
        self.storage_mut().observe(component);
        self.note_observer_edit(id);
        self.observers.0.entry(component.id).or_default().push(Arc::new(ErasedObserver { id, ..observer.0 }));
        ObserverId(component.id, id)
    }

    /// A removal cancels an addition.
    #[track_caller]
    fn note_observer_edit(&mut self, id: UniqueId) {
        if self.observer_edits.0.remove(&id).is_none() && self.time.is_in_frame() {
            self.observer_edits.0.insert(id, Location::caller());
        }
    }

    /// Removes an observer, and says whether the world had it.
    #[track_caller]
    pub fn remove_observer(&mut self, observer: ObserverId) -> bool {
        let ObserverId(component, id) = observer;
        self.note_direct_write(Written::Other("removed an observer"));
        let Some(observers) = self.observers.0.get_mut(&component) else { return false };
        let Some(place) = observers.iter().position(|observer| observer.id == id) else { return false };
        let _removed = observers.remove(place);
        if observers.is_empty() {
            self.observers.0.remove(&component);
            self.storage_mut().stop_observing(component);
        }
        self.note_observer_edit(id);
        true
    }
}
