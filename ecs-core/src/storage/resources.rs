//! The resources of a world, by type.

use std::any::{Any, TypeId, type_name};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;

use super::Version;
use super::grant::SharedBox;
use crate::component::{Resource, StateHasher};
use crate::entity::{Entity, WhichIds};
use crate::error::{Error, ErrorKind, FirstPanic};
use crate::util::sort::sort_by_key;

/// What the world does with a resource whose type it does not know.
pub(crate) trait AnyResource: Any + Send + Sync {
    fn name(&self) -> &'static str;
    fn is_queue(&self) -> bool;
    fn can_clone(&self) -> bool;
    /// `None` if the type is not `Clone`.
    fn try_clone(&self) -> Option<BoxedResource>;
    fn hash(&self, hasher: &mut StateHasher);
    /// `None` if the type is not `Debug`.
    fn debug_text(&self) -> Option<String>;
    fn is_blank(&self) -> bool;
    fn map_placeholders(&mut self, map: &mut dyn FnMut(Entity) -> Entity);
    fn drop_old(&mut self, given: &dyn Any);
}

impl<R: Resource> AnyResource for R {
    fn name(&self) -> &'static str {
        type_name::<R>()
    }

    fn is_queue(&self) -> bool {
        R::DROP_OLD.is_some()
    }

    fn can_clone(&self) -> bool {
        R::cloner().is_some()
    }

    fn try_clone(&self) -> Option<BoxedResource> {
        R::cloner().map(|clone| BoxedResource::new(clone(self)))
    }

    fn hash(&self, hasher: &mut StateHasher) {
        self.hash_fields(hasher);
    }

    fn debug_text(&self) -> Option<String> {
        Resource::debug_text(self)
    }

    fn is_blank(&self) -> bool {
        Resource::is_blank(self)
    }

    fn map_placeholders(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.map_entity_fields(&mut |id| WhichIds::Placeholders.map(id, map));
    }

    fn drop_old(&mut self, given: &dyn Any) {
        R::DROP_OLD.into_iter().for_each(|drop| drop(self, given));
    }
}

/// A resource whose type the code does not know.
pub(crate) struct BoxedResource(Box<dyn AnyResource>);

impl BoxedResource {
    pub(crate) fn new<R: Resource>(resource: R) -> Self {
        Self(Box::new(resource))
    }

    pub(crate) fn view(&self) -> ResourceRef<'_> {
        &*self.0
    }
}

/// A resource in a world.
struct Slot {
    value: SharedBox<dyn AnyResource>,
    /// These two are known while a job is writing the value.
    name: &'static str,
    is_queue: bool,
    /// The version at which it was last lent for writing.
    written: AtomicU64,
}

impl Slot {
    fn new(BoxedResource(value): BoxedResource, now: Version) -> Self {
        let (name, is_queue) = (value.name(), value.is_queue());
        Self { value: SharedBox::new(value), name, is_queue, written: AtomicU64::new(now.0) }
    }
}

/// A resource that nobody is writing.
pub(crate) type ResourceRef<'a> = &'a dyn AnyResource;

impl dyn AnyResource {
    pub(crate) fn id(&self) -> TypeId {
        (self as &dyn Any).type_id()
    }

    pub(crate) fn downcast<R: Resource>(&self) -> &R {
        (self as &dyn Any).downcast_ref().expect("the caller has compared the ids")
    }
}

#[derive(Default)]
pub(crate) struct Resources {
    slots: HashMap<TypeId, Slot>,
}

impl Resources {
    /// Whoever follows the pointer must have the right to this resource.
    #[inline]
    pub(crate) fn get<R: Resource>(&self) -> Option<NonNull<R>> {
        self.slots.get(&TypeId::of::<R>()).map(|slot| slot.value.pointer().cast())
    }

    /// Like `get`, for a writer.
    #[inline]
    pub(crate) fn get_stamped<R: Resource>(&self, now: Version) -> Option<NonNull<R>> {
        let slot = self.slots.get(&TypeId::of::<R>())?;
        slot.written.store(now.0, Relaxed);
        Some(slot.value.pointer().cast())
    }

