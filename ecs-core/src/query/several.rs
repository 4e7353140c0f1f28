//! Writing to several entities at once.
#![allow(unsafe_code)]

use super::{Query, QueryData, QueryFilter};
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Writes several different entities at once.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Gold(u32);
    ///
    /// let mut world = World::new();
    /// let (thief, merchant) = (world.spawn(Gold(0)), world.spawn(Gold(9)));
    ///
    /// let mut purses = world.query_mut::<&mut Gold>();
    /// let [poor, rich] = purses.get_disjoint_mut([thief, merchant])?;
    /// poor.0 += std::mem::take(&mut rich.0);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an entity comes twice, is dead, or does not match. Then nothing counts as changed.
    pub fn get_disjoint_mut<const N: usize>(&mut self, entities: [Entity; N]) -> Result<[D::Item<'_>; N]> {
        for (index, &entity) in entities.iter().enumerate() {
            if !self.contains(entity) {
                return Err(self.mismatch(entity));
            } else if entities[..index].contains(&entity) {
                let message = format!("`get_disjoint_mut` was given entity {entity} twice; compare the ids first");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        // Stamping one entity can make a change filter pass others, but never fail one.
        // SAFETY: the entities differ, and the items borrow the whole query.
        Ok(entities.map(|entity| unsafe { self.get_unchecked(entity) }.expect("the entity matched")))
    }

    #[cold]
    fn mismatch(&self, entity: Entity) -> Error {
        if self.scope.storage.locate(entity).is_none() {
            return entity.dead("get");
        }
        let name = self.state.description().name;
        let message = format!("entity {entity} does not match `{name}`; test with `Query::contains` first");
        Error::new(ErrorKind::MissingComponent, message)
    }
}
