//! `Propagate` against a naive walk, while its plan is mended from frame to frame.

use std::collections::HashMap;

use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;
use ecs_core::relationship::{Acyclic, Links, Target, ToOne};
use ecs_core::save::SaveTypes;
use ecs_tests::{Log, forced_world, play};
use serde::{Deserialize, Serialize};

use crate::kinds::{self, Chases, Follows, Grave, Kind, Likes, Red, Rides};
use crate::{FORMATS, MANY, is_hidden, living};

#[derive(Component, Clone, Serialize, Deserialize)]
struct Own(u32);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
struct Bonus(u32);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Total(u32);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(enableable)]
#[write_group(Total)]
struct Pinned;

/// Its hook despawns another entity.
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(on_add = strike)]
struct Strikes(Entity);

fn strike(mut hook: Hook) {
    let victim = hook.world().get::<Strikes>(hook.entity()).unwrap().0;
    hook.queue(move |world| _ = world.despawn(victim));
}

fn types() -> SaveTypes {
    let types = kinds::types().component::<Own>("own").component::<Bonus>("bonus").component::<Total>("total");
    types.component::<Pinned>("pinned").component::<Strikes>("strikes")
}

fn total(above: Option<&Total>, (own, bonus): (&Own, Option<&Bonus>)) -> Total {
    Total(above.map_or(7, |above| above.0).wrapping_mul(31).wrapping_add(own.0 + bonus.map_or(0, |bonus| bonus.0)))
}

trait Tree: Kind<Held = Self> + ToOne + Acyclic + Clone {
    fn to(target: Entity) -> Self {
        Self::held(&[(target, 0)])
    }
}

impl<R: Kind<Held = R> + ToOne + Acyclic + Clone> Tree for R {}

#[system]
fn add_up<R: Tree>(mut walk: Propagate<(&Own, Option<&Bonus>), Total, R>) {
    walk.run(total);
}

/// What each entity's `Total` must be after the walk.
fn naive_walk<R: Tree>(world: &World) -> Vec<(Entity, Option<Total>)> {
    let mut handed_down = HashMap::<Entity, Option<Total>>::new();
    let parent = |entity: &Entity| world.get::<R>(*entity).map(R::target);
    let expect = |entity| {
        let path = std::iter::successors(Some(entity), parent).take_while(|one| !handed_down.contains_key(one));
        for one in Vec::from_iter(path).into_iter().rev() {
            let above = parent(&one).and_then(|parent| handed_down[&parent]);
            let is_taken_over = world.has::<Total>(one) && world.is_enabled::<Pinned>(one) == Some(true);
            let own = world.get::<Own>(one).filter(|_| !is_taken_over);
            let computed = own.map(|own| total(above.as_ref(), (own, world.get(one))));
            handed_down.insert(one, computed.or_else(|| world.get(one).copied()).or(above));
        }
        let old = world.get::<Total>(entity).copied();
        (entity, if is_hidden(world, entity) { old } else { old.and(handed_down[&entity]) })
    };
    living(world).into_iter().map(expect).collect()
}

fn grow<R: Tree>(world: &mut World, count: usize, rng: &mut Rng) {
    let mut all = Vec::new();
    for number in 0..count as u32 {
        let new = world.spawn((Own(number), Total(0)));
        // Chains, bushes and wide fans, so that trees span several blocks and stages.
        let parent = match rng.range(0..40) {
            0 => None,
            1..20 => all.last(),
            20..26 => all.first(),
            _ => rng.pick(&all),
        };
        parent.into_iter().for_each(|&parent| world.insert(new, R::to(parent)).unwrap());
        all.push(new);
    }
}

