//! Saves of sparse components, and of games whose types have since gained or lost an option.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{ErrorKind, Observer, Result};
use ecs_tests::{Log, assert_error};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{FORMATS, numbers, order};

numbers!(
    Mass,
    Plain,
    #[component(sparse)]
    Wet,
    #[component(shared)]
    Team,
    #[require(Mass = Mass(5), Wet = Wet(6), Team = Team(7))]
    Ship,
);

fn base() -> SaveTypes {
    SaveTypes::new().component::<Mass>("mass").component::<Team>("team")
}

/// Saves a world with `Old`, and gives it to `check` as loaded with `New` in its place, in each form and each way.
fn reload<Old, New>(world: &mut World, check: impl Fn(&World, &dyn Fn(Entity) -> Entity))
where
    Old: Component + Serialize + for<'a> Deserialize<'a>,
    New: Component + Serialize + for<'a> Deserialize<'a>,
{
    let types = base().component::<New>("it");
    for format in FORMATS {
        let save = world.save((), &base().component::<Old>("it"), format).unwrap();
        let (mut whole, mut added) = (World::new(), World::new());
        whole.load((), &types, &save).unwrap();
        check(&whole, &|entity| entity);
        let ids = added.load_entities(&types, &save).unwrap();
        check(&added, &|entity| ids[&entity]);
    }
}

#[test]
fn a_load_fills_in_what_became_required_and_keeps_what_was_saved() {
    let mut world = World::new();
    let all = [world.spawn(Plain(0)), world.spawn((Plain(0), Mass(1), Team(2))), world.spawn((Plain(0), Prefab))];
    let bystander = world.spawn(Mass(0));
    reload::<Plain, Ship>(&mut world, |world, id| {
        let parts = |one| {
            [world.get::<Mass>(one).unwrap().0, world.get::<Wet>(one).unwrap().0, world.get::<Team>(one).unwrap().0]
        };
        assert_eq!(all.map(id).map(parts), [[5, 6, 7], [1, 6, 2], [5, 6, 7]]);
        assert_eq!(world.query::<&Ship>().with_shared(&Team(7)).count(), 1);
        assert!(!world.has::<Wet>(id(bystander)));
    });
}

#[test]
fn a_load_fills_in_only_for_the_rows_with_the_sparse_component() {
    numbers!(
        #[component(sparse)]
        #[require(Mass = Mass(5))]
        Frozen
    );
    let mut world = World::new();
    let all = [world.spawn(()), world.spawn(Wet(1)), world.spawn(())];
    reload::<Wet, Frozen>(&mut world, |world, id| {
        assert_eq!(all.map(|entity| world.get(id(entity))), [None, Some(&Mass(5)), None]);
    });
}

#[test]
fn a_load_gives_a_despawned_entity_nothing() {
    numbers!(
        #[component(cleanup)]
        Old,
        #[component(cleanup)]
        #[require(Mass)]
        New
    );
    let mut world = World::new();
    let all = [world.spawn(Old(0)), world.spawn(Old(0))];
    world.despawn(all[0]).unwrap();
    reload::<Old, New>(&mut world, |world, id| assert_eq!(all.map(|one| world.has::<Mass>(id(one))), [false, true]));
}

#[test]
fn filled_in_parts_are_announced_by_load_entities_but_not_by_load() -> Result {
    let mut world = World::new();
    world.spawn(Plain(0));
    let save = world.save((), &base().component::<Plain>("it"), Format::Binary)?;
    let (log, types) = (Log::default(), base().component::<Ship>("it"));
    let heard = log.clone();
    world.add_observer(Observer::<Mass>::new().on_add(move |hook| heard.push(hook.world().has::<Wet>(hook.entity()))));
    world.load((), &types, &save)?;
    assert_eq!(log.take(), "");
    world.load_entities(&types, &save)?;
    assert_eq!(log.take(), "true");
    Ok(())
}

