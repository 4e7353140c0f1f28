//! Changes to the hierarchy, made directly or by command.

use super::Parent;
use crate::commands::{ApplyToPair, Commands};
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::relationship::{Sources, has_just_died, is_living};
use crate::world::World;

impl World {
    /// Makes `child` the last child of `parent`. If it is its child already, it keeps its place.
    ///
    /// # Errors
    /// If either is dead, or `parent` is `child` or one of its descendants. Then nothing changes. A parent that died
    /// during the running frame is no error: it takes the child along.
    #[track_caller]
    pub fn set_parent(&mut self, child: Entity, parent: Entity) -> Result {
        if self.get(child) == Some(&Parent(parent)) {
            return Ok(());
        }
        if !is_living(self, child) {
            return Err(child.dead(format_args!("give the parent {} to", self.storage().label(parent))));
        }
        if has_just_died(self, parent) {
            return self.despawn(child);
        }
        self.insert(child, Parent(parent))
    }

    /// Makes the entity a root, if it is not one.
    ///
    /// # Errors
    /// If it is dead.
    #[track_caller]
    pub fn remove_parent(&mut self, child: Entity) -> Result {
        self.remove_batch::<Parent>([child])
    }

    /// Puts `child` just before `sibling`, under that one's parent.
    ///
    /// # Errors
    /// If `sibling` has no parent, and as for [`set_parent`](Self::set_parent).
    pub fn place_before(&mut self, child: Entity, sibling: Entity) -> Result {
        self.place(child, sibling, |_| Some(sibling))
    }

    /// Puts `child` just after `sibling`, under that one's parent.
    ///
    /// # Errors
    /// If `sibling` has no parent, and as for [`set_parent`](Self::set_parent).
    pub fn place_after(&mut self, child: Entity, sibling: Entity) -> Result {
        self.place(child, sibling, |children| children.after(sibling))
    }

    /// `next` picks, among the parent's children, the entity that is to follow the child.
    fn place(
        &mut self,
        child: Entity,
        sibling: Entity,
        next: impl FnOnce(&Sources<Parent>) -> Option<Entity>,
    ) -> Result {
        if has_just_died(self, sibling) {
            return Ok(());
        }
        if !is_living(self, sibling) {
            return Err(sibling.dead(format_args!("place entity {} beside", self.storage().label(child))));
        }
        let parent = self.get::<Parent>(sibling).map(|parent| parent.0).ok_or_else(|| {
            let [child, sibling] = [child, sibling].map(|entity| self.storage().label(entity));
            let message = format!(
                "cannot place entity {child} beside entity {sibling}, which has no `Parent`; roots have no order, so give them a common parent"
            );
            Error::new(ErrorKind::MissingComponent, message)
        })?;
        if child != sibling {
            self.set_parent(child, parent)?;
            // A parent that is just being despawned has taken the child along.
            if let Some(next) = self.get(parent).map(next) {
                Sources::<Parent>::reorder(self, parent, child, next);
            }
        }
        Ok(())
    }

    /// Sorts the children of `parent`. Those with equal keys keep their order.
    ///
    /// # Errors
    /// If `parent` is dead.
    pub fn sort_children_by_key<K: Ord>(&mut self, parent: Entity, mut key: impl FnMut(&Self, Entity) -> K) -> Result {
        if !self.contains(parent) {
            return Err(parent.dead("sort the children of"));
        }
        let mut children: Vec<_> = self.hierarchy().children(parent).collect();
        children.sort_by_cached_key(|&child| key(self, child));
        children.into_iter().for_each(|child| Sources::<Parent>::reorder(self, parent, child, None));
        Ok(())
    }

    /// Despawns an entity and makes its children roots, where [`despawn`](Self::despawn) would take them along.
    ///
    /// # Errors
    /// If the entity is dead, or a hook failed.
    #[track_caller]
    pub fn despawn_keeping_children(&mut self, entity: Entity) -> Result {
        let children: Vec<_> = self.hierarchy().children(entity).collect();
        self.remove_batch::<Parent>(children)?;
        self.despawn(entity)
    }
}

/// A command whose `child` is dead by playback does nothing, and so does one whose `sibling` has died since. One that
/// the world refuses makes the frame return an error.
impl<P> Commands<'_, P> {
    /// Records [`World::set_parent`].
    pub fn set_parent(&mut self, child: impl Into<Entity>, parent: impl Into<Entity>) {
        self.push(self.target(child), (), ApplyToPair(self.target(parent), World::set_parent));
    }

    /// Records [`World::remove_parent`].
    pub fn remove_parent(&mut self, child: impl Into<Entity>) {
        self.remove::<Parent>(child);
    }

    /// Records [`World::place_before`].
    pub fn place_before(&mut self, child: impl Into<Entity>, sibling: impl Into<Entity>) {
        self.push(self.target(child), (), ApplyToPair(self.target(sibling), World::place_before));
    }

    /// Records [`World::place_after`].
    pub fn place_after(&mut self, child: impl Into<Entity>, sibling: impl Into<Entity>) {
        self.push(self.target(child), (), ApplyToPair(self.target(sibling), World::place_after));
    }

    /// Records [`World::despawn_keeping_children`].
    pub fn despawn_keeping_children(&mut self, entity: impl Into<Entity>) {
        self.push(
            self.target(entity),
            (),
            ApplyToPair(Entity::DANGLING, |world, entity, _| world.despawn_keeping_children(entity)),
        );
    }
}
