//! The order of the changes that hooks queue.
//!
//! Each finishes, with all that its own hooks queue, before the next begins. But those for one component of one entity keep
//! the order of queueing, so that what a removal has queued cannot overtake what the addition has.

use std::any::TypeId;
use std::cell::RefCell;

use hashbrown::HashMap;

use super::World;
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::util::defer::defer;
use crate::util::index::UniqueId;

const DEEPEST_IN_ORDER: u32 = 16;

/// A change that a hook has queued, with what the hook was called for.
pub(super) struct FollowUp {
    pub(super) entity: Entity,
    pub(super) component: &'static ComponentInfo,
    pub(super) change: Box<dyn FnOnce(&mut World)>,
}

/// A world, an entity and a component.
type Subject = (UniqueId, Entity, TypeId);

/// The follow-ups of the changes on this thread's stack, the outermost first.
#[derive(Default)]
struct Waiting {
    /// `None` once it has begun.
    list: Vec<Option<(Subject, FollowUp)>>,
    /// The places of the first `indexed`. It is filled only when changes nest, and may name places that were used again.
    places: HashMap<Subject, Vec<usize>>,
    indexed: usize,
}

thread_local! {
    /// They are not `Send`, so a world cannot hold them.
    static WAITING: RefCell<Waiting> = RefCell::default();
}

impl Waiting {
    /// The places of those that must come before follow-ups for these subjects, in order.
    fn earlier(&mut self, subjects: impl Iterator<Item = Subject>) -> Vec<usize> {
        for (place, waiting) in self.list.iter().enumerate().skip(self.indexed) {
            waiting.iter().for_each(|(subject, _)| self.places.entry(*subject).or_default().push(place));
        }
        self.indexed = self.list.len();
        let mut earlier = Vec::new();
        for subject in subjects {
            if let Some(places) = self.places.get_mut(&subject) {
                places.retain(|&place| matches!(self.list.get(place), Some(Some((known, _))) if *known == subject));
                earlier.extend_from_slice(places);
            }
        }
        earlier.sort_unstable();
        earlier
    }

    fn truncate(&mut self, len: usize) {
        self.list.truncate(len);
        self.indexed = self.indexed.min(len);
        if len == 0 {
            self.places = HashMap::new();
            self.list.shrink_to(64);
        }
    }
}

/// Gives `make` the follow-ups of one change of that world, after those of outer changes that must come first. Those then
/// nest, so at a great `depth` they are left to wait, or a long list of them would look like a loop.
pub(super) fn in_order(world: UniqueId, depth: u32, follow_ups: Vec<FollowUp>, mut make: impl FnMut(FollowUp)) {
    let subject = |one: &FollowUp| (world, one.entity, one.component.id);
    let (earlier, own) = WAITING.with_borrow_mut(|waiting| {
        let subjects = follow_ups.iter().map(subject).take_while(|_| depth < DEEPEST_IN_ORDER);
        let (first, earlier) = (waiting.list.len(), waiting.earlier(subjects));
        waiting.list.extend(follow_ups.into_iter().map(|one| Some((subject(&one), one))));
        (earlier, first..waiting.list.len())
    });
    let first = own.start;
    let _end = defer(|| WAITING.with_borrow_mut(|waiting| waiting.truncate(first)));
    for place in earlier.into_iter().chain(own) {
        if let Some((_, follow_up)) = WAITING.with_borrow_mut(|waiting| waiting.list[place].take()) {
            make(follow_up);
        }
    }
}