#[test]
fn a_reader_of_changes_hears_of_what_a_load_filled_in() -> Result {
    #[system]
    fn count(
        masses: Query<(), Added<Mass>>,
        wet: Query<(), Added<Wet>>,
        chunks: Query<(), ChunkChanged<Wet>>,
        log: Res<Log>,
    ) {
        log.push(format!("{} {} {}", masses.count(), wet.count(), chunks.count()));
    }
    for format in FORMATS {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.leave_out_resource::<Log>();
        let (log, types) = (Log::of(&mut world), || base().component::<Wet>("wet"));
        world.spawn(Plain(0));
        schedule.add(count).run(&mut world)?;
        let save = world.save(&mut schedule, &types().component::<Plain>("it"), format)?;
        world.load(&mut schedule, &types().component::<Ship>("it"), &save)?;
        schedule.run(&mut world)?;
        assert_eq!(log.take(), "0 0 0 1 1 1", "{format:?}");
    }
    Ok(())
}

#[test]
fn waiting_commands_keep_their_sparse_values_and_bring_what_is_required() -> Result {
    #[system]
    fn record(all: Query<Entity, With<Mass>>, mut commands: Commands<BeginSimulation>) {
        for entity in &all {
            commands.remove::<Wet>(entity);
            commands.insert(entity, Ship(1));
            commands.spawn((Ship(2), Wet(3)));
            commands.spawn(Wet(4));
        }
    }
    let types = base().component::<Wet>("wet").component::<Ship>("ship");
    for format in FORMATS {
        let (mut world, mut later, mut schedule) = (World::new(), World::new(), Schedule::new());
        world.spawn((Mass(0), Wet(0)));
        schedule.add(record).run(&mut world)?;
        let save = world.save(&mut schedule, &types, format)?;
        schedule.run(&mut world)?;
        later.load(&mut schedule, &types, &save)?;
        schedule.run(&mut later)?;
        assert_eq!(later.diff(&world)?, None);
        assert_eq!(Vec::from_iter(later.query::<&Wet>().iter().map(|wet| wet.0)), [6, 3, 4]);
    }
    Ok(())
}

#[test]
fn a_component_can_become_sparse_and_stop_being_so() {
    let (mut in_tables, mut sparse) = (World::new(), World::new());
    let all =
        [&mut in_tables, &mut sparse].map(|world| world.spawn_batch((0..300).map(|row| (Mass(row), Team(row % 2)))));
    let some = || all[0].iter().copied().zip(0..).step_by(3);
    in_tables.insert_batch(some().map(|(entity, row)| (entity, Plain(row)))).unwrap();
    sparse.insert_batch(some().map(|(entity, row)| (entity, Wet(row)))).unwrap();
    reload::<Plain, Wet>(&mut in_tables, |world, id| {
        assert!(some().all(|(entity, row)| world.get(id(entity)) == Some(&Wet(row))));
        assert_eq!(world.query::<&Wet>().with_shared(&Team(1)).count(), 50);
    });
    reload::<Wet, Plain>(&mut sparse, |world, id| {
        assert!(some().all(|(entity, row)| world.get(id(entity)) == Some(&Plain(row))));
        assert_eq!(world.query::<&Plain>().with_shared(&Team(1)).count(), 50);
    });
}

#[test]
fn a_cleanup_component_that_changes_its_storage_still_keeps_its_entity() {
    numbers!(
        #[component(cleanup)]
        InTable,
        #[component(cleanup, sparse)]
        Outside
    );
    let (mut in_table, mut sparse) = (World::new(), World::new());
    in_table.spawn_batch([InTable(1), InTable(2)]);
    sparse.spawn_batch([Outside(1), Outside(2)]);
    [&mut in_table, &mut sparse].into_iter().for_each(World::clear);
    reload::<InTable, Outside>(&mut in_table, |world, _| {
        assert_eq!(world.query::<(&Outside, &Despawned)>().count(), 2)
    });
    reload::<Outside, InTable>(&mut sparse, |world, _| assert_eq!(world.query::<(&InTable, &Despawned)>().count(), 2));
}

#[test]
fn a_sparse_component_can_become_shared() {
    numbers!(
        #[component(shared)]
        Side
    );
    let mut world = World::new();
    world.spawn_batch([1, 2, 1].map(|side| (Wet(side), Team(side))));
    world.spawn(Team(1));
    reload::<Wet, Side>(&mut world, |world, _| assert_eq!(world.query::<&Team>().with_shared(&Side(1)).count(), 2));
}

