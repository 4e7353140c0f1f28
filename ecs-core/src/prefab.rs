//! Copies of an entity, with its subtree and its linked group.
//!
//! Any living entity can be copied. The tag [`Prefab`] keeps a template out of queries, and is left off its copies.
//!
//! ```
//! use ecs_core::prelude::*;
//!
//! #[derive(Component, Clone)] struct Health(u32);
//! #[derive(Component, Clone)] struct Aims(Entity);
//!
//! let mut world = World::new();
//! let tank = world.spawn(Health(100));
//! let turret = world.spawn(Parent(tank));
//! world.insert(tank, Aims(turret))?;
//! world.insert_linked(tank, Prefab)?;
//!
//! let wreck = world.instantiate_with(tank, Health(5))?;
//! assert_eq!(world.query::<&Health>().single()?.0, 5);
//! assert!(world.hierarchy().children(wreck).eq([world.get::<Aims>(wreck).unwrap().0]));
//! # Ok::<(), ecs_core::Error>(())
//! ```

use std::marker::PhantomData;

use hashbrown::HashMap;

use crate::commands::{Commands, CopyPlayer, Instantiate, PendingEntity, Playback};
use crate::component::{Bundle, ComponentInfo, Prefab};
use crate::entity::{Entity, TableId, missed};
use crate::error::{Error, ErrorKind, FirstPanic, Result};
use crate::hierarchy::{LinkedGroup, Links, Parent, is_living};
use crate::storage::{ClonePlan, RowSource, Selection, Storage};
use crate::world::World;
use crate::world::change::{Bulk, Despawn, Insert};

impl World {
    /// Copies an entity and its [`linked_entities`](Self::linked_entities), and returns the copy of the entity.
    ///
    /// Ids of copied entities, wherever a component holds them, become those of the same copy. Other ids stay.
    /// [`Prefab`] and cleanup components are left out. The copy of a child is the last child of the same parent, or a
    /// root if that parent is a prefab.
    ///
    /// # Errors
    /// If the entity or a member of a [`LinkedGroup`] is dead, a component is not `Clone`, or one holds the id of a copied
    /// entity in a type without [`MapEntities`](crate::MapEntities). Then nothing is spawned.
    pub fn instantiate(&mut self, prefab: Entity) -> Result<Entity> {
        self.instantiate_with(prefab, ())
    }

    /// Like [`instantiate`](Self::instantiate), and inserts `overrides` on the copy before any hook sees it.
    ///
    /// # Errors
    /// As for `instantiate`.
    pub fn instantiate_with(&mut self, prefab: Entity, overrides: impl Bundle) -> Result<Entity> {
        Instantiator::default().instantiate(self, prefab, &mut Some(overrides))
    }

    /// Makes a copy for each bundle of overrides, faster than one by one. `vec![(); n]` gives `n` plain copies.
    ///
    /// # Errors
    /// As for [`instantiate`](Self::instantiate).
    pub fn instantiate_batch(
        &mut self,
        prefab: Entity,
        overrides: impl IntoIterator<Item: Bundle>,
    ) -> Result<Vec<Entity>> {
        let mut instantiator = Instantiator::default();
        overrides.into_iter().map(|bundle| instantiator.instantiate(self, prefab, &mut Some(bundle))).collect()
    }
}

/// A command whose prefab dies between recording and playback does nothing. Any other failure is an error of the frame,
/// as is a prefab that was dead before. Either way its [`PendingEntity`] stays dead.
impl<P> Commands<'_, P> {
    /// Records [`World::instantiate`].
    pub fn instantiate(&mut self, prefab: impl Into<Entity>) -> PendingEntity {
        self.instantiate_with(prefab, ())
    }

    /// Records [`World::instantiate_with`].
    pub fn instantiate_with(&mut self, prefab: impl Into<Entity>, overrides: impl Bundle) -> PendingEntity {
        self.push_spawning(Instantiate::<_, Instantiator>(self.target(prefab), overrides, PhantomData))
    }

    /// Records [`World::instantiate_batch`].
    pub fn instantiate_batch(&mut self, prefab: impl Into<Entity>, overrides: impl IntoIterator<Item: Bundle>) {
        let prefab = self.target(prefab);
        overrides.into_iter().for_each(|overrides| _ = self.instantiate_with(prefab, overrides));
    }
}

impl CopyPlayer for Instantiator {
    fn play(&mut self, playback: &mut Playback<'_>, prefab: Entity, overrides: &mut impl RowSource) {
        let (prefab, world) = (playback.ids.resolve(prefab), &mut *playback.world);
        let made = if !is_living(world, prefab) && world.died_after_recording(prefab) {
            *playback.skipped += 1;
            None
        } else {
            self.instantiate(world, prefab, overrides).map_err(|error| world.keep_failure(error)).ok()
        };
        if made.is_none() {
            world.note_failed_spawn();
        }
        playback.ids.spawned.push(made.unwrap_or(Entity::DANGLING));
    }
}

/// Makes copies one after another, and studies the original only when it may have changed.
#[derive(Default)]
pub(crate) struct Instantiator {
    template: Option<Template>,
    /// The latest copy of each member.
    copies: Vec<Entity>,
}

