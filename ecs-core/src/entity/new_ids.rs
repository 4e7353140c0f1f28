//! The real ids that playback gave to some placeholders.

use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use super::Entity;

/// The ids that a translation is about. The others then cost no call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhichIds {
    All,
    Placeholders,
}

impl WhichIds {
    #[inline(always)]
    pub(crate) fn map(self, id: Entity, map: &mut dyn FnMut(Entity) -> Entity) -> Entity {
        if self == Self::All || id.is_placeholder() { map(id) } else { id }
    }
}

/// The placeholders of one command buffer that has been played, with their entities.
pub(crate) struct NewIds {
    placeholders: Vec<Entity>,
    /// One for each placeholder, unless a command panicked.
    entities: Vec<Entity>,
    /// Made only for a placeholder whose index is not its position.
    by_placeholder: OnceLock<HashMap<Entity, Entity>>,
}

impl NewIds {
    pub(crate) fn new(placeholders: Vec<Entity>, entities: Vec<Entity>) -> Self {
        Self { placeholders, entities, by_placeholder: OnceLock::new() }
    }

    /// Real ids, and placeholders that none of the list has, stay as they are.
    #[inline]
    pub(crate) fn translate(list: &[Arc<Self>], id: Entity) -> Entity {
        let is_pending = id.is_placeholder() && id != Entity::DANGLING;
        if is_pending { list.iter().find_map(|ids| ids.find(id)).unwrap_or(id) } else { id }
    }

    /// Keeps a list short by joining neighbours of like size, for the buffers of a long pause would each learn of all others.
    /// Several that come at once have been joined already.
    pub(crate) fn extend(list: &mut Vec<Arc<Self>>, new: &[Arc<Self>]) {
        const LONGEST_UNJOINED: usize = 16;
        list.extend_from_slice(new);
        while new.len() == 1
            && let [.., earlier, later] = &list[LONGEST_UNJOINED.min(list.len())..]
            && earlier.entities.len() <= 2 * later.entities.len()
        {
            let (placeholders, entities) = earlier.pairs().chain(later.pairs()).unzip();
            list.splice(list.len() - 2.., [Arc::new(Self::new(placeholders, entities))]);
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (Entity, Entity)> {
        self.placeholders.iter().copied().zip(self.entities.iter().copied())
    }

    fn find(&self, placeholder: Entity) -> Option<Entity> {
        let position = placeholder.index() as usize;
        if self.placeholders.get(position) == Some(&placeholder) {
            return self.entities.get(position).copied();
        }
        self.by_placeholder.get_or_init(|| self.pairs().collect()).get(&placeholder).copied()
    }
}