#[test]
fn ids_in_a_sparse_component_are_translated() -> Result {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    #[component(sparse)]
    struct Aims(Entity);
    let (mut world, types) = (World::new(), base().component::<Aims>("aims"));
    let all = world.spawn_batch((0..4).map(Mass));
    world.insert_batch([(all[0], Aims(all[1])), (all[2], Aims(all[3])), (all[3], Aims(all[0]))])?;
    for format in FORMATS {
        let save = world.save_entities(&all[1..], &types, format)?;
        let ids = world.load_entities(&types, &save)?;
        let expected = [None, Some(&Aims(ids[&all[3]])), Some(&Aims(Entity::DANGLING))];
        assert_eq!([1, 2, 3].map(|row| world.get(ids[&all[row]])), expected);
    }
    Ok(())
}

#[test]
fn a_sparse_type_needs_a_name_only_while_a_saved_entity_has_it() -> Result {
    let mut world = World::new();
    let [dry, wet] = [world.spawn(Mass(0)), world.spawn((Mass(0), Wet(0)))];
    assert_error(world.save((), &base(), Format::Binary), ErrorKind::NotSavable, &["Wet"]);
    world.save_entities(&[dry], &base(), Format::Binary)?;
    world.remove::<Wet>(wet)?;
    let named = world.save((), &base().component::<Wet>("wet"), Format::Binary)?;
    for save in [named, world.save((), &base(), Format::Binary)?] {
        let mut later = World::new();
        later.load((), &base(), &save)?;
        assert_eq!(later.diff(&world)?, None);
    }
    Ok(())
}

#[test]
fn a_sparse_type_can_be_discarded_migrated_or_left_out() -> Result {
    let mut world = World::new();
    let all = [world.spawn(Mass(0)), world.spawn((Mass(0), Wet(1)))];
    for format in FORMATS {
        let (save, mut later) = (world.save((), &base().component::<Wet>("wet"), format)?, World::new());
        later.load((), &base().discard("wet"), &save)?;
        assert_eq!((order(&later), later.query::<&Wet>().count()), (all.to_vec(), 0));
        later.load((), &base().component::<Wet>("new").migrate("wet", |Plain(old)| Wet(old + 1)), &save)?;
        assert_eq!(all.map(|entity| later.get(entity)), [None, Some(&Wet(2))]);
        later.leave_out_component(|| Wet(9));
        let save = later.save((), &base(), format)?;
        later.load((), &base(), &save)?;
        assert_eq!(all.map(|entity| later.get(entity)), [None, Some(&Wet(9))]);
    }
    Ok(())
}

/// Loads a save of three entities, of which the first and the last are wet, after an edit of that column.
fn load_edited(edit: impl Fn(&mut Value)) -> Result<Vec<Option<u32>>> {
    let (mut world, types) = (World::new(), base().component::<Wet>("wet"));
    let all = [world.spawn(Wet(1)), world.spawn(()), world.spawn(Wet(2))];
    let mut save: Value = serde_json::from_slice(&world.save((), &types, Format::Json)?).unwrap();
    edit(&mut save["tables"][0]["columns"][0]);
    world.load((), &types, save.to_string().as_bytes())?;
    Ok(all.map(|entity| world.query::<&Wet>().get(entity).map(|wet| wet.0)).to_vec())
}

#[test]
fn the_owners_in_a_json_save_can_be_edited() -> Result {
    assert_eq!(load_edited(|column| column["only"] = json!(["1v1", "0v1"]))?, [Some(2), Some(1), None]);
    let for_all = |column: &mut Value| *column = json!({ "type": "wet", "values": [7, 8, 9] });
    assert_eq!(load_edited(for_all)?, [Some(7), Some(8), Some(9)]);
    Ok(())
}

#[test]
fn a_bad_list_of_owners_is_refused() {
    for only in [json!(["0v1", "0v1"]), json!(["0v1", "9v1"]), json!(["0v1", "1v2"]), json!(["0v1"]), json!([])] {
        assert_error(load_edited(|column| column["only"] = only.clone()), ErrorKind::InvalidSave, &["wet"]);
    }
}
