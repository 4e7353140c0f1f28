//! A random game that changes links and names in every way, in a world and in the naive model.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;
use ecs_core::relationship::{Relations, TargetMatches};
use ecs_core::save::SaveTypes;
use ecs_core::{Name, Observer, Result};
use ecs_tests::{forced_world, play};
use serde::{Deserialize, Serialize};

use crate::kinds::{self, End, Grave, Kind, Policy, Red, for_each_kind};
use crate::naive::{Naive, reach};
use crate::{FORMATS, is_hidden, living, skipped, sources, targets};

/// The bits of the entity's own id. They are not translated, so a copy tells its original.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Origin(u64);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Fuse;

/// The links that observers have heard of: without those of prefabs, and with them.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Heard([isize; 2]);

fn types() -> SaveTypes {
    kinds::types().resource::<Heard>("heard").component::<Origin>("origin").component::<Fuse>("fuse")
}

pub struct Game {
    pub world: World,
    pub schedule: Schedule,
    pub naive: Naive,
    pub rng: Rng,
    /// The changes so far, to tell what led to a failure.
    pub story: Vec<String>,
}

/// `Game::change` for a call that `World` and `Commands` both have.
macro_rules! either {
    ($game:ident, $($call:tt)*) => {
        $game.change(
            stringify!($($call)*),
            move |world| world.$($call)*.outcome(),
            move |commands| _ = commands.$($call)*,
        )
    };
}

trait Outcome: Sized {
    fn outcome(self) -> Result {
        Ok(())
    }
}

impl Outcome for usize {}
impl Outcome for Entity {}
impl Outcome for Vec<Entity> {}
impl<T> Outcome for Result<T> {
    fn outcome(self) -> Result {
        self.map(drop)
    }
}

impl Game {
    pub fn new(threads: usize, seed: u64) -> Self {
        let (world, schedule, naive, story) = (forced_world(threads), Schedule::new(), Naive::default(), Vec::new());
        Self { world, schedule, naive, rng: Rng::new(seed), story }
    }

    /// Makes a change directly, by command or from a hook, and says whether that went without an error.
    fn change(
        &mut self,
        what: &str,
        direct: impl Fn(&mut World) -> Result + Clone + Send + Sync + 'static,
        record: impl Fn(&mut Commands) + Send + Sync + 'static,
    ) -> bool {
        let (world, way) = (&mut self.world, self.rng.range(0..3));
        self.story.push(format!("{} {what}", ["direct", "command", "hook"][way]));
        let outcome = match way {
            0 => direct(world),
            1 => play(world, record),
            _ => {
                let inner = Arc::new(Mutex::new(Ok(())));
                let slot = inner.clone();
                let observer = world.add_observer(Observer::<Fuse>::new().on_remove(move |mut hook| {
                    let (slot, direct) = (slot.clone(), direct.clone());
                    hook.queue(move |world| *slot.lock().unwrap() = direct(world));
                }));
                let fuse = world.spawn(Fuse);
                let outer = world.despawn(fuse);
                world.remove_observer(observer);
                outer.and(std::mem::replace(&mut *inner.lock().unwrap(), Ok(())))
            }
        };
        let outcome = outcome.and(world.complete_all());
        self.story.extend(outcome.as_ref().err().map(ToString::to_string));
        outcome.is_ok()
    }

    fn one(&mut self) -> Entity {
        *self.naive.living.iter().nth(self.rng.range(0..self.naive.living.len())).unwrap()
    }

    fn several(&mut self) -> [Entity; 3] {
        loop {
            let [a, b, c] = [(); 3].map(|()| self.one());
            if a != b && b != c && a != c {
                return [a, b, c];
            }
        }
    }

    /// Its target is now and then dead, and often the first entity, so that some lists grow long.
    fn end<K: Kind>(&mut self) -> End {
        let target = match self.rng.range(0..12) {
            0 => self.rng.pick(&self.naive.dead).copied().unwrap_or(Entity::DANGLING),
            1..3 => *self.naive.living.first().unwrap(),
            _ => self.one(),
        };
        (target, if K::HAS_DATA { self.rng.range(0..9) } else { 0 })
    }

