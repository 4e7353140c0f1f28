//! Look-up by value.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use ecs_core::change::{Index, IndexKey};
use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error, panic_message};

use crate::rig::{Health, Red, Rig, Shield, idle};

/// The tens of a health.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Band(u32);

impl IndexKey for Band {
    type Component = Health;

    fn key(health: &Health) -> Self {
        assert!(health.0 != u32::MAX, "planted");
        Self(health.0 / 10)
    }
}

#[test]
fn entities_of_a_key_are_in_order_wherever_their_rows_are() -> Result {
    let mut world = World::new();
    let [a, b, c, d] = [11, 25, 12, 13].map(|health| world.spawn(Health(health)));
    world.insert(a, Red)?;
    assert_eq!(world.index().get(&Band(1)), [a, c, d]);
    world.get_mut::<Health>(b).unwrap().0 = 19;
    world.despawn(c)?;
    let index = world.index();
    assert_eq!([index.get(&Band(1)), index.get(&Band(2))], [&[a, b, d][..], &[]]);
    assert_eq!(index.iter().count(), 1);
    Ok(())
}

#[test]
fn range_gives_the_keys_in_order_and_a_backward_one_gives_none() {
    let mut world = World::new();
    let [high, low, _, twin] = [70, 10, 40, 11].map(|health| world.spawn(Health(health)));
    let index = world.index::<Band>();
    let keys = |start: Bound<u32>, end: Bound<u32>| -> Vec<u32> {
        index.range((start.map(Band), end.map(Band))).map(|(key, _)| key.0).collect()
    };
    assert_eq!(keys(Unbounded, Unbounded), [1, 4, 7]);
    assert_eq!(keys(Included(1), Excluded(7)), [1, 4]);
    assert_eq!(keys(Excluded(1), Included(7)), [4, 7]);
    assert_eq!(keys(Included(4), Included(4)), [4]);
    for (start, end) in [(Excluded(4), Excluded(4)), (Included(4), Excluded(4)), (Included(7), Included(1))] {
        assert!(keys(start, end).is_empty());
    }
    assert_eq!(index.iter().next(), Some((&Band(1), &[low, twin][..])));
    assert_eq!(index.iter().next_back(), Some((&Band(7), &[high][..])));
}

#[test]
fn clash_of_a_unique_key_names_it_and_both_entities_and_leaves_the_index_right() -> Result {
    let mut world = World::new();
    let [first, second] = [10, 20].map(|health| world.spawn(Health(health)));
    assert_eq!([world.index().unique(&Band(1))?, world.index().unique(&Band(3))?], [Some(first), None]);
    world.get_mut::<Health>(second).unwrap().0 = 15;
    let words = ["Band(1)", &first.to_string(), &second.to_string()];
    assert_error(world.index().unique(&Band(1)), ErrorKind::NotSingle, &words);
    assert_eq!(world.index().get(&Band(1)), [first, second]);
    world.despawn(first)?;
    assert_eq!(world.index().unique(&Band(1))?, Some(second));
    Ok(())
}

#[test]
fn system_sees_the_plain_writes_of_earlier_systems_and_not_of_later_ones() {
    #[system(for_each)]
    fn heal(health: &mut Health) {
        health.0 += 10;
    }
    #[system]
    fn census(bands: Index<Band>, log: Res<Log>) {
        bands.iter().for_each(|(band, entities)| log.push(format!("{}:{}", band.0, entities.len())));
    }

    for threads in [1, 4] {
        let mut rig = Rig::on_threads(threads, (census().named("before"), heal, census().named("after")));
        rig.world.spawn_batch(vec![Health(0); 1000]);
        assert_eq!([rig.frame(), rig.frame()], ["0:1000 1:1000", "1:1000 2:1000"]);
        rig.schedule.dispatch(&mut rig.world).unwrap();
        assert_eq!(rig.world.index().get(&Band(3)).len(), 1000);
    }
}

#[test]
fn system_that_writes_the_component_keeps_the_index_of_the_start_of_its_run() {
    #[system(for_each)]
    fn crowd(health: &mut Health, bands: Index<Band>) {
        health.0 += bands.get(&Band::key(health)).len() as u32;
    }

    let mut rig = Rig::on_threads(4, crowd);
    rig.start([0; 300]);
    rig.frame();
    assert_eq!(rig.world.index().get(&Band(60)).len(), 300);
}

#[test]
fn hidden_entities_are_not_found() -> Result {
    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
    struct Shielded;
    impl IndexKey for Shielded {
        type Component = Shield;

        fn key(_: &Shield) -> Self {
            Self
        }
    }

    let mut world = World::new();
    let all @ [disabled, off, plain] = [(); 3].map(|()| world.spawn(Shield(0)));
    world.spawn((Shield(0), Prefab));
    assert_eq!(world.index().get(&Shielded), all);
    world.insert(disabled, Disabled)?;
    world.index::<Shielded>();
    world.set_enabled::<Shield>(off, false)?;
    assert_eq!(world.index().get(&Shielded), [plain]);
    world.remove::<Disabled>(disabled)?;
    world.set_enabled::<Shield>(off, true)?;
    assert_eq!(world.index().get(&Shielded), all);
    Ok(())
}

#[test]
fn entries_that_are_kept_do_not_follow_later_changes() {
    let mut world = World::new();
    let entity = world.spawn(Health(10));
    let before = world.index();
    world.get_mut::<Health>(entity).unwrap().0 = 20;
    assert_eq!([world.index().get(&Band(2)), before.get(&Band(1))], [[entity]; 2]);
}

#[test]
fn look_up_between_frames_leaves_the_checksum_as_it_is() -> Result {
    let mut rig = Rig::new(idle);
    let [entity] = rig.start([10]);
    let before = rig.world.checksum()?;
    assert_eq!(rig.world.index().get(&Band(1)), [entity]);
    assert_eq!(rig.world.checksum()?, before);
    Ok(())
}

#[test]
fn index_is_right_again_after_a_panic_in_the_key() {
    let mut world = World::new();
    let [first, second] = [10, 20].map(|health| world.spawn(Health(health)));
    world.index::<Band>();
    world.get_mut::<Health>(first).unwrap().0 = 30;
    world.get_mut::<Health>(second).unwrap().0 = u32::MAX;
    assert_eq!(panic_message(|| world.index::<Band>()), "planted");
    world.get_mut::<Health>(second).unwrap().0 = 31;
    assert!(world.index().iter().eq([(&Band(3), &[first, second][..])]));
}

#[test]
fn shrinking_gives_back_the_index_of_a_cleared_level() -> Result {
    let mut world = World::with_threads(1);
    world.spawn_batch((0..1000).map(|number| ecs_core::Name::new(format!("tile {number}"))));
    world.find("tile 7")?;
    let index = std::sync::Arc::downgrade(&world.index::<ecs_core::Name>());
    world.clear();
    world.shrink_to_fit();
    assert_eq!(index.upgrade().map_or(0, |entries| entries.iter().count()), 0);
    Ok(())
}