impl Instantiator {
    fn instantiate(&mut self, world: &mut World, prefab: Entity, overrides: &mut impl RowSource) -> Result<Entity> {
        let template = match &mut self.template {
            Some(template) if template.members[0].original == prefab => template,
            stale => stale.insert(Template::new(world, prefab)?),
        };
        let (copies, mut panic) = (&mut self.copies, FirstPanic::default());
        copies.clear();
        let mut is_whole = false;
        panic.run(|| {
            // A watch of the playback would take the template's ids for missed ones.
            _ = missed::watch(false, || template.copy(world, copies));
            let root = world.storage().locate(copies[0]).expect("the copy is alive");
            world.apply_silently(Insert(Selection::Row(root), overrides));
            is_whole = true;
        });
        if !is_whole {
            discard(world, copies, panic);
        }
        if world.run_arrival_hooks(copies) {
            self.template = None;
        }
        Ok(copies[0])
    }
}

/// Frees a half-made copy, which may still link to its original, without telling any hook.
#[cold]
fn discard(world: &mut World, copies: &[Entity], mut panic: FirstPanic) -> ! {
    for &copy in copies {
        if let Some(at) = world.storage().locate(copy) {
            panic.run(|| world.apply_silently(Despawn(Selection::Row(at))));
        }
    }
    panic.resume();
    panic!("copying a prefab panicked");
}

/// What it takes to copy one group.
struct Template {
    /// The root comes first.
    members: Vec<Member>,
    positions: HashMap<Entity, usize>,
    plans: Vec<ClonePlan>,
}

struct Member {
    original: Entity,
    plan: usize,
    /// Whether its parent is outside the group.
    is_top: bool,
}

impl Template {
    fn new(world: &mut World, root: Entity) -> Result<Self> {
        let originals = world.living_group(root, "instantiate")?;
        originals.iter().try_for_each(|&original| check(world, root, original))?;
        let positions: HashMap<Entity, usize> = originals.iter().copied().zip(0..).collect();
        let visit =
            |storage: &mut Storage, _| originals.iter().for_each(|&id| storage.map_entities_of(id, &mut |id| id));
        missed::foresee(|| world.apply_silently(Bulk(visit)), |id| positions.contains_key(&id))?;
        let (mut plans, mut known) = (Vec::new(), HashMap::new());
        let member = |&original: &Entity| {
            let outer_parent =
                world.get::<Parent>(original).filter(|parent| !positions.contains_key(&parent.0)).copied();
            // A child of a prefab would become part of that template.
            let drops_parent = outer_parent.is_some_and(|parent| world.has::<Prefab>(parent.0));
            let table = table_of(world, original);
            let plan = *known.entry((table, drops_parent)).or_insert_with(|| {
                let keep =
                    |info: &ComponentInfo| is_copied(info) && !(drops_parent && info == ComponentInfo::of::<Parent>());
                world.apply_silently(Bulk(|storage: &mut Storage, _| plans.push(storage.clone_plan(table, keep))));
                plans.len() - 1
            });
            Member { original, plan, is_top: outer_parent.is_some() }
        };
        let members = originals.iter().map(member).collect();
        Ok(Self { members, positions, plans })
    }

    /// Runs no hook. A copy's own `Parent` hook then links it to a parent outside the group.
    fn copy(&self, world: &mut World, copies: &mut Vec<Entity>) {
        world.apply_silently(Bulk(|storage: &mut Storage, now| {
            for member in &self.members {
                copies.push(storage.copy(member.original, &self.plans[member.plan], now));
            }
            let mut translate = |entity| self.positions.get(&entity).map_or(entity, |&position| copies[position]);
            copies.iter().for_each(|&copy| storage.map_entities_of(copy, &mut translate));
            copies.iter().for_each(|&copy| storage.tidy(storage.locate(copy).expect("the copy is alive").table, now));
        }));
        for (_, &copy) in self.members.iter().zip(&*copies).filter(|(member, _)| member.is_top) {
            world.get_mut(copy).map(Links::uproot);
        }
    }
}

fn is_copied(component: &ComponentInfo) -> bool {
    !component.is_cleanup() && component != ComponentInfo::of::<Prefab>()
}

fn table_of(world: &World, member: Entity) -> TableId {
    world.storage().locate(member).expect("members are alive").table
}

fn check(world: &World, root: Entity, member: Entity) -> Result {
    if let Some(dead) = LinkedGroup::of(world, member).iter().find(|&&entry| !is_living(world, entry)) {
        let message = format!(
            "cannot instantiate entity {root}: the `LinkedGroup` of entity {member} lists entity {dead}, which is dead; take it off the list"
        );
        return Err(Error::new(ErrorKind::DeadEntity, message));
    }
    let mut components = world.storage().tables()[table_of(world, member)].components();
    components.find(|info| is_copied(info) && !(info.vtable.can_clone)()).map_or(Ok(()), |component| {
        let message = format!(
            "cannot instantiate entity {root}: `{component}`, on entity {member}, cannot be cloned; add `#[derive(Clone)]` to it, and `#[component(clone)]` too if it is generic, or insert it after the copy"
        );
        Err(Error::new(ErrorKind::NotCopyable, message))
    })
}