    /// Tells the model of the entities that have appeared, and gives them in the order of their `Origin`.
    fn arrivals(&mut self) -> Vec<(u64, Entity)> {
        let new = living(&self.world).into_iter().filter(|&entity| self.naive.living.insert(entity));
        let origin = |entity: Entity| {
            (std::mem::replace(&mut self.world.get_mut::<Origin>(entity).unwrap().0, entity.to_bits()), entity)
        };
        let mut new = Vec::from_iter(new.map(origin));
        new.sort_unstable();
        new
    }

    fn red(&self) -> Vec<Entity> {
        self.world.query_filtered::<Entity, With<Red>>().iter().collect()
    }

    pub fn change_links<K: Kind>(&mut self) {
        let (kind, source, some, red) = (K::RULES, self.one(), self.several(), self.red());
        let (end, all) = (self.end::<K>(), [(); 3].map(|()| self.end::<K>()));
        let is_set = all[0].0 != all[1].0 && all[1].0 != all[2].0 && all[0].0 != all[2].0;
        let count = if kind.is_to_one || !is_set { 1 } else { self.rng.range(1..4) };
        let (held, ends) = (move || K::held(&all[..count]), &all[..count]);
        self.story.push(format!("{}: {source}, {end:?}, {some:?}, {ends:?}, red {red:?}", kind.name));
        match self.rng.range(0..20) {
            0..7 => {
                let record = move |commands: &mut Commands| K::record_link(commands, source, end);
                let is_done = self.change("link", move |world| K::link(world, source, end), record);
                assert_eq!(is_done, self.naive.link(kind, source, end));
            }
            7..9 => {
                let links = Vec::from_iter(self.naive.order.iter().copied().filter(|link| link.0 == kind));
                let Some(&(_, source, target)) = self.rng.pick(&links) else { return };
                let record = move |commands: &mut Commands| K::record_unlink(commands, source, target);
                assert!(self.change("unlink", move |world| K::unlink(world, source, target), record));
                self.naive.unlink(kind, source, target);
            }
            9 => assert_eq!(either!(self, insert(source, (Red, held()))), self.naive.set(kind, source, ends)),
            10 => assert_eq!(either!(self, insert(source, held())), self.naive.set(kind, source, ends)),
            11 => {
                let is_done = either!(self, insert_batch(some.map(|source| (source, held()))));
                assert_eq!(is_done, some.map(|source| self.naive.set(kind, source, ends)) == [true; 3]);
            }
            12 => {
                let is_done = either!(self, insert_matching::<With<Red>>(held()));
                assert_eq!(is_done, red.iter().filter(|&&source| !self.naive.set(kind, source, ends)).count() == 0);
            }
            13 => {
                assert!(either!(self, remove_batch::<(K::Held, Red)>(some)));
                some.iter().for_each(|&source| _ = self.naive.set(kind, source, &[]));
            }
            14 => {
                assert!(either!(self, remove_matching::<With<Red>, K::Held>()));
                red.iter().for_each(|&source| _ = self.naive.set(kind, source, &[]));
            }
            15 | 16 => {
                // A spawn cannot be refused, so it goes without its dead links.
                let is_done = match self.rng.range(0..2) {
                    0 => either!(self, spawn((Origin(0), held()))),
                    _ => either!(self, spawn_batch([0, 1].map(|place| (Origin(place), held())))),
                };
                let kept = Vec::from_iter(ends.iter().copied().filter(|end| self.naive.living.contains(&end.0)));
                self.arrivals().into_iter().for_each(|(_, new)| assert!(self.naive.set(kind, new, &kept)));
                assert_eq!(is_done, kept == ends);
            }
            17 => {
                self.story.push("placeholders".into());
                let record = move |commands: &mut Commands| {
                    let first = commands.spawn(Origin(0)).placeholder();
                    let second = commands.spawn((Origin(1), K::held(&[(first, end.1)]))).placeholder();
                    K::record_link(commands, source, (second, end.1));
                };
                play(&mut self.world, record).unwrap();
                let [(_, first), (_, second)] = self.arrivals()[..] else { panic!("two were spawned") };
                assert!(
                    self.naive.link(kind, second, (first, end.1)) && self.naive.link(kind, source, (second, end.1))
                );
            }
            18 => self.link_to_the_dying::<K>(source, (some[0], end.1)),
            _ if self.naive.living.contains(&end.0) => self.instantiate::<K>(source, Some(end)),
            _ => {}
        }
    }

