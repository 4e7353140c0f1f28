//! The real ids that playback gave to some placeholders.

use std::sync::OnceLock;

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

    /// Real ids, and placeholders from elsewhere, stay as they are.
    #[inline]
    pub(crate) fn translate(&self, id: Entity) -> Entity {
        if id.is_placeholder() && id != Entity::DANGLING { self.find(id).unwrap_or(id) } else { id }
    }

    fn find(&self, placeholder: Entity) -> Option<Entity> {
        let position = placeholder.index() as usize;
        if self.placeholders.get(position) == Some(&placeholder) {
            return self.entities.get(position).copied();
        }
        let pairs = || self.placeholders.iter().copied().zip(self.entities.iter().copied()).collect();
        self.by_placeholder.get_or_init(pairs).get(&placeholder).copied()
    }
}
