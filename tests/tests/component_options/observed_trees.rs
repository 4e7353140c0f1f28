//! The tag `Prefab` spreads through random trees and groups, while observers keep a set of the entities outside them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{Observer, Result};

use crate::{numbers, order};

numbers!(
    Mass,
    #[component(sparse)]
    Wet,
    #[require(Mass, Wet)]
    Ship
);

type Known = Arc<Mutex<BTreeSet<Entity>>>;

/// Gives a check that the observer knows exactly the entities that it should.
fn follow<T: Component>(world: &mut World, has_on_replace: bool) -> Box<dyn Fn(&World) -> bool> {
    let known = Known::default();
    let expect = |what: &'static str, holds: fn(&mut BTreeSet<Entity>, Entity) -> bool| {
        let known = known.clone();
        move |hook: Hook| {
            let is_right = holds(&mut known.lock().unwrap(), hook.entity()) && hook.world().has::<T>(hook.entity());
            assert!(is_right, "a wrong {what} for {}", hook.entity());
        }
    };
    let mut observer = Observer::<T>::new()
        .on_add(expect("add", |known, entity| known.insert(entity)))
        .on_remove(expect("removal", |known, entity| known.remove(&entity)));
    if has_on_replace {
        observer = observer.on_replace(expect("replacement", |known, entity| known.contains(&entity)));
    }
    world.add_observer(observer);
    Box::new(move |world| *known.lock().unwrap() == world.query_filtered::<Entity, With<T>>().iter().collect())
}

fn change(world: &mut World, way: u32, [one, other]: [Entity; 2]) -> Result {
    match way {
        0 => _ = world.spawn((Ship(0), Parent(one))),
        1 => _ = world.spawn((Ship(0), Prefab, LinkedGroup(vec![one]))),
        2 => world.insert(one, Parent(other))?,
        3 => world.insert(one, (Parent(other), Mass(1)))?,
        4 => world.insert(one, (Ship(0), Parent(other)))?,
        5 => _ = world.remove::<Parent>(one)?,
        6 => world.remove_batch::<(Parent, Ship, Wet)>([one])?,
        7 => world.insert(one, Prefab)?,
        8 => world.insert(one, (Prefab, Wet(1), Parent(other)))?,
        9 | 10 => _ = world.remove::<Prefab>(one)?,
        11 => world.remove_batch::<(Prefab, Ship, Mass)>([one])?,
        12 => world.insert(one, (LinkedGroup(vec![other]), Wet(2)))?,
        13 => _ = world.remove::<LinkedGroup>(one)?,
        14 => _ = world.instantiate(one)?,
        15 => _ = world.instantiate_with(one, Parent(other))?,
        16 => _ = world.instantiate_with(one, (Prefab, Ship(0)))?,
        17 => _ = world.instantiate_with(one, (Prefab, LinkedGroup(vec![other])))?,
        18 => world.insert_linked(one, Prefab)?,
        19 => world.remove_linked::<Prefab>(one)?,
        20 => _ = world.remove_matching::<With<Prefab>, Prefab>(),
        21 => {
            let types = SaveTypes::new().component::<Mass>("mass").component::<Wet>("wet").component::<Ship>("ship");
            let save = world.save_entities(&[one], &types, Format::Binary)?;
            world.load_entities(&types, &save)?;
        }
        _ => world.despawn(one)?,
    }
    Ok(())
}

#[test]
fn observers_know_exactly_the_entities_outside_prefabs() {
    for seed in 0..150 {
        let (world, mut rng) = (&mut World::with_threads(1), Rng::new(seed));
        let follows = [follow::<Mass>, follow::<Wet>, follow::<Parent>];
        let checks = [false, true].map(|has_on_replace| follows.map(|follow| follow(world, has_on_replace)));
        let mut history = Vec::new();
        for _ in 0..30 {
            if world.len() > 30 {
                world.clear();
            }
            world.spawn_batch((world.len()..3).map(|_| Mass(0)));
            let (way, entities) = (rng.range(0..24), [(); 2].map(|()| *rng.pick(&order(world)).unwrap()));
            history.push((way, entities));
            // A refused change, such as a loop of parents, is one more case.
            let errors = [change(world, way, entities).err(), world.complete_all().err()];
            assert!(!format!("{errors:?}").contains("a wrong"), "{errors:?} after {history:?}");
            assert!(checks.as_flattened().iter().all(|check| check(world)), "out of step after {history:?}");
        }
    }
}

#[test]
fn a_tag_that_comes_and_goes_within_one_change_adds_nothing_twice() -> Result {
    let mut world = World::new();
    let check = follow::<Mass>(&mut world, false);
    let [prefab, outside] = [world.spawn(Prefab), world.spawn(())];
    let part = world.spawn((Mass(0), Parent(prefab)));
    world.remove::<Prefab>(part)?;
    // Moving from a prefab to a living parent takes the tag off again.
    world.insert(part, (Prefab, Parent(outside)))?;
    assert!(check(&world));
    Ok(())
}