    fn link_to_the_dying<K: Kind>(&mut self, source: Entity, end: End) {
        self.story.push("link to the dying".into());
        let (kind, before) = (K::RULES, skipped(&self.world));
        let record = move |commands: &mut Commands| {
            commands.despawn(end.0);
            K::record_link(commands, source, end);
        };
        play(&mut self.world, record).unwrap();
        self.naive.despawn(end.0);
        let is_skipped = kind.policy == Policy::Unlink || !self.naive.living.contains(&source);
        assert_eq!(skipped(&self.world) - before, u64::from(is_skipped));
        match kind.policy {
            Policy::Unlink if kind.is_to_one => _ = self.naive.set(kind, source, &[]),
            Policy::Unlink => {}
            _ => self.naive.despawn(source),
        }
    }

    fn instantiate<K: Kind>(&mut self, root: Entity, overriding: Option<End>) {
        let group = self.world.linked_entities(root);
        assert_eq!(BTreeSet::from_iter(&group), BTreeSet::from_iter(&self.naive.dependents(root, Policy::Part)));
        if group.len() + self.naive.living.len() > 50 {
            return;
        }
        let prefabs = Vec::from_iter(self.naive.living.iter().copied().filter(|&one| self.world.has::<Prefab>(one)));
        assert!(match overriding {
            Some(end) => either!(self, instantiate_with(root, K::held(&[end]))),
            None => either!(self, instantiate(root)),
        });
        let new = self.arrivals();
        let pair = |original: Entity| (original, new.iter().find(|new| new.0 == original.to_bits()).unwrap().1);
        let pairs = Vec::from_iter(group.into_iter().map(pair));
        assert_eq!(new.len(), pairs.len());
        // The root's links come before those of its parts, also if they are overrides.
        let turn = self.naive.order.len();
        self.naive.copy(&pairs, |kind, target| kind.policy != Policy::Part || !prefabs.contains(&target));
        if let Some(end) = overriding {
            assert!(self.naive.set(K::RULES, pairs[0].1, &[end]));
            self.naive.order[turn..].sort_by_key(|&link| link != (K::RULES, pairs[0].1, end.0));
        }
    }

    pub fn change_entities(&mut self) {
        let (one, some, red) = (self.one(), self.several(), self.red());
        self.story.push(format!("{one}, {some:?}, red {red:?}"));
        let mut doomed = Vec::new();
        let is_done = match self.rng.range(0..40) {
            0..4 => {
                doomed.push(one);
                either!(self, despawn(one))
            }
            4 => {
                doomed.extend(some);
                either!(self, despawn_batch(some))
            }
            5 => {
                doomed = red;
                either!(self, despawn_matching::<With<Red>>())
            }
            6 if self.rng.range(0..4) == 0 => {
                doomed.extend(&self.naive.living);
                let clear = |world: &mut World| {
                    world.clear();
                    Ok(())
                };
                self.change("clear", clear, |commands| commands.queue(World::clear))
            }
            7..12 => either!(self, insert(one, Red)),
            12 => either!(self, remove_matching::<(), Red>()),
            13..16 => either!(self, insert_batch(some.map(|one| (one, Grave)))),
            16 => either!(self, remove_matching::<(With<Despawned>, Allow<Disabled>), Grave>()),
            17..20 => either!(self, insert(one, Disabled)),
            20 => either!(self, remove_matching::<With<Disabled>, Disabled>()),
            21 | 22 => either!(self, insert(one, Prefab)),
            23 | 24 => either!(self, remove_batch::<Prefab>(some)),
            25..30 => return self.instantiate::<Parent>(one, None),
            30..34 if self.naive.living.len() < 30 => return self.load_entities(&some),
            34 => return self.world.shrink_to_fit(),
            _ => true,
        };
        assert!(is_done);
        doomed.into_iter().for_each(|entity| self.naive.despawn(entity));
    }

    fn load_entities(&mut self, roots: &[Entity]) {
        self.story.push("load_entities".into());
        let save = self.world.save_entities(roots, &types(), *self.rng.pick(&FORMATS).unwrap()).unwrap();
        let ids = self.world.load_entities(&types(), &save).unwrap();
        let group = BTreeSet::from_iter(roots.iter().flat_map(|&root| self.naive.dependents(root, Policy::Part)));
        assert!(ids.keys().eq(&group) && self.arrivals().len() == group.len());
        self.naive.copy(&Vec::from_iter(ids), |_, _| false);
    }

