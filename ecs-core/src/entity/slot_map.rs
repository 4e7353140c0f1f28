//! A small number for some of the entity slots.

use super::Entity;

/// The slots that get their memory together.
const PAGE_SLOTS: usize = 256;

/// It goes by the slot alone, so its owner forgets an entity before that slot is used again.
pub(crate) struct SlotMap<I> {
    pages: Vec<Option<Box<[I; PAGE_SLOTS]>>>,
    /// What a slot has until it is set.
    vacant: I,
}

impl<I: Copy> SlotMap<I> {
    pub(crate) const fn new(vacant: I) -> Self {
        Self { pages: Vec::new(), vacant }
    }

    #[inline(always)]
    pub(crate) fn get(&self, entity: Entity) -> I {
        let slot = entity.index() as usize;
        match self.pages.get(slot / PAGE_SLOTS) {
            Some(Some(page)) => page[slot % PAGE_SLOTS],
            _ => self.vacant,
        }
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, entity: Entity) -> &mut I {
        let slot = entity.index() as usize;
        if !matches!(self.pages.get(slot / PAGE_SLOTS), Some(Some(_))) {
            self.add_page(slot / PAGE_SLOTS);
        }
        self.known_mut(entity)
    }

    /// Like `get_mut`, for a slot that has been set.
    #[inline(always)]
    pub(crate) fn known_mut(&mut self, entity: Entity) -> &mut I {
        let slot = entity.index() as usize;
        &mut self.pages[slot / PAGE_SLOTS].as_mut().expect("the page exists")[slot % PAGE_SLOTS]
    }

    #[cold]
    fn add_page(&mut self, page: usize) {
        self.pages.resize_with(self.pages.len().max(page + 1), || None);
        self.pages[page] = Some(Box::new([self.vacant; PAGE_SLOTS]));
    }
}
