//! Enabled bits, and the tags that hide an entity.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Rendezvous, assert_error, forced_world};

use crate::{Health, healths, play};

#[derive(Component, Clone, Debug, PartialEq)]
#[component(enableable)]
struct Shield(u32);

fn with_shield_off() -> (World, Entity) {
    let mut world = World::new();
    let entity = world.spawn(Shield(5));
    assert_eq!(world.is_enabled::<Shield>(entity), Some(true));
    world.set_enabled::<Shield>(entity, false).unwrap();
    (world, entity)
}

#[test]
fn off_component_leaves_queries_but_keeps_its_value() {
    let (mut world, entity) = with_shield_off();
    assert!(world.query::<&Shield>().is_empty() && world.has::<Shield>(entity));
    world.query_filtered_mut::<&mut Shield, Off<Shield>>().for_each(|shield| shield.0 += 1);
    assert_eq!(world.get(entity), Some(&Shield(6)));
    assert!(world.query::<(&Shield, Enabled<Shield>)>().iter().map(|(_, on)| on.get()).eq([false]));
}

#[test]
fn insert_switches_a_component_on() -> Result {
    let inserts: [fn(&mut World, Entity) -> Result; 4] = [
        |world, entity| world.insert(entity, Shield(9)),
        |world, entity| world.insert(entity, (Health(1), Shield(9))),
        |world, entity| crate::play(world, move |commands| commands.insert(entity, Shield(9))),
        |world, _| Ok(_ = world.insert_matching::<()>(Shield(9))),
    ];
    for insert in inserts {
        let (mut world, entity) = with_shield_off();
        insert(&mut world, entity)?;
        assert_eq!(world.query::<&Shield>().single()?, &Shield(9));
    }
    Ok(())
}

#[test]
fn bit_follows_its_entity() -> Result {
    let (mut world, entity) = with_shield_off();
    world.insert(entity, Health(1))?;
    world.remove_matching::<(), Health>();
    world.shrink_to_fit();
    assert_eq!(world.is_enabled::<Shield>(entity), Some(false));
    Ok(())
}

#[test]
fn new_component_is_on_even_in_the_row_of_an_off_one() -> Result {
    let (mut world, entity) = with_shield_off();
    world.remove::<Shield>(entity)?;
    world.insert(entity, Shield(1))?;
    assert_eq!(world.is_enabled::<Shield>(entity), Some(true));
    Ok(())
}

#[test]
fn rows_of_one_chunk_can_be_switched_from_many_threads() -> Result {
    #[system(for_each)]
    fn keep_thirds(shield: &Shield, mut switch: EnabledMut<Shield>, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        switch.set(shield.0.is_multiple_of(3));
    }

    for threads in [1, 2, 8] {
        let mut world = forced_world(threads);
        world.insert_resource(Rendezvous::new(threads));
        world.spawn_batch((0..300).map(Shield));
        world.run_system(keep_thirds)?;
        assert!(world.query::<&Shield>().iter().map(|shield| shield.0).eq((0..300).step_by(3)));
    }
    Ok(())
}

#[test]
fn runs_of_on_rows_may_begin_and_end_anywhere_around_a_chunk_border() -> Result {
    let borders = [0, 1, 63, 64, 127, 128, 129, 255, 256, 383, 384];
    let mut world = World::with_threads(1);
    let entities = world.spawn_batch((0..384).map(Shield));
    for on in borders.iter().flat_map(|&start| borders.map(|end| start..end)) {
        (0..).zip(&entities).try_for_each(|(row, &entity)| world.set_enabled::<Shield>(entity, on.contains(&row)))?;
        assert!(world.query::<&Shield>().iter().map(|shield| shield.0).eq(on.clone()), "{on:?}");
        assert_eq!(world.query_filtered::<(), Off<Shield>>().count(), 384 - on.len());
    }
    Ok(())
}

#[test]
fn command_switches_a_bit_also_on_a_pending_entity() -> Result {
    let (mut world, entity) = with_shield_off();
    play(&mut world, move |commands| {
        commands.set_enabled::<Shield>(entity, true);
        let pending = commands.spawn(Shield(1));
        commands.set_enabled::<Shield>(pending, false);
    })?;
    assert_eq!((world.query::<&Shield>().single()?, world.len()), (&Shield(5), 2));
    Ok(())
}

#[test]
fn switching_what_is_absent_or_has_no_bit_is_an_error() {
    let mut world = World::new();
    let entity = world.spawn(Health(1));
    assert_error(world.set_enabled::<Shield>(entity, false), ErrorKind::MissingComponent, &["Shield", "0v1"]);
    assert_error(world.set_enabled::<Health>(entity, false), ErrorKind::NotEnableable, &["Health", "enableable"]);
    let played = play(&mut world, move |commands| {
        commands.set_enabled::<Shield>(entity, false);
        commands.spawn(Health(2));
    });
    assert_error(played, ErrorKind::MissingComponent, &["recorder", "Shield"]);
    assert_eq!(healths(&world), [1, 2]);
}

#[test]
fn whole_query_changes_honour_the_bits() {
    let (mut world, off) = with_shield_off();
    world.spawn(Shield(1));
    assert_eq!(world.despawn_matching::<With<Shield>>(), 1);
    assert!(world.contains(off) && world.len() == 1);
}

#[test]
fn hidden_entities_match_only_queries_that_ask_for_each_of_their_tags() -> Result {
    let mut world = World::new();
    let [plain, disabled, prefab] = [world.spawn(()), world.spawn(Disabled), world.spawn(Prefab)];
    let both = world.spawn((Disabled, Prefab));
    assert!(world.query::<(Entity, Has<Disabled>)>().iter().eq([(plain, false)]));
    assert!(world.query_filtered::<Entity, With<Disabled>>().iter().eq([disabled]));
    assert!(world.query_filtered::<Entity, Allow<Prefab>>().iter().eq([plain, prefab]));
    assert_eq!(world.matching(&QueryDesc::new().with::<Prefab>().allow::<Disabled>())?, [prefab, both]);
    Ok(())
}

#[test]
fn disabled_entity_is_open_to_direct_access_and_returns_without_its_tag() -> Result {
    let mut world = World::new();
    let entity = world.spawn((Health(1), Disabled));
    world.get_mut::<Health>(entity).unwrap().0 = 2;
    assert!(healths(&world).is_empty() && world.query::<&Health>().get(entity).is_none());
    world.remove::<Disabled>(entity)?;
    assert_eq!(healths(&world), [2]);
    Ok(())
}