    pub fn change_names(&mut self, names: &[&'static str]) {
        let (one, some, red, name) = (self.one(), self.several(), self.red(), *self.rng.pick(names).unwrap());
        let (is_done, changed, name) = match self.rng.range(0..12) {
            0..6 => (either!(self, insert(one, Name::new(name))), vec![one], Some(name)),
            6 | 7 => (either!(self, insert_batch(some.map(|one| (one, Name::new(name))))), some.into(), Some(name)),
            8 => (either!(self, insert_matching::<With<Red>>(Name::new(name))), red, Some(name)),
            9 => (either!(self, remove_batch::<Name>([one])), vec![one], None),
            10 => (either!(self, remove_matching::<With<Red>, Name>()), red, None),
            _ => (either!(self, spawn((Origin(0), Name::new(name)))), vec![self.arrivals()[0].1], Some(name)),
        };
        assert!(is_done);
        self.naive.names.retain(|entity, _| !changed.contains(entity));
        self.naive.names.extend(changed.into_iter().filter_map(|entity| Some((entity, name?))));
    }

    fn step(&mut self, change: fn(&mut Self)) {
        if self.naive.living.len() < 8 {
            self.world.spawn_batch((0..10).map(Origin));
            self.arrivals();
        }
        change(self);
        self.schedule.run(&mut self.world).unwrap();
        assert!(living(&self.world).iter().eq(&self.naive.living), "other entities are alive than in the model");
    }

    /// Goes astray, and comes back by a snapshot or a save, perhaps in a new world.
    fn interrupt(&mut self, change: fn(&mut Self), new_world: impl Fn() -> World, rng: &mut Rng) {
        let (naive, own_rng) = (self.naive.clone(), std::mem::replace(&mut self.rng, Rng::new(rng.u64())));
        let format = *rng.pick(&FORMATS).unwrap();
        let save = (rng.range(0..2) == 0).then(|| self.world.save(&mut self.schedule, &types(), format).unwrap());
        let snapshot = self.world.snapshot(&mut self.schedule).unwrap();
        (0..rng.range(0..4)).for_each(|_| self.step(change));
        if rng.range(0..4) == 0 {
            self.world = new_world();
        }
        self.story.push(format!("back by a {}", if save.is_some() { "save" } else { "snapshot" }));
        match save {
            Some(save) => self.world.load(&mut self.schedule, &types(), &save).unwrap(),
            None => self.world.restore(&mut self.schedule, &snapshot).unwrap(),
        }
        (self.naive, self.rng) = (naive, own_rng);
    }

    /// Plays one game straight on one thread, and again with rollbacks on several. The two must not differ.
    pub fn play_twice(seed: u64, steps: usize, set_up: fn(&mut Self), change: fn(&mut Self), check: fn(&mut Self)) {
        let new = |threads| {
            let mut game = Self::new(threads, seed);
            set_up(&mut game);
            game.story.push(format!("seed {seed} on {threads} threads"));
            game
        };
        let (mut steady, mut shaken, mut rng) = (new(1), new(3), Rng::new(seed).fork(1));
        for _ in 0..steps {
            steady.step(change);
            check(&mut steady);
            let is_interrupted = rng.range(0..12) == 0;
            if is_interrupted {
                shaken.interrupt(change, || std::mem::replace(&mut new(3).world, World::with_threads(1)), &mut rng);
            }
            shaken.step(change);
            if is_interrupted {
                check(&mut shaken);
                assert_eq!(steady.world.diff(&shaken.world).unwrap().map(|difference| difference.to_string()), None);
            }
        }
        assert_eq!(steady.world.checksum().unwrap(), shaken.world.checksum().unwrap());
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}, lately:\n  {}", self.story[0], self.story[self.story.len().saturating_sub(6)..].join("\n  "));
        }
    }
}

fn change_links<K: Kind>(game: &mut Game) {
    game.change_links::<K>();
}