/// A change that is refused, such as a cycle, is one more case.
fn change<R: Tree>(world: &mut World, size: usize, rng: &mut Rng) -> usize {
    let all = living(world);
    if all.len() < size / 2 {
        grow::<R>(world, size, rng);
        return usize::MAX;
    }
    let (some, number) = ([(); 3].map(|()| *rng.pick(&all).unwrap()), rng.range(0..1000));
    let ([one, other, _], has_room, way) = (some, all.len() < 2 * size, rng.range(0..40));
    match way {
        0..5 => _ = world.insert(one, R::to(other)),
        5 | 6 => _ = world.remove::<R>(one),
        7 | 8 => _ = world.despawn(one),
        9 => _ = world.spawn((Own(number), Total(0), R::to(one))),
        10 => _ = world.spawn_batch([R::to(one), R::to(other)]),
        11 => _ = world.insert_batch(some.map(|source| (source, R::to(all[0])))),
        12 => _ = world.insert_batch(some.map(|one| (one, Red))),
        13 => _ = world.insert_matching::<With<Red>>(R::to(one)),
        14 => _ = world.remove_matching::<With<Red>, R>(),
        15 => _ = world.remove_matching::<(), Red>(),
        16 => _ = world.despawn_matching::<With<Red>>(),
        17 | 18 => world.get_mut::<Own>(one).into_iter().for_each(|own| own.0 = number),
        19 => _ = world.remove::<Own>(one),
        20 => _ = world.remove::<Total>(one),
        21 => _ = world.remove::<(Own, Total)>(one),
        22 => _ = world.insert(one, (Own(number), Total(number))),
        23 => _ = world.insert(one, Bonus(number)),
        24 => _ = world.remove_matching::<(), Bonus>(),
        25 => _ = world.insert(one, Pinned),
        26 => {
            let pinned = Vec::from_iter(world.query_filtered::<Entity, Present<Pinned>>().iter());
            rng.pick(&pinned).into_iter().for_each(|&one| _ = world.set_enabled::<Pinned>(one, number % 2 == 0));
        }
        27 => _ = world.insert(one, Disabled),
        28 => _ = world.remove_matching::<With<Disabled>, Disabled>(),
        29 => _ = world.insert(one, Grave).and(world.despawn(one)),
        30 => _ = world.remove_matching::<With<Despawned>, Grave>(),
        31 if has_room => _ = world.instantiate(one),
        32 if has_room => _ = world.insert(one, Prefab).and(world.instantiate_with(one, R::to(other))),
        33 => _ = world.remove_matching::<With<Prefab>, Prefab>(),
        34 if has_room => {
            let family = Vec::from_iter(world.relations::<R>().depth_first(one).take(5));
            let save = world.save_entities(&family, &types(), FORMATS[0]).unwrap();
            world.load_entities(&types(), &save).unwrap();
        }
        35 => {
            _ = play(world, move |commands| {
                let between = commands.spawn((Own(number), Total(0), R::to(other))).placeholder();
                commands.insert(one, R::to(between));
            });
        }
        36 => _ = world.insert(one, Strikes(other)).and(world.remove_batch::<Strikes>([one])),
        // More relinks than the log keeps.
        37 if number < 150 => (0..1100).for_each(|turn| _ = world.insert(one, R::to(some[1 + turn % 2]))),
        38 if number < 100 => world.clear(),
        39 => world.shrink_to_fit(),
        _ => {}
    }
    _ = world.complete_all();
    way
}

/// Gives the checksum at the end.
fn play_game<R: Tree>(seed: u64, size: usize, frames: usize, threads: usize) -> u64 {
    let (mut world, mut schedule, mut rng) = (forced_world(threads), Schedule::new(), Rng::new(seed));
    schedule.add(add_up::<R>());
    let mut snapshot = world.snapshot(&mut schedule).unwrap();
    for frame in 0..frames {
        let ways = Vec::from_iter((0..rng.range(1..4)).map(|_| change::<R>(&mut world, size, &mut rng)));
        let turn = rng.range(0..40);
        match turn {
            0..3 => snapshot = world.snapshot(&mut schedule).unwrap(),
            3 => world.restore(&mut schedule, &snapshot).unwrap(),
            // The schedule is not told of this one.
            4 => {
                let before = world.snapshot(()).unwrap();
                change::<R>(&mut world, size, &mut rng);
                schedule.run(&mut world).and(world.restore((), &before)).unwrap();
            }
            5 => {
                let save = world.save(&mut schedule, &types(), FORMATS[0]).unwrap();
                change::<R>(&mut world, size, &mut rng);
                schedule.run(&mut world).and(world.load(&mut schedule, &types(), &save)).unwrap();
            }
            // A frame without the walk.
            6..12 => {
                Schedule::new().run(&mut world).unwrap();
                continue;
            }
            _ => {}
        }
        let expected = naive_walk::<R>(&world);
        schedule.run(&mut world).unwrap();
        for (entity, total) in expected {
            let found = world.get(entity).copied();
            assert_eq!(found, total, "{entity}: seed {seed}, size {size}, frame {frame}, ways {ways:?}, turn {turn}");
        }
    }
    world.checksum().unwrap()
}

fn agrees_with_a_naive_walk<R: Tree>() {
    for seed in 0..3 {
        assert_eq!(play_game::<R>(seed, 16, 200, 1), play_game::<R>(seed, 16, 200, 3));
    }
    // Only in a large world does the walk pick single blocks.
    play_game::<R>(0, 1500, 35, 3);
}

#[test]
fn a_walk_over_parents_agrees_with_a_naive_one() {
    agrees_with_a_naive_walk::<Parent>();
}

#[test]
fn a_walk_over_a_kind_that_unlinks_agrees_with_a_naive_one() {
    agrees_with_a_naive_walk::<Rides>();
}

#[test]
fn a_walk_over_a_sparse_kind_agrees_with_a_naive_one() {
    agrees_with_a_naive_walk::<Follows>();
}

