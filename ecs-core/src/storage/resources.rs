//! The resources of a world, by type.

#![allow(unsafe_code)]

use std::any::{Any, TypeId, type_name};
use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;

use super::Version;
use crate::component::{Resource, StateHasher};
use crate::entity::{Entity, WhichIds};
use crate::error::{Error, ErrorKind, FirstPanic};
use crate::util::sort::sort_by_key;

/// A resource whose type the code does not know.
pub(crate) struct BoxedResource {
    /// An `UnsafeCell<R>`.
    value: Box<dyn Any + Send>,
    info: &'static ResourceInfo,
    /// The version at which it was last lent for writing.
    written: AtomicU64,
}

/// Each pointer is to an `R`.
struct ResourceInfo {
    id: TypeId,
    name: fn() -> &'static str,
    clone: unsafe fn(*const u8) -> Option<BoxedResource>,
    hash: unsafe fn(*const u8, &mut StateHasher),
    debug_text: unsafe fn(*const u8) -> Option<String>,
    is_blank: unsafe fn(*const u8) -> bool,
    map_placeholders: unsafe fn(*mut u8, &mut dyn FnMut(Entity) -> Entity),
    drop_old: Option<unsafe fn(*mut u8, &dyn Any)>,
    can_clone: fn() -> bool,
}

impl BoxedResource {
    pub(crate) fn new<R: Resource>(resource: R) -> Self {
        let info = &const {
            ResourceInfo {
                id: TypeId::of::<R>(),
                name: type_name::<R>,
                // SAFETY: the caller lends us an `R`.
                clone: |value| R::cloner().map(|clone| Self::new(clone(unsafe { &*value.cast::<R>() }))),
                // SAFETY: as above.
                hash: |value, hasher| unsafe { &*value.cast::<R>() }.hash_fields(hasher),
                // SAFETY: as above.
                debug_text: |value| unsafe { &*value.cast::<R>() }.debug_text(),
                // SAFETY: as above.
                is_blank: |value| unsafe { &*value.cast::<R>() }.is_blank(),
                // SAFETY: the caller lends us an `R`, and nobody else.
                map_placeholders: |value, map| unsafe {
                    (*value.cast::<R>()).map_entity_fields(&mut |id| WhichIds::Placeholders.map(id, map))
                },
                drop_old: match R::DROP_OLD {
                    Some(_) => Some(|value, given| {
                        // SAFETY: as above.
                        R::DROP_OLD.into_iter().for_each(|drop| drop(unsafe { &mut *value.cast() }, given))
                    }),
                    None => None,
                },
                can_clone: || R::cloner().is_some(),
            }
        };
        Self { value: Box::new(UnsafeCell::new(resource)), info, written: AtomicU64::new(0) }
    }

    /// `R` is its type.
    #[inline(always)]
    fn pointer<R>(&self) -> Option<NonNull<R>> {
        NonNull::new(UnsafeCell::raw_get(NonNull::from(&*self.value).cast::<UnsafeCell<R>>().as_ptr()))
    }

    /// Only one that lies in a `Resources` can be written through a shared reference, and that lends none out.
    pub(crate) fn view(&self) -> ResourceRef<'_> {
        ResourceRef(self)
    }
}

/// A resource that nobody is writing.
#[derive(Clone, Copy)]
pub(crate) struct ResourceRef<'a>(&'a BoxedResource);

impl<'a> ResourceRef<'a> {
    pub(crate) fn id(self) -> TypeId {
        self.0.info.id
    }

    pub(crate) fn name(self) -> &'static str {
        (self.0.info.name)()
    }

    pub(crate) fn can_clone(self) -> bool {
        (self.0.info.can_clone)()
    }

    pub(crate) fn is_blank(self) -> bool {
        // SAFETY: the function is for this value's type, and nobody is writing it.
        unsafe { (self.0.info.is_blank)(self.address()) }
    }

    /// `None` if the type is not `Clone`.
    pub(crate) fn try_clone(self) -> Option<BoxedResource> {
        // SAFETY: the function is for this value's type, and nobody is writing it.
        unsafe { (self.0.info.clone)(self.address()) }
    }

    pub(crate) fn hash(self, hasher: &mut StateHasher) {
        // SAFETY: as above.
        unsafe { (self.0.info.hash)(self.address(), hasher) }
    }

    /// `None` if the type is not `Debug`.
    pub(crate) fn debug_text(self) -> Option<String> {
        // SAFETY: as above.
        unsafe { (self.0.info.debug_text)(self.address()) }
    }

    pub(crate) fn downcast<R: Resource>(self) -> &'a R {
        // SAFETY: nobody is writing it.
        unsafe { &*self.0.value.downcast_ref::<UnsafeCell<R>>().expect("the caller has compared the ids").get() }
    }

    fn address(self) -> *const u8 {
        std::ptr::from_ref(&*self.0.value).cast()
    }
}

