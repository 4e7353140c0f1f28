//! Direct access to one entity.

use std::any::type_name;

use super::change::{Despawn, Insert, Notify, Remove, Spawn, Take};
use super::{World, Written};
use crate::access::{Data, Mode};
use crate::component::{Bundle, Component, ComponentInfo, ComponentSet, PartsOf, Traits};
use crate::entity::{Entity, Location, TableId};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Cell, RowSource, Selection};

impl World {
    /// Makes an entity with the bundle's components.
    ///
    /// # Panics
    /// If the bundle repeats a type.
    #[inline]
    #[track_caller]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> Entity {
        self.apply_keeping_failure(Spawn(&mut Some(bundle)))
    }

    /// Destroys an entity. If it has cleanup components, those stay, and it lives until they are removed.
    ///
    /// # Errors
    /// If the entity is dead, or a hook failed. For one that only its cleanup components keep, it does nothing.
    #[inline]
    #[track_caller]
    pub fn despawn(&mut self, entity: Entity) -> Result {
        self.despawn_at(self.storage().locate(entity).ok_or_else(|| entity.dead("despawn"))?)
    }

    /// For generic code. A second call of `despawn` in a game's crate would keep it from being inlined there.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn despawn_out_of_line(&mut self, entity: Entity) -> Result {
        self.despawn(entity)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn despawn_at(&mut self, at: Location) -> Result {
        if self.holds_despawned(at.table) { Ok(()) } else { self.apply(Despawn(Selection::Row(at)), Notify::Now).1 }
    }

    /// Adds the bundle's components to an entity. One that it has already is replaced, and switched on.
    ///
    /// # Errors
    /// If the entity is dead, a link among the components is refused, or a hook failed. One that only its cleanup
    /// components keep takes new values of those alone.
    ///
    /// # Panics
    /// If the bundle repeats a type.
    #[inline]
    #[track_caller]
    pub fn insert<B: Bundle>(&mut self, entity: Entity, bundle: B) -> Result {
        let at = self.storage().locate(entity).filter(|at| self.takes::<B>(*at));
        self.insert_at(entity, at.ok_or_else(|| dead(entity, "insert", type_name::<B>(), "on"))?, &mut Some(bundle))
    }

    /// Whether the entities of a table are only what is left of despawned ones.
    #[inline(always)]
    pub(crate) fn holds_despawned(&self, table: TableId) -> bool {
        self.storage().tables()[table].has(Traits::DESPAWNED)
    }

    /// Whether `B` may be inserted on an entity. A new component would keep a despawned one for ever.
    #[inline(always)]
    pub(crate) fn takes<B: Bundle>(&self, at: Location) -> bool {
        !self.holds_despawned(at.table) || self.has_all(at, &PartsOf::<B>::SET)
    }

    #[cold]
    pub(crate) fn has_all(&self, at: Location, set: &impl ComponentSet) -> bool {
        !set.any(|component| !self.storage().has(at, component))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn insert_at(&mut self, entity: Entity, at: Location, values: &mut impl RowSource) -> Result {
        if values.set().has(Traits::LINKS) {
            self.admit(entity, values)?;
        }
        self.apply(Insert(Selection::Row(at), values), Notify::Now).1
    }

    /// Takes the bundle's components off an entity, and returns them.
    ///
    /// # Errors
    /// If the entity is dead, lacks one of them, or would keep a component that requires one. Then nothing changes.
    #[inline]
    #[track_caller]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) -> Result<B> {
        let at = self.storage().locate(entity).ok_or_else(|| dead(entity, "remove", type_name::<B>(), "from"))?;
        if const { B::PART_TRAITS.has(Traits::VIEW) } {
            PartsOf::<B>::SET.list().iter().try_for_each(|part| self.check_direct_read(part))?;
        }
        if self.guards_outside_data() {
            for part in &PartsOf::<B>::SET.list() {
                self.note_read(Data::Component(part));
            }
        }
        self.check_removal(at, &PartsOf::<B>::SET)?;
        let mut taken = None;
        self.apply_keeping_failure(Take { entity, at, taken: &mut taken });
        taken.ok_or_else(|| self.missing(entity, "remove", self.first_missing(at, &PartsOf::<B>::SET.list())))
    }

    /// Drops those of the components that the entity has.
    #[inline]
    pub(crate) fn remove_at(&mut self, at: Location, set: impl ComponentSet) -> Result {
        self.check_removal(at, &set)?;
        self.apply(Remove(Selection::Row(at), set), Notify::Now).1
    }

    /// Whether the entity is alive and has a `T`, on or off. It waits for nothing.
    #[inline]
    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.assert_direct_read::<T>();
        self.storage().locate(entity).is_some_and(|at| self.storage().has(at, ComponentInfo::of::<T>()))
    }

    /// Whether a component is on, or `None` if the entity is dead or lacks it. One without a bit is always on.
    #[track_caller]
    pub fn is_enabled<T: Component>(&self, entity: Entity) -> Option<bool> {
        self.assert_direct_read::<T>();
        self.wait_for_cell(entity, ComponentInfo::of::<T>(), Mode::Read).map(Cell::is_on)
    }

    /// Switches a component on or off. Its value stays, and the entity does not move.
    ///
    /// # Errors
    /// If the entity is dead or lacks the component, or if that is not enableable.
    #[track_caller]
    pub fn set_enabled<T: Component>(&mut self, entity: Entity, on: bool) -> Result {
        self.switch(entity, ComponentInfo::of::<T>(), on)
    }

    #[inline]
    #[track_caller]
    pub(crate) fn switch(&mut self, entity: Entity, component: &'static ComponentInfo, on: bool) -> Result {
        if !component.is_enableable() {
            let message = format!(
                "cannot switch `{component}` on entity {entity}; insert and remove it, or add `#[component(enableable)]` if the type is yours"
            );
            return Err(Error::new(ErrorKind::NotEnableable, message));
        }
        self.note_direct_write(Written::Other("switched a component on or off"));
        match self.wait_for_cell(entity, component, Mode::Write) {
            Some(cell) => cell.toggle(on, self.version),
            None => return Err(self.lacks(entity, "switch", component)),
        }
        Ok(())
    }

    /// Whether the entity is alive, or is kept by its cleanup components.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.storage().locate(entity).is_some()
    }

    /// How many entities are alive, hidden ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.storage().len()
    }

    /// Whether no entity is alive.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn wait_for_cell(
        &self,
        entity: Entity,
        component: &'static ComponentInfo,
        mode: Mode,
    ) -> Option<Cell<'_>> {
        let at = self.storage().locate(entity)?;
        let cell = self.storage().cell(entity, at, component)?;
        self.job_tracker.wait_for_column(Data::Component(component), mode, at.table);
        Some(cell)
    }

    #[cold]
    fn first_missing(&self, at: Location, parts: &[&'static ComponentInfo]) -> &'static str {
        parts.iter().find(|part| !self.storage().has(at, part)).map_or("", |part| part.name())
    }

    /// The entity is dead, or lacks the component.
    #[cold]
    pub(super) fn lacks(&self, entity: Entity, verb: &str, component: &ComponentInfo) -> Error {
        match self.contains(entity) {
            true => self.missing(entity, verb, component.name()),
            false => dead(entity, verb, component.name(), "on"),
        }
    }

    #[cold]
    fn missing(&self, entity: Entity, verb: &str, component: &str) -> Error {
        let entity = self.storage().label(entity);
        let message =
            format!("cannot {verb} `{component}`, which entity {entity} does not have; test with `World::has` first");
        Error::new(ErrorKind::MissingComponent, message)
    }
}

#[cold]
pub(super) fn dead(entity: Entity, verb: &str, what: &str, preposition: &str) -> Error {
    entity.dead(format_args!("{verb} `{what}` {preposition}"))
}