#[test]
fn a_long_chain_is_cut_and_joined_the_other_way_round() {
    let (mut world, mut schedule) = (forced_world(2), Schedule::new());
    let chain = world.spawn_batch((0..MANY as u32 / 3).map(|number| (Own(number), Total(0))));
    world.insert_batch(chain.windows(2).map(|pair| (pair[1], Follows(pair[0], 0)))).unwrap();
    schedule.add(add_up::<Follows>()).run(&mut world).unwrap();
    world.despawn(chain[chain.len() / 2]).unwrap();
    world.insert(chain[0], Follows(chain[chain.len() - 1], 0)).unwrap();
    let expected = naive_walk::<Follows>(&world);
    schedule.run(&mut world).unwrap();
    assert!(expected.iter().all(|(entity, total)| world.get(*entity) == total.as_ref()));
}

#[test]
fn a_walk_that_reads_a_target_follows_its_changes() {
    #[system]
    fn add_prey(mut walk: Propagate<Target<Chases, &Own>, Total>) {
        walk.run(|above, prey| Total(above.map_or(0, |above| above.0) + prey.get().unwrap().0));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let hare = world.spawn(Own(1));
    let fox = world.spawn((Chases(hare, 0), Total(0)));
    let cub = world.spawn((Chases(hare, 0), Total(0), Parent(fox)));
    schedule.add(add_prey).run(&mut world).unwrap();
    world.get_mut::<Own>(hare).unwrap().0 = 5;
    schedule.run(&mut world).unwrap();
    assert_eq!(world.get(cub), Some(&Total(10)));
}

#[test]
fn a_walk_notices_each_way_in_which_its_inputs_can_change() {
    #[derive(Component)]
    #[component(sparse)]
    struct Wet;

    #[system]
    fn weigh(mut walk: Propagate<(Has<Wet>, &Bonus, Option<&Follows>, Option<&Links<Likes>>), Total, Follows>) {
        walk.run(|above, (is_wet, bonus, follows, likes)| {
            let links = follows.map_or(0, |follows| u32::from(follows.1)) + likes.map_or(0, |likes| likes.len() as u32);
            Total(above.map_or(0, |above| above.0) + u32::from(is_wet) + bonus.0 + links)
        });
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let [ann, bob] = crate::spawn(&mut world);
    let top = world.spawn((Bonus(100), Total(0)));
    let middle = world.spawn((Bonus(10), Follows(top, 0), Red));
    let bottom = world.spawn((Bonus(0), Total(0), Follows(middle, 0), Own(0)));
    schedule.add(weigh).run(&mut world).unwrap();
    let changes: [&dyn Fn(&mut World) -> ecs_core::Result; 9] = [
        &|world| world.insert(middle, Wet),
        &|world| world.remove_batch::<Wet>([middle]),
        &|world| world.insert(middle, Follows(top, 2)),
        &|world| world.insert(middle, Likes::held(&[(ann, 0), (bob, 0)])),
        &|world| world.despawn(ann),
        &|world| world.despawn(bob),
        &|world| world.remove_batch::<Bonus>([middle]),
        &|world| world.despawn(top),
        &|world| world.insert(middle, Bonus(5)),
    ];
    let totals = changes.map(|change| {
        change(&mut world).and(schedule.run(&mut world)).unwrap();
        world.get::<Total>(bottom).unwrap().0
    });
    assert_eq!(totals, [111, 110, 112, 114, 113, 112, 100, 0, 5]);
}

#[test]
fn one_relink_computes_only_the_chunks_near_it() {
    #[system]
    fn count(mut walk: Propagate<&Own, Total, Follows>, log: Res<Log>) {
        walk.run_changed(|_, own| {
            log.push("");
            Total(own.0)
        });
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, all) = (Log::of(&mut world), world.spawn_batch(vec![(Own(0), Total(0)); 4000]));
    world.insert_batch(all.chunks(2).map(|pair| (pair[1], Follows(pair[0], 0)))).unwrap();
    schedule.add(count).run(&mut world).unwrap();
    assert_eq!(log.take().len() + 1, 4000);
    world.insert(all[1], Follows(all[3000], 0)).and(schedule.run(&mut world)).unwrap();
    assert!((1..400).contains(&log.take().len()));
}

#[test]
fn a_walk_forgets_a_dead_root_whose_slot_is_used_again() {
    #[derive(Component)]
    struct Tracked(Log, u32);

    impl Drop for Tracked {
        fn drop(&mut self) {
            self.0.push(self.1);
        }
    }

    #[system]
    fn track(mut walk: Propagate<&Own, Tracked>, log: Res<Log>) {
        walk.run_all(|_, own| Tracked(log.clone(), own.0));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    let [top, root] = [1, 2].map(|own| world.spawn((Own(own), Tracked(log.clone(), own))));
    // So many that the two trees share no block of the plan.
    let others = world.spawn_batch((0..200).map(|_| Parent(top)));
    let child = world.spawn(Parent(root));
    schedule.add(track).run(&mut world).unwrap();
    log.take();

    // The root loses its child to an entity that was relinked earlier in the frame.
    world.insert(others[0], Parent(others[1])).unwrap();
    world.insert(child, Parent(others[0])).unwrap();
    world.despawn(root).unwrap();
    world.spawn(Parent(top));
    assert_eq!(log.take(), "2");
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), "1", "only the value of the living root is dropped");
}
