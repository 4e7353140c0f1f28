//! Watching a resource.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use crate::access::{Data, ResourceType};
use crate::component::Resource;
use crate::query::QueryState;
use crate::shadow::{Baseline, Comparable, Extent, differs};
use crate::storage::{BoxedResource, Grant, HistoryEpoch, Version};
use crate::system::{DoneTrackers, Watch, WatchKind, WatchMemory, watch_param};
use crate::util::lock::lock;

/// A resource as this system left it at its last run, and as it is now. Either is `None` if the world lacked it.
///
/// Both are copies, so the system may take `ResMut<R>` too. Its own writes are no change to it.
///
/// ```
/// use ecs_core::change::ResChange;
/// use ecs_core::prelude::*;
///
/// #[derive(Resource, Clone, PartialEq)] struct Level(u32);
///
/// #[system]
/// fn congratulate(level: ResChange<Level>) {
///     if let (true, Some(old), Some(new)) = (level.is_changed(), level.old(), level.current()) {
///         println!("from level {} to {}", old.0, new.0);
///     }
/// }
/// ```
#[derive(Debug)]
pub struct ResChange<'w, R> {
    old: Option<&'w R>,
    /// `None` if it has not changed.
    new: Option<Option<&'w R>>,
}

impl<'w, R> ResChange<'w, R> {
    /// Whether it has another value, has been inserted or has been removed. In a first run, whether it is there.
    pub fn is_changed(&self) -> bool {
        self.new.is_some()
    }

    /// Its value at the end of the last run.
    pub fn old(&self) -> Option<&'w R> {
        self.old
    }

    /// Its value at the start of this run.
    pub fn current(&self) -> Option<&'w R> {
        self.new.unwrap_or(self.old)
    }
}

impl<R> Clone for ResChange<'_, R> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// A run condition that holds if `R` has changed since its system's last run: `run_if = resource_changed::<Level>`.
// With bounds of its own, a type that lacks them would get three errors.
pub fn resource_changed<R>(change: ResChange<'_, R>) -> bool {
    change.is_changed()
}

watch_param!([R: Resource + Comparable] ResChange<'_, R> => ResChange<'w, R>, ResourceWatch<R>,
    |watch| ResChange { old: watch.seen.as_ref(), new: watch.next.as_ref().map(Option::as_ref) });

struct ResourceWatch<R> {
    seen: Option<R>,
    /// The value at the latest look, if that is not `seen`.
    next: Option<Option<R>>,
    /// The history of that look, and the version up to which no write was still to come.
    looked: Option<(HistoryEpoch, Version)>,
}

impl<R> Default for ResourceWatch<R> {
    fn default() -> Self {
        Self { seen: None, next: None, looked: None }
    }
}

impl<R: Resource + Comparable> ResourceWatch<R> {
    fn look(&mut self, grant: Grant<'_>, synced: Version) {
        let (current, history) = (grant.resource::<R>(), grant.storage.history_epoch());
        let is_as_then = |(known, since): (HistoryEpoch, Version)| {
            known == history && grant.storage.resources.written::<R>().is_some_and(|written| written <= since)
        };
        if !self.looked.take().is_some_and(is_as_then) {
            let is_changed = match (&self.seen, current) {
                (Some(seen), Some(current)) => differs(seen, current, R::hash_fields),
                (seen, current) => seen.is_some() != current.is_some(),
            };
            self.next = is_changed.then(|| current.cloned());
        }
        self.looked = Some((history, grant.storage.settled(synced)));
    }
}

impl<R: Resource + Comparable> Watch for ResourceWatch<R> {
    fn data(&self) -> Data {
        Data::Resource(ResourceType::of::<R>())
    }

    fn prepare(&mut self, grant: Grant<'_>, synced: Version, _: &mut [QueryState]) {
        self.look(grant, synced);
    }

    fn commit(&mut self, grant: Grant<'_>, has_written: bool) {
        if has_written {
            self.look(grant, grant.now);
        }
        if let Some(next) = self.next.take() {
            self.seen = next;
        }
    }

    fn kind(&self) -> Option<WatchKind> {
        Some(WatchKind::Resource)
    }

    fn capture(&mut self, grant: Grant<'_>, extent: Extent, _: &mut DoneTrackers) -> Option<WatchMemory> {
        self.look(grant, Version(grant.now.0 - 1));
        let seen = || Arc::new(Mutex::new(Baseline::Resource(self.seen.clone().map(BoxedResource::new))));
        let baseline = (self.next.is_some() || extent == Extent::Whole).then(seen);
        Some(WatchMemory { watched: TypeId::of::<R>(), kind: WatchKind::Resource, baseline, marked: Vec::new() })
    }

    fn install(&mut self, grant: Grant<'_>, memory: Option<&WatchMemory>, _: &mut DoneTrackers) {
        let seen = memory.and_then(|memory| match memory.baseline.as_deref().map(lock).as_deref() {
            Some(Baseline::Resource(seen)) => seen.as_ref().map(|seen| seen.view().downcast::<R>().clone()),
            _ => grant.resource::<R>().cloned(),
        });
        *self = Self { seen, ..Self::default() };
    }
}