fn check_links<K: Kind>(game: &mut Game) {
    let (Game { world, naive, .. }, kind) = (&*game, K::RULES);
    let (relations, matching) = (world.relations::<K>(), world.query_filtered::<(), TargetMatches<K, ()>>());
    for &entity in naive.living.iter().chain(naive.dead.iter().rev().take(5)) {
        let (ends, listed) = (naive.ends(kind, entity), naive.sources(kind, entity));
        assert_eq!(world.get(entity).map(K::ends), Some(ends).filter(|ends| !ends.is_empty()), "{kind:?} {entity}");
        assert_eq!(Vec::from_iter(relations.sources(entity)), listed, "{kind:?} {entity}");
        let sees_a_target = naive.targets(kind, entity).iter().any(|&target| !is_hidden(world, target));
        assert_eq!(matching.contains(entity), sees_a_target && !is_hidden(world, entity));
        if !listed.is_empty() {
            assert!(relations.sources(entity).rev().eq(listed.into_iter().rev()));
            assert!(relations.depth_first(entity).eq(reach(entity, &|one| naive.sources(kind, one))));
            assert!(relations.ancestors(entity).eq(reach(entity, &|one| naive.targets(kind, one)).split_off(1)));
        }
    }
}

#[system]
fn check_filter<K: Kind>(
    matching: Query<Entity, TargetMatches<K, With<Red>>>,
    all: Query<Entity>,
    red: Query<(), With<Red>>,
    relations: Relations<K>,
) {
    let expected = Vec::from_iter(all.iter().filter(|&one| relations.targets(one).any(|target| red.contains(target))));
    assert_eq!((matching.count(), Vec::from_iter(matching.iter())), (expected.len(), expected));
}

fn add_filter<K: Kind>(game: &mut Game) {
    game.schedule.add(check_filter::<K>());
}

/// An observer also makes links take another path through the core.
fn observe<K: Kind>(game: &mut Game) {
    let check = |hook: Hook| {
        let (world, entity) = (hook.world(), hook.entity());
        let is_living = |one: &Entity| world.contains(*one) && !world.has::<Despawned>(*one);
        let mut living_targets = targets::<K>(world, entity).into_iter().filter(is_living);
        assert!(living_targets.all(|target| sources::<K>(world, target).contains(&entity)));
        assert!(sources::<K>(world, entity).into_iter().all(|source| targets::<K>(world, source).contains(&entity)));
    };
    game.world.add_observer(Observer::<K::Held>::new().on_add(check).on_remove(check).with_prefabs());
    let count = |place: usize, sign: isize| {
        move |mut hook: Hook| {
            let links = targets::<K>(hook.world(), hook.entity()).len() as isize;
            hook.queue(move |world| world.resource_mut::<Heard>().unwrap().0[place] += sign * links);
        }
    };
    let counter = |place| Observer::<K::Held>::new().on_add(count(place, 1)).on_remove(count(place, -1));
    game.world.insert_resource(Heard::default());
    game.world.add_observer(counter(0));
    game.world.add_observer(counter(1).with_prefabs());
}

fn change_any(game: &mut Game) {
    match game.rng.range(0..5) {
        0 => game.change_entities(),
        _ => game.rng.pick(&for_each_kind!(change_links)).unwrap()(game),
    }
}

fn check_all(game: &mut Game) {
    for_each_kind!(check_links).iter().for_each(|check| check(game));
}

#[test]
fn all_kinds_together_agree_with_a_naive_model_whatever_the_threads_and_the_rollbacks() {
    let set_up = |game: &mut Game| for_each_kind!(add_filter).iter().for_each(|add| add(game));
    (0..2).for_each(|seed| Game::play_twice(seed, 150, set_up, change_any, check_all));
}

#[test]
fn observers_hear_of_every_link_and_find_both_ends_in_step() {
    let set_up = |game: &mut Game| for_each_kind!(observe).iter().for_each(|add| add(game));
    let check = |game: &mut Game| {
        let outside_prefabs = game.naive.order.iter().filter(|link| !game.world.has::<Prefab>(link.1)).count();
        let links = [outside_prefabs, game.naive.order.len()].map(|count| count as isize);
        assert_eq!(game.world.resource::<Heard>().unwrap().0, links);
        check_all(game);
    };
    Game::play_twice(100, 200, set_up, change_any, check);
}

/// With one kind, its links grow dense.
#[test]
fn each_kind_alone_agrees_with_a_naive_model() {
    fn play_alone<K: Kind>(seed: u64) {
        let change = |game: &mut Game| match game.rng.range(0..4) {
            0 => game.change_entities(),
            _ => game.change_links::<K>(),
        };
        Game::play_twice(seed, 100, add_filter::<K>, change, check_links::<K>);
    }
    for_each_kind!(play_alone).iter().zip(0..).for_each(|(play, seed)| play(seed));
}
