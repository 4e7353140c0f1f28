//! The resources of a world, by type.

use std::any::{Any, TypeId, type_name};
use std::cell::UnsafeCell;
use std::ptr::NonNull;

use hashbrown::HashMap;

use crate::component::Resource;
use crate::error::{Error, ErrorKind, FirstPanic};

struct Slot {
    /// An `UnsafeCell<R>`.
    value: Box<dyn Any + Send>,
    name: &'static str,
}

#[derive(Default)]
pub(crate) struct Resources {
    slots: HashMap<TypeId, Slot>,
}

// SAFETY: resources are `Sync`, and a shared `Resources` only hands out raw pointers.
unsafe impl Sync for Resources {}

impl Resources {
    /// Whoever follows the pointer must have the right to this resource.
    #[inline]
    pub(crate) fn get<R: Resource>(&self) -> Option<NonNull<R>> {
        let cell = NonNull::from(&*self.slots.get(&TypeId::of::<R>())?.value).cast::<UnsafeCell<R>>();
        NonNull::new(UnsafeCell::raw_get(cell.as_ptr()))
    }

    pub(crate) fn contains(&self, resource: TypeId) -> bool {
        self.slots.contains_key(&resource)
    }

    pub(crate) fn insert<R: Resource>(&mut self, resource: R) {
        self.slots
            .insert(TypeId::of::<R>(), Slot { value: Box::new(UnsafeCell::new(resource)), name: type_name::<R>() });
    }

    pub(crate) fn remove<R: Resource>(&mut self) -> Option<R> {
        let cell = self.slots.remove(&TypeId::of::<R>())?.value.downcast::<UnsafeCell<R>>();
        Some(cell.ok()?.into_inner())
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let mut slots: Vec<Slot> = self.slots.drain().map(|(_, slot)| slot).collect();
        slots.sort_by_key(|slot| slot.name);
        let mut panic = FirstPanic::default();
        slots.into_iter().for_each(|slot| panic.run(|| drop(slot)));
        panic.resume();
    }
}

#[cold]
pub(crate) fn missing_resource(name: &str) -> Error {
    let cure = "add it with `World::insert_resource` first, or ask for an `Option` of it";
    Error::new(ErrorKind::MissingResource, format!("the world has no resource `{name}`; {cure}"))
}
