//! Copies of an entity, with its subtree and its linked group.

use std::marker::PhantomData;

use hashbrown::HashMap;

use crate::commands::{Commands, CopyPlayer, Instantiate, PendingEntity, Playback};
use crate::component::{Bundle, ComponentInfo, ComponentList, ComponentSet, Policy, Prefab, Traits};
use crate::entity::{Entity, Location, missed};
use crate::error::{Error, ErrorKind, FirstPanic, Result};
use crate::hierarchy::LinkedGroup;
use crate::relationship::is_living;
use crate::storage::{ClonePlan, RowSource, Selection, Storage};
use crate::world::change::{Despawn, Insert};
use crate::world::{LinkKind, Linked, World};

impl World {
    /// Copies an entity and its [`linked_entities`](Self::linked_entities), and returns the copy of the entity.
    ///
    /// Ids of copied entities, wherever a component holds them, become those of the same copy. Other ids stay.
    /// [`Prefab`] and cleanup components are left out. The copy of a child is the last child of the same parent, or a
    /// root if that parent is a prefab. Other links to entities that are not copied keep their targets.
    ///
    /// # Errors
    /// If the entity or a member of a [`LinkedGroup`] is dead, a component is not `Clone`, or one holds the id of a copied
    /// entity in a type without [`MapEntities`](crate::MapEntities). Then nothing is spawned.
    #[track_caller]
    pub fn instantiate(&mut self, prefab: Entity) -> Result<Entity> {
        self.instantiate_with(prefab, ())
    }

    /// Like [`instantiate`](Self::instantiate), and inserts `overrides` on the copy before any hook sees it.
    ///
    /// # Errors
    /// As for `instantiate`.
    #[track_caller]
    pub fn instantiate_with(&mut self, prefab: Entity, overrides: impl Bundle) -> Result<Entity> {
        let logged = self.direct_write_count();
        let copy = Instantiator::default().instantiate(self, prefab, &mut Some(overrides));
        self.locate_direct_write(logged);
        copy
    }

