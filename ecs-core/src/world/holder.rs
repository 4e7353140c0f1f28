//! What a world knows of the system that holds it, and how that system finds it again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::World;
use super::borrow::Shared;
use crate::storage::Version;

/// Follows a world wherever it is moved, and does not keep it alive.
#[derive(Clone, Default)]
pub(crate) struct WeakWorld(Weak<Shared>);

impl WeakWorld {
    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// For a world that no system holds any longer.
    pub(crate) fn reset_since(&self) {
        self.0.upgrade().inspect(|shared| shared.since.store(Version::NEVER.0, Relaxed));
    }
}

impl World {
    pub(crate) fn downgrade(&self) -> WeakWorld {
        WeakWorld(Arc::downgrade(&self.shared))
    }

    /// What the world's own queries look for changes since: the last run of the system that holds the world.
    #[inline(always)]
    pub(crate) fn since(&self) -> Version {
        Version(self.shared.since.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set_since(&mut self, since: Version) {
        self.shared.since.store(since.0, Relaxed);
    }
}
