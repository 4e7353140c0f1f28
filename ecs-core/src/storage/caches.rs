//! What higher floors derive from a storage, and keep with it.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use crate::util::lock::lock;

/// One value of each type. Any may be dropped, for it can be derived again.
#[derive(Default)]
pub(crate) struct Caches(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Caches {
    pub(crate) fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let cache = lock(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        cache.downcast().expect("it was found by its type")
    }
}