    /// The version at which it was last inserted or lent for writing.
    pub(crate) fn written<R: Resource>(&self) -> Option<Version> {
        self.slots.get(&TypeId::of::<R>()).map(|slot| Version(slot.written.load(Relaxed)))
    }

    /// For a restore or a load, after which nothing is known about when each was written.
    pub(crate) fn stamp_all(&mut self, now: Version) {
        self.slots.values_mut().for_each(|slot| *slot.written.get_mut() = now.0);
    }

    /// Replaces the ids in the resources that were written at `since` or later. One that changes is stamped `now`.
    pub(super) fn map_written(&mut self, since: Version, now: Version, map: &dyn Fn(Entity) -> Entity) {
        let mut written: Vec<_> =
            self.slots.values_mut().filter(|slot| slot.written.load(Relaxed) >= since.0).collect();
        // The search for missed ids has one budget for each type of field, so the order decides what it finds.
        sort_by_key(&mut written, |slot| slot.name);
        for slot in written {
            let map = &mut |id| {
                let new = map(id);
                if new != id {
                    slot.written.store(now.0, Relaxed);
                }
                new
            };
            slot.value.get_mut().map_placeholders(map);
        }
    }

    pub(crate) fn has_queues(&self) -> bool {
        self.slots.values().any(|slot| slot.is_queue)
    }

    /// Calls each `DROP_OLD`, by the resources' names, for that may run a user's `Drop`.
    pub(crate) fn drop_old(&mut self, given: &dyn Any) {
        let mut queues: Vec<_> = self.slots.values_mut().filter(|slot| slot.is_queue).collect();
        sort_by_key(&mut queues, |slot| slot.name);
        queues.into_iter().for_each(|slot| slot.value.get_mut().drop_old(given));
    }

    pub(crate) fn contains(&self, resource: TypeId) -> bool {
        self.slots.contains_key(&resource)
    }

    pub(crate) fn insert<R: Resource>(&mut self, resource: R, now: Version) {
        self.slots.insert(TypeId::of::<R>(), Slot::new(BoxedResource::new(resource), now));
    }

    /// Sorted by name. Whoever follows a pointer must have the right to its resource.
    pub(super) fn all(&self) -> impl Iterator<Item = NonNull<dyn AnyResource>> {
        let mut all: Vec<_> = self.slots.values().collect();
        sort_by_key(&mut all, |slot| slot.name);
        all.into_iter().map(|slot| slot.value.pointer())
    }

    /// Takes in `new`, keeps of the others those that `stays` picks, and gives back the rest.
    pub(crate) fn replace(&mut self, new: Vec<BoxedResource>, stays: impl Fn(TypeId) -> bool) -> Self {
        let mut old = Self { slots: self.slots.extract_if(|id, _| !stays(*id)).collect() };
        for resource in new {
            let id = resource.view().id();
            old.slots.extend(self.slots.insert(id, Slot::new(resource, Version::NEVER)).map(|replaced| (id, replaced)));
        }
        old
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.slots.values().map(|slot| slot.name).collect();
        sort_by_key(&mut names, |name| *name);
        names
    }

    pub(crate) fn remove<R: Resource>(&mut self) -> Option<R> {
        let value: Box<dyn Any> = self.slots.remove(&TypeId::of::<R>())?.value.into_box();
        value.downcast().ok().map(|value| *value)
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let mut slots: Vec<Slot> = self.slots.drain().map(|(_, slot)| slot).collect();
        sort_by_key(&mut slots, |slot| slot.name);
        let mut panic = FirstPanic::default();
        slots.into_iter().for_each(|slot| panic.run(|| drop(slot)));
        panic.resume();
    }
}

#[cold]
pub(crate) fn missing_resource(name: &str) -> Error {
    missing_resource_or(name, Some("ask for an `Option` of it"))
}

/// `other_cure` says how to do without the resource, where there is a way.
#[cold]
pub(crate) fn missing_resource_or(name: &str, other_cure: Option<&str>) -> Error {
    let mut message = format!("the world has no resource `{name}`; add it with `World::insert_resource` first");
    message.extend(other_cure.into_iter().flat_map(|cure| [", or ", cure]));
    Error::new(ErrorKind::MissingResource, message)
}