#[derive(Default)]
pub(crate) struct Resources {
    slots: HashMap<TypeId, BoxedResource>,
}

// SAFETY: resources are `Sync`, and a shared `Resources` only hands out raw pointers.
unsafe impl Sync for Resources {}

impl Resources {
    /// Whoever follows the pointer must have the right to this resource.
    #[inline]
    pub(crate) fn get<R: Resource>(&self) -> Option<NonNull<R>> {
        self.slots.get(&TypeId::of::<R>())?.pointer()
    }

    /// Like `get`, for a writer.
    #[inline]
    pub(crate) fn get_stamped<R: Resource>(&self, now: Version) -> Option<NonNull<R>> {
        self.slots.get(&TypeId::of::<R>()).inspect(|slot| slot.written.store(now.0, Relaxed))?.pointer()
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
        for slot in self.slots.values_mut().filter(|slot| slot.written.load(Relaxed) >= since.0) {
            let map = &mut |id| {
                let new = map(id);
                if new != id {
                    slot.written.store(now.0, Relaxed);
                }
                new
            };
            // SAFETY: the function is for this value's type, and the value is borrowed mutably.
            unsafe { (slot.info.map_placeholders)(std::ptr::from_mut(&mut *slot.value).cast(), map) };
        }
    }

    pub(crate) fn has_queues(&self) -> bool {
        self.slots.values().any(|slot| slot.info.drop_old.is_some())
    }

    /// Calls each `DROP_OLD`, by the resources' names, for that may run a user's `Drop`.
    pub(crate) fn drop_old(&mut self, given: &dyn Any) {
        let mut queues: Vec<_> = self.slots.values_mut().filter_map(|slot| Some((slot.info.drop_old?, slot))).collect();
        sort_by_key(&mut queues, |(_, slot)| (slot.info.name)());
        // SAFETY: the function is for this value's type, and the value is borrowed mutably.
        queues.into_iter().for_each(|(drop, slot)| unsafe { drop(std::ptr::from_mut(&mut *slot.value).cast(), given) });
    }

    pub(crate) fn contains(&self, resource: TypeId) -> bool {
        self.slots.contains_key(&resource)
    }

    pub(crate) fn insert<R: Resource>(&mut self, resource: R, now: Version) {
        self.slots.insert(
            TypeId::of::<R>(),
            BoxedResource { written: AtomicU64::new(now.0), ..BoxedResource::new(resource) },
        );
    }

    /// Sorted by name.
    ///
    /// # Safety
    /// Nobody writes any of them while the result lives.
    pub(super) unsafe fn read_all(&self) -> Vec<ResourceRef<'_>> {
        let mut all: Vec<_> = self.slots.values().map(ResourceRef).collect();
        sort_by_key(&mut all, |resource| resource.name());
        all
    }

    /// Takes in `new`, keeps of the others those that `stays` picks, and gives back the rest.
    pub(crate) fn replace(&mut self, new: Vec<BoxedResource>, stays: impl Fn(TypeId) -> bool) -> Self {
        let mut old = Self { slots: self.slots.extract_if(|id, _| !stays(*id)).collect() };
        for resource in new {
            let id = resource.info.id;
            old.slots.extend(self.slots.insert(id, resource).map(|replaced| (id, replaced)));
        }
        old
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.slots.values().map(|slot| (slot.info.name)()).collect();
        sort_by_key(&mut names, |name| *name);
        names
    }

    pub(crate) fn remove<R: Resource>(&mut self) -> Option<R> {
        let cell = self.slots.remove(&TypeId::of::<R>())?.value.downcast::<UnsafeCell<R>>();
        Some(cell.ok()?.into_inner())
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let mut slots: Vec<BoxedResource> = self.slots.drain().map(|(_, slot)| slot).collect();
        sort_by_key(&mut slots, |slot| slot.view().name());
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
