//! What the systems observe, kept outside the game so that it does not rely on checksums or snapshots.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ecs_core::prelude::*;

use super::data::Input;
use super::mix;

macro_rules! facts {
    ($($name:ident)*) => {
        /// Something that a system or an observer has seen happen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Fact { $($name),* }

        pub const FACTS: &[Fact] = &[$(Fact::$name),*];
    };
}

facts! {
    WroteWhereMembersMeet RequiredPartCame SparseWritten SplitWritten CleanedUp
    TargetRead SourcesListed ManyLinksWritten LinkMended Cascaded Inherited
    ObservedAdd ObservedReplace ObservedRemove
    FilterChanged FilterAdded ChangesAdded ChangesChanged ChangesRemoved ResourceChanged IndexRead
    StateEntered StateLeft ScopeEnded TimerFinished DelayPlayed TaskWaiting TaskArrived
    SceneSpawned PrefabCopied EventRead
}

/// For each frame and fact, the sum of what was seen. A sum, so that threads may add in any order. It is written through
/// `Res`, so it makes no system wait. Clones share it.
#[derive(Resource, Clone)]
pub struct Notes(Arc<[[AtomicU64; FACTS.len()]]>);

impl Notes {
    pub fn new(frames: usize) -> Self {
        Self((0..=frames).map(|_| std::array::from_fn(|_| AtomicU64::new(0))).collect())
    }

    pub fn erase(&self, frame: usize) {
        self.0[frame].iter().for_each(|sum| sum.store(0, Relaxed));
    }

    /// The facts that were seen in a frame.
    pub fn of_frame(&self, frame: usize) -> Vec<(Fact, u64)> {
        let sums = self.0[frame].iter().map(|sum| sum.load(Relaxed));
        FACTS.iter().copied().zip(sums).filter(|&(_, sum)| sum != 0).collect()
    }

    fn add(&self, input: &Input, fact: Fact, entity: Entity, value: u64) {
        self.0[input.frame][fact as usize].fetch_add(mix(entity.to_bits(), value) | 1, Relaxed);
    }
}

#[derive(SystemParam)]
pub struct Notebook<'w> {
    notes: Res<'w, Notes>,
    input: Res<'w, Input>,
}

impl Notebook<'_> {
    pub fn note(&self, fact: Fact, entity: Entity, value: u64) {
        self.notes.add(&self.input, fact, entity, value);
    }
}

/// For hooks, and systems that take the whole world.
pub fn note(world: &World, fact: Fact, entity: Entity, value: u64) {
    world.resource::<Notes>().unwrap().add(world.resource::<Input>().unwrap(), fact, entity, value);
}
