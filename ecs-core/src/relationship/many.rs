//! To-many relationships.

use std::any::{Any, type_name};
use std::fmt;
use std::hash::Hash;

use super::index::{list_source, unlist_source};
use super::list::LinkList;
use super::{check_link, has_just_died, holder_hooks, is_living};
use crate::commands::{ApplyToPair, ApplyWith, Commands};
use crate::component::{ComponentInfo, Link, Policy, Sparse, StateHash, StateHasher, Traits, built_in_component};
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Wraps, wrapped_data};
use crate::storage::Storage;
use crate::util::impls::impl_deref;
use crate::world::change::{Notify, Take};
use crate::world::{Hooks, World};

/// An entity's links of the kind `K`, each to another target, in the order of linking.
///
/// It is a sparse, immutable component, which comes with the first [`link`](World::link) and goes with the last. To spawn
/// or insert one sets all the links, and to remove it drops them. [`LinksMut`] changes their data in place.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::relationship::{Link, Links};
///
/// #[derive(Link)] struct Likes { how_much: u8 }
///
/// let mut world = World::new();
/// let [ann, bob] = [(); 2].map(|()| world.spawn(()));
/// let cat = world.spawn(Links::from_iter([(ann, Likes { how_much: 9 })]));
/// world.link(cat, bob, Likes { how_much: 2 })?;
///
/// assert!(world.get::<Links<Likes>>(cat).unwrap().targets().eq([ann, bob]));
/// assert!(world.relations::<Likes>().sources(bob).eq([cat]));
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Links<K>(LinkList<K>);

impl<K> Links<K> {
    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The data of the link to `target`.
    #[inline]
    pub fn get(&self, target: Entity) -> Option<&K> {
        self.0.get(target)
    }

    /// Whether one leads to `target`.
    #[inline]
    pub fn contains(&self, target: Entity) -> bool {
        self.get(target).is_some()
    }

    /// Each target, with the data of its link.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Entity, &K)> + ExactSizeIterator {
        self.0.iter()
    }

    /// The targets.
    #[inline]
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator {
        self.iter().map(|(target, _)| target)
    }

    /// For the derive. Only the world has a `&mut` of links that are in it.
    #[doc(hidden)]
    pub fn __drop_link(&mut self, target: Entity) -> bool {
        self.len() > 1 && self.0.remove(target).is_some()
    }
}

/// A target that comes again keeps its place, and takes the later data.
impl<K> FromIterator<(Entity, K)> for Links<K> {
    fn from_iter<I: IntoIterator<Item = (Entity, K)>>(links: I) -> Self {
        let mut list = LinkList::new();
        links.into_iter().for_each(|(target, data)| drop(list.insert(target, data)));
        Self(list)
    }
}

impl<K: Clone> Clone for Links<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone_with(K::clone))
    }
}

impl<K: PartialEq> PartialEq for Links<K> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<K: fmt::Debug> fmt::Debug for Links<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A list of pairs of a target and its data.
#[cfg(feature = "serde")]
impl<K: serde::Serialize> serde::Serialize for Links<K> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[cfg(feature = "serde")]
impl<'de, K: serde::Deserialize<'de>> serde::Deserialize<'de> for Links<K> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut list = LinkList::new();
        for (target, data) in Vec::<(Entity, K)>::deserialize(deserializer)? {
            // Targets that were not saved all become this id.
            if list.insert(target, data).is_some() && target != Entity::DANGLING {
                return Err(serde::de::Error::custom(format_args!("it links to entity {target} twice; keep one")));
            }
        }
        Ok(Self(list))
    }
}

built_in_component!([K: Link] Links<K> {
    type Storage = Sparse;
    const TRAITS: Traits = Traits::LINKS.with(Traits::IMMUTABLE).with(Traits::HOOKED);

    fn hooks() -> Option<&'static dyn Any> {
        Some(&const { Hooks::derived(holder_hooks::<K>()) })
    }

    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.0.iter_mut().for_each(|(_, data)| data.map_entity_fields(map));
        self.0.map_entities(map);
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        K::cloner().map(|_| -> fn(&Self) -> Self { |this| Self(this.0.clone_with(K::cloner().expect("it had one"))) })
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        (self.len() as u64).hash(hasher);
        for (target, data) in self.iter() {
            target.state_hash(hasher);
            data.hash_fields(hasher);
        }
    }

    fn debug_text(&self) -> Option<String> {
        let text = |(target, data): (Entity, &K)| format!("{target}: {}", data.debug_text().as_deref().unwrap_or(".."));
        Some(format!("{{{}}}", Vec::from_iter(self.iter().map(text)).join(", ")))
    }
});

impl<K> crate::system::misuse::Frozen for Links<K> {}