    /// Makes a copy for each bundle of overrides, faster than one by one. `vec![(); n]` gives `n` plain copies.
    ///
    /// # Errors
    /// As for [`instantiate`](Self::instantiate).
    #[track_caller]
    pub fn instantiate_batch(
        &mut self,
        prefab: Entity,
        overrides: impl IntoIterator<Item: Bundle>,
    ) -> Result<Vec<Entity>> {
        let (mut instantiator, logged) = (Instantiator::default(), self.direct_write_count());
        let copies =
            overrides.into_iter().map(|bundle| instantiator.instantiate(self, prefab, &mut Some(bundle))).collect();
        self.locate_direct_write(logged);
        copies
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
        self.push_spawning(self.target(prefab), overrides, Instantiate::<_, Instantiator>(PhantomData))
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
            playback.report.skipped += 1;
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
            stale => stale.insert(Template::new(world, prefab, &overrides.set().list())?),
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
        // An override may have made the copy a part of its own original.
        let links_inside =
            |holder| world.links_of(copies[0], holder).iter().any(|target| template.positions.contains_key(target));
        let has_grown = overrides.set().has(Traits::LINKS) && overrides.set().any(links_inside);
        if world.run_arrival_hooks(copies) || has_grown {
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
    indexes: Vec<InnerSources>,
}

struct Member {
    original: Entity,
    plan: usize,
    /// The sparse components to copy.
    sparse: Vec<&'static ComponentInfo>,
    /// Whether a component is left out that another requires.
    lacks_required: bool,
}

/// The members that link to another by one kind, in the order of linking. All are given by position.
struct InnerSources {
    kind: &'static LinkKind,
    target: usize,
    sources: Vec<usize>,
}

impl Template {
    /// `overridden` are the components that each copy of the root gets anew.
    fn new(world: &mut World, root: Entity, overridden: &[&'static ComponentInfo]) -> Result<Self> {
        let originals = world.living_group(root, "instantiate")?;
        originals.iter().try_for_each(|&original| check(world, root, original))?;
        let positions: HashMap<Entity, usize> = originals.iter().copied().zip(0..).collect();
        let visit =
            |storage: &mut Storage, _| originals.iter().for_each(|&id| storage.map_entities_of(id, &mut |id| id));
        missed::check_before(|| world.change_storage(visit), |id| positions.contains_key(&id))?;
        let indexes = inner_sources(world, &originals, &positions, overridden);
        let (mut plans, mut known) = (Vec::new(), HashMap::new());
        let member = |&original: &Entity| {
            // A part of a prefab would become part of that template.
            let joins_prefab = |info: &ComponentInfo| {
                let is_outer_prefab = |target: &Entity| !positions.contains_key(target) && world.has::<Prefab>(*target);
                info.link_kind().is_some_and(|kind| kind.policy == Policy::Part)
                    && world.links_of(original, info).iter().any(is_outer_prefab)
            };
            let at = locate(world, original);
            let (kept, left_out): (ComponentList, ComponentList) =
                world.storage().components_at(at).partition(|info| is_copied(info) && !joins_prefab(info));
            let lacks_required =
                kept.iter().flat_map(|info| info.required()).any(|required| left_out.contains(&required));
            let left_out: ComponentList = left_out.into_iter().filter(|info| !info.is_sparse()).collect();
            let plan = *known.entry((at.table, left_out)).or_insert_with(|| {
                let keep = |info: &ComponentInfo| kept.contains(&info);
                world.change_storage(|storage, _| plans.push(storage.clone_plan(at.table, keep)));
                plans.len() - 1
            });
            Member {
                original,
                plan,
                sparse: kept.into_iter().filter(|info| info.is_sparse()).collect(),
                lacks_required,
            }
        };
        let members = originals.iter().map(member).collect();
        Ok(Self { members, positions, plans, indexes })
    }

    /// Runs no hook. The links to entities outside the group are indexed when the copy is announced.
    fn copy(&self, world: &mut World, copies: &mut Vec<Entity>) {
        world.change_storage(|storage, now| {
            for member in &self.members {
                let copy = storage.copy(member.original, &self.plans[member.plan], now);
                copies.push(copy);
                member.sparse.iter().for_each(|component| storage.copy_sparse(member.original, copy, component, now));
            }
            let mut translate = |entity| self.positions.get(&entity).map_or(entity, |&position| copies[position]);
            copies.iter().for_each(|&copy| storage.map_entities_of(copy, &mut translate));
            for InnerSources { kind, target, sources } in &self.indexes {
                let sources: Linked = sources.iter().map(|&source| copies[source]).collect();
                (kind.add_index)(storage, copies[*target], &sources, now);
            }
            copies
                .iter()
                .for_each(|&copy| storage.finish_arrivals(storage.locate(copy).expect("the copy is alive").table, now));
            let incomplete = self.members.iter().zip(&*copies).filter(|(member, _)| member.lacks_required);
            incomplete.for_each(|(_, &copy)| storage.add_required(copy, now));
        });
    }
}

/// A target may have any number of sources outside the group, so its own list is read only to put several in order.
fn inner_sources(
    world: &World,
    originals: &[Entity],
    positions: &HashMap<Entity, usize>,
    overridden: &[&'static ComponentInfo],
) -> Vec<InnerSources> {
    let (mut indexes, mut places) = (Vec::<InnerSources>::new(), HashMap::new());
    for (source, &original) in originals.iter().enumerate() {
        let holders =
            world.storage().components_at(locate(world, original)).filter(|info| info.traits.has(Traits::LINKS));
        for holder in holders.filter(|holder| source > 0 || !overridden.contains(holder)) {
            for &target in world.links_of(original, holder).iter().filter_map(|target| positions.get(target)) {
                let place = *places.entry((holder, target)).or_insert_with(|| {
                    indexes.extend(holder.link_kind().map(|kind| InnerSources { kind, target, sources: Vec::new() }));
                    indexes.len() - 1
                });
                indexes[place].sources.push(source);
            }
        }
    }
    for InnerSources { kind, target, sources } in indexes.iter_mut().filter(|index| index.sources.len() > 1) {
        let (has_root, listed) = (sources[0] == 0, world.links_of(originals[*target], (kind.index)()));
        *sources = listed
            .iter()
            .filter_map(|source| positions.get(source).copied())
            .filter(|&source| source > 0 || has_root)
            .collect();
    }
    indexes
}

fn is_copied(component: &ComponentInfo) -> bool {
    !component.traits.has(Traits::NOT_COPIED) && component != ComponentInfo::of::<Prefab>()
}

fn locate(world: &World, member: Entity) -> Location {
    world.storage().locate(member).expect("members are alive")
}

fn check(world: &World, root: Entity, member: Entity) -> Result {
    let labels = || [root, member].map(|entity| world.storage().label(entity));
    if let Some(dead) = LinkedGroup::of(world, member).iter().find(|&&entry| !is_living(world, entry)) {
        let [root, member] = labels();
        let message = format!(
            "cannot instantiate entity {root}: the `LinkedGroup` of entity {member} lists entity {dead}, which is dead; take it off the list"
        );
        return Err(Error::new(ErrorKind::DeadEntity, message));
    }
    let mut components = world.storage().components_at(locate(world, member));
    components.find(|info| is_copied(info) && !(info.vtable.can_clone)()).map_or(Ok(()), |component| {
        let [root, member] = labels();
        let message = format!(
            "cannot instantiate entity {root}: `{component}`, on entity {member}, cannot be cloned; add `#[derive(Clone)]` to it, and `#[component(clone)]` too if it is generic, or insert it after the copy"
        );
        Err(Error::new(ErrorKind::NotCopyable, message))
    })
}