/// Query data that changes the data of an entity's [`Links`] in place, and derefs to them.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::relationship::{Link, LinksMut};
///
/// #[derive(Link)] struct Grudge(u32);
///
/// #[system(for_each)]
/// fn forgive(mut grudges: LinksMut<Grudge>) {
///     grudges.iter_mut().for_each(|(_, grudge)| grudge.0 /= 2);
/// }
/// ```
#[derive(Debug)]
pub struct LinksMut<'w, K>(&'w mut Links<K>);

impl<'w, K> LinksMut<'w, K> {
    /// Lends links that are in no world, to call a system's body in a test.
    pub fn new(links: &'w mut Links<K>) -> Self {
        Self(links)
    }

    /// The data of the link to `target`.
    #[inline]
    pub fn get_mut(&mut self, target: Entity) -> Option<&mut K> {
        self.0.0.get_mut(target)
    }

    /// Each target, with the data of its link.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (Entity, &mut K)> {
        self.0.0.iter_mut()
    }
}

impl_deref!([K] LinksMut<'_, K> => Links<K>, 0);

impl<'w, K> Wraps<'w, Links<K>> for LinksMut<'w, K> {
    #[inline(always)]
    fn wrap(links: &'w mut Links<K>) -> Self {
        Self(links)
    }
}

wrapped_data!([K: Link] LinksMut<'_, K> => LinksMut<'w, K>, Links<K>);

impl World {
    /// Links `source` to `target`. If it has such a link, that keeps its place and takes the new data.
    ///
    /// # Errors
    /// If either is dead, or the link would close a cycle in an acyclic kind. Then nothing changes. A target that died
    /// during the running frame is no error: it is as if the link had come first. Also if an observer failed.
    #[track_caller]
    pub fn link<K: Link>(&mut self, source: Entity, target: Entity, data: K) -> Result {
        if !is_living(self, source) {
            let target = self.storage().label(target);
            return Err(source.dead(format_args!("make a link `{}` to entity {target} from", type_name::<K>())));
        }
        if !self.has::<Links<K>>(source) {
            return self.insert(source, Links::from_iter([(target, data)]));
        }
        if let Err(refusal) = check_link::<K>(self, source, target) {
            return match has_just_died(self, target) {
                true if K::POLICY != Policy::Unlink => self.despawn_out_of_line(source),
                true => {
                    self.dropped_links += 1;
                    Ok(())
                }
                false => Err(refusal),
            };
        }
        self.edit_links(source, |storage, now| {
            list_source::<K>(storage, [source, target], now);
            storage.value_mut::<Links<K>>(source, now)?.0.insert(target, data)
        })
        .map(drop)
    }

    /// Drops the link from `source` to `target`, and returns its data if there was one.
    ///
    /// # Errors
    /// If `source` is dead, or an observer failed.
    #[track_caller]
    pub fn unlink<K: Link>(&mut self, source: Entity, target: Entity) -> Result<Option<K>> {
        match self.get::<Links<K>>(source).filter(|links| links.contains(target)).map(Links::len) {
            Some(1) => {
                let (at, mut taken) = (self.storage().locate(source).expect("it has a link"), None::<Links<K>>);
                self.apply(Take { entity: source, at, taken: &mut taken }, Notify::Now).1?;
                Ok(taken.and_then(|mut links| links.0.remove(target)))
            }
            Some(_) => self.edit_links(source, |storage, now| {
                unlist_source::<K>(storage, [source, target], now);
                storage.value_mut::<Links<K>>(source, now)?.0.remove(target)
            }),
            None if self.contains(source) => Ok(None),
            None => {
                let target = self.storage().label(target);
                Err(source.dead(format_args!("drop the link `{}` to entity {target} from", type_name::<K>())))
            }
        }
    }

    #[inline]
    #[track_caller]
    fn edit_links<K: Link>(
        &mut self,
        source: Entity,
        edit: impl FnOnce(&mut Storage, crate::storage::Version) -> Option<K>,
    ) -> Result<Option<K>> {
        let mut old = None;
        self.replace_in_place(source, ComponentInfo::of::<Links<K>>(), |world| {
            world.change_storage(|storage, now| old = edit(storage, now));
        })?;
        Ok(old)
    }
}

/// A command whose source is dead by playback does nothing, and is counted in [`World::skipped_commands`]. So is a link
/// to a target that has died since, unless its kind despawns the source.
impl<P> Commands<'_, P> {
    /// Records [`World::link`].
    pub fn link<K: Link>(&mut self, source: impl Into<Entity>, target: impl Into<Entity>, data: K) {
        let links = Links::from_iter([(self.target(target), data)]);
        self.push(
            self.target(source),
            links,
            ApplyWith(|world, source, mut links: Links<K>| {
                let target = links.targets().next().expect("it has one link");
                world.link(source, target, links.0.remove(target).expect("it has that link"))
            }),
        );
    }

    /// Records [`World::unlink`].
    pub fn unlink<K: Link>(&mut self, source: impl Into<Entity>, target: impl Into<Entity>) {
        self.push(
            self.target(source),
            (),
            ApplyToPair(self.target(target), |world, source, target| world.unlink::<K>(source, target).map(drop)),
        );
    }
}
