use std::collections::BTreeMap;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::game::{Blue, Game, Grave, Input, Name, Position, Red, Target, Witness, types};
use crate::{FORMATS, assert_error};

fn reloaded(world: &mut World, saving: &SaveTypes, loading: &SaveTypes, format: Format) -> World {
    let mut loaded = World::new();
    loaded.load((), loading, &world.save((), saving, format).unwrap()).unwrap();
    loaded
}

fn round_trip<T: Component + Serialize + DeserializeOwned>(value: T, format: Format) -> ecs_core::Result<T> {
    let (types, mut world) = (SaveTypes::new().component::<T>("value"), World::new());
    let entity = world.spawn(value);
    let save = world.save((), &types, format)?;
    world.load((), &types, &save).unwrap();
    world.remove(entity)
}

#[test]
fn random_games_saved_at_random_points_go_on_exactly() {
    for seed in 0..24 {
        let (format, tick) = (FORMATS[seed as usize % 2], Rng::new(seed).range(0..30));
        let (mut straight, mut loaded) = (Game::new(seed, 1), Game::new(seed + 1, 1));
        straight.play_to(tick);
        loaded.play_to(seed % 3);
        let save = straight.world.save(&mut straight.schedule, &types(), format).unwrap();
        loaded.world.load(&mut loaded.schedule, &types(), &save).unwrap();
        assert!(loaded.world.save(&mut loaded.schedule, &types(), format).unwrap() == save, "seed {seed}");

        // What was loaded can be rolled back too.
        let snapshot = loaded.world.snapshot(&mut loaded.schedule).unwrap();
        loaded.frame(99);
        loaded.world.restore(&mut loaded.schedule, &snapshot).unwrap();

        straight.play_to(tick + 25);
        loaded.play_to(tick + 25);
        assert_eq!(straight.world.diff(&loaded.world).unwrap(), None, "seed {seed}");
        assert_eq!(straight.describe(), loaded.describe(), "seed {seed}");
    }
}

#[test]
fn types_can_be_renamed_migrated_and_discarded() {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    struct Place {
        x: f64,
        floor: u8,
    }

    let newer = SaveTypes::new()
        .component::<Place>("place")
        .component::<Name>("title")
        .resource::<Witness>("witness")
        .migrate("position", |(x, _): (f32, f32)| Place { x: x.into(), floor: 1 })
        .migrate("input", |number: u64| Witness(number + 1))
        .rename("name", "title")
        .discard("red")
        .discard("grave");
    for format in FORMATS {
        let mut world = World::new();
        let entities = [
            world.spawn((Position(1.5, 0.0), Name("a".into()), Red)),
            world.spawn((Position(2.5, 0.0), Name("b".into()))),
        ];
        // What is left of this one has nothing to wait for any more, and its first table has an unknown type.
        let remains = world.spawn((Grave(1), Blue));
        world.despawn(remains).unwrap();
        world.insert_resource(Input(4));

        let loaded = reloaded(&mut world, &types(), &newer, format);
        let rows: Vec<_> = loaded
            .query::<(Entity, &Place, &Name)>()
            .iter()
            .map(|(id, place, name)| (id, place.x, place.floor, &*name.0))
            .collect();
        assert_eq!(rows, [(entities[0], 1.5, 1, "a"), (entities[1], 2.5, 1, "b")]);
        assert_eq!((loaded.len(), loaded.resource()), (2, Some(&Witness(5))));
    }
}

#[test]
fn renamed_system_keeps_its_locals_and_a_renamed_startup_system_does_not_run_again() {
    #[system]
    fn count(mut turns: Local<u64>, mut input: ResMut<Input>) {
        *turns += 1;
        input.0 = *turns;
    }

    #[system(group = Startup)]
    fn set_up(mut commands: Commands) {
        commands.spawn(Red);
    }

    let (mut world, mut old, mut new) = (World::new(), Schedule::new(), Schedule::new());
    world.insert_resource(Input(0));
    old.add((count.named("old"), set_up.named("old setup"))).run(&mut world).unwrap();
    let save = world.save(&mut old, &types(), Format::Binary).unwrap();
    world.load(new.add((count.named("new"), set_up)), &types().rename_system("old", "new"), &save).unwrap();
    new.run(&mut world).unwrap();
    assert_eq!((world.resource(), world.len()), (Some(&Input(2)), 1));
}

#[test]
fn schedule_that_a_load_was_not_given_does_not_set_the_game_up_again() -> ecs_core::Result {
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    struct Level;

    #[system]
    fn build(mut commands: Commands) {
        commands.spawn(Blue);
    }

    #[system(group = Startup)]
    fn set_up(mut commands: Commands) {
        commands.spawn(Red);
    }

    let types = types().resource::<ecs_core::state::State<Level>>("level");
    let game = || {
        let mut schedule = Schedule::new();
        schedule.add(set_up).add_state(Level).on_enter(Level, build);
        schedule
    };
    let (mut world, mut first) = (World::new(), game());
    first.run(&mut world)?;
    for format in FORMATS {
        let save = world.save(&mut first, &types, format)?;
        for schedule in [&mut game(), &mut first] {
            let mut later = World::new();
            later.load((), &types, &save)?;
            schedule.run(&mut later)?;
            assert_eq!(later.len(), 2);
            // One that the saved game never had still runs.
            Schedule::new().add(set_up.named("other")).run(&mut later)?;
            assert_eq!(later.len(), 3);
        }

        // The next save keeps the knowledge, and a restore to before the load drops it.
        let (mut later, mut schedule) = (World::new(), game());
        let before = later.snapshot(())?;
        later.load((), &types, &save)?;
        let again = later.save(&mut schedule, &types, format)?;
        later.load(&mut schedule, &types, &again)?;
        schedule.run(&mut later)?;
        assert_eq!(later.len(), 2);
        later.load((), &types, &save)?;
        later.restore((), &before)?;
        game().run(&mut later)?;
        assert_eq!(later.len(), 2);
    }
    Ok(())
}

#[test]
fn load_removes_only_the_resources_that_the_saved_game_lacked() {
    #[derive(Resource, Serialize, Deserialize)]
    struct AddedInAnUpdate;

    let save = World::new().save((), &types(), Format::Json).unwrap();
    let mut world = World::new();
    world.insert_resource(Input(1));
    world.insert_resource(AddedInAnUpdate);
    world.load((), &types().resource::<AddedInAnUpdate>("new"), &save).unwrap();
    assert!(world.resource::<Input>().is_none() && world.resource::<AddedInAnUpdate>().is_some());
}

#[test]
fn type_without_a_name_is_an_error_unless_left_out() {
    let (few, mut world) = (SaveTypes::new().component::<Red>("red"), World::new());
    let entity = world.spawn((Red, Blue));
    world.insert_resource(Input(1));
    assert_error(world.save((), &few, Format::Json), ErrorKind::NotSavable, &["Blue`", "SaveTypes::component"]);
    world.leave_out_component(|| Blue);
    assert_error(world.save((), &few, Format::Json), ErrorKind::NotSavable, &["Input`", "SaveTypes::resource"]);
    world.leave_out_resource::<Input>();
    let loaded = reloaded(&mut world, &few, &few, Format::Json);
    assert!(loaded.has::<Red>(entity) && !loaded.has::<Blue>(entity));
}

#[test]
fn empty_table_needs_names_too_and_keeps_its_place() {
    let (few, mut world) = (SaveTypes::new().component::<Red>("red"), World::new());
    let entity = world.spawn((Red, Blue));
    world.remove::<Blue>(entity).unwrap();
    for format in FORMATS {
        assert_error(world.save((), &few, format), ErrorKind::NotSavable, &["Blue`", "SaveTypes::component"]);
        world.save_entities(&[entity], &few, format).unwrap();
        assert_eq!(reloaded(&mut world, &types(), &types(), format).checksum().unwrap(), world.checksum().unwrap());
    }
    world.leave_out_component(|| Blue);
    let save = world.save((), &few, Format::Binary).unwrap();
    let checksum = world.checksum().unwrap();
    world.load((), &few, &save).unwrap();
    assert_eq!(world.checksum().unwrap(), checksum);
}

#[test]
fn left_out_component_comes_back_as_its_stand_in() {
    #[derive(Component, Debug, Default, PartialEq)]
    #[component(enableable)]
    struct Sprite(u32);

    #[system]
    fn recruit(mut commands: Commands<BeginSimulation>) {
        commands.spawn(Sprite(5));
    }

    for format in FORMATS {
        let mut world = World::new();
        world.leave_out_component(Sprite::default);
        let knight = world.spawn((Red, Sprite(4)));
        world.set_enabled::<Sprite>(knight, false).unwrap();
        world.run_system(recruit).unwrap();
        let (checksum, save) = (world.checksum().unwrap(), world.save((), &types(), format).unwrap());
        world.load((), &types(), &save).unwrap();
        assert_eq!((world.get(knight), world.is_enabled::<Sprite>(knight)), (Some(&Sprite(0)), Some(false)));
        assert_eq!(world.checksum().unwrap(), checksum);
        Schedule::new().run(&mut world).unwrap();
        assert_eq!(world.query::<&Sprite>().single().unwrap(), &Sprite(0));
        let copy = world.load_entities(&types(), &save).unwrap()[&knight];
        assert!(world.has::<Sprite>(copy));
    }
}

#[test]
fn json_holds_a_generators_key_as_text() {
    #[derive(Resource, Serialize, Deserialize)]
    struct Dice(Rng);

    let mut world = World::new();
    world.insert_resource(Dice(Rng::new((1 << 60) + 1)));
    let save = world.save((), &SaveTypes::new().resource::<Dice>("dice"), Format::Json).unwrap();
    assert!(String::from_utf8(save).unwrap().contains("\"key\":\"0x1000000000000001\""));
}

#[test]
fn pending_closure_is_an_error_that_names_its_system() {
    #[system]
    fn procrastinate(mut commands: Commands<BeginSimulation>) {
        commands.queue(|world| _ = world.spawn(Red));
    }

    let mut world = World::new();
    world.run_system(procrastinate).unwrap();
    assert_error(
        world.save((), &types(), Format::Binary),
        ErrorKind::NotSavable,
        &["procrastinate", "within the frame"],
    );
}

#[test]
fn loaded_commands_run_hooks() {
    #[derive(Component, Serialize, Deserialize)]
    #[component(on_add = note::<1>, on_replace = note::<2>, on_remove = note::<3>)]
    struct Noted(String);

    fn note<const DIGIT: u64>(mut hook: Hook) {
        hook.queue(|world| world.resource_mut::<Input>().map_or((), |input| input.0 = input.0 * 10 + DIGIT));
    }

    #[system]
    fn record(mut commands: Commands<BeginSimulation>) {
        let entity = commands.spawn(Noted("first".into()));
        commands.insert(entity, Noted("second".into()));
        commands.remove::<Noted>(entity);
    }

    let (types, mut world) = (types().component::<Noted>("noted"), World::new());
    world.insert_resource(Input(0));
    world.run_system(record).unwrap();
    let mut loaded = reloaded(&mut world, &types, &types, Format::Json);
    Schedule::new().run(&mut loaded).unwrap();
    assert_eq!(loaded.resource(), Some(&Input(123)));
}

#[test]
fn nan_infinity_and_awkward_floats_come_back() {
    #[derive(Component, Debug, Serialize, Deserialize)]
    enum Floats {
        All { single: Vec<f32>, double: Option<f64>, by_id: BTreeMap<Entity, (f32,)> },
    }

    let single = vec![f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 7.038531e-26, f32::MAX, 1e-45];
    let floats = || Floats::All {
        single: single.clone(),
        double: Some(f64::NAN),
        by_id: [(Entity::DANGLING, (f32::INFINITY,))].into(),
    };
    for format in FORMATS {
        assert_eq!(format!("{:?}", round_trip(floats(), format).unwrap()), format!("{:?}", floats()));
    }
}

#[test]
fn value_that_a_format_would_lose_is_refused_when_saving() {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    struct Maybe(Option<Option<u8>>);

    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(f32),
    }

    assert_error(
        round_trip(Maybe(Some(None)), Format::Json),
        ErrorKind::NotSavable,
        &["Maybe` of entity 0v1", "`None`"],
    );
    assert_eq!(round_trip(Maybe(Some(None)), Format::Binary).unwrap(), Maybe(Some(None)));
    assert_error(round_trip(Loose::Number(f32::NAN), Format::Json), ErrorKind::NotSavable, &["would not load"]);
    assert_eq!(round_trip(Loose::Number(1.5), Format::Json).unwrap(), Loose::Number(1.5));
}

#[test]
#[should_panic(expected = "\"red\" is in the `SaveTypes` twice")]
fn one_name_for_two_types_panics() {
    _ = SaveTypes::new().component::<Red>("red").component::<Target>("red");
}

#[test]
fn save_of_a_system_that_was_always_skipped_does_not_depend_on_threads() {
    #[derive(Component)]
    struct Absent;
    #[system]
    fn steer(_: Single<&Absent>) {}

    let [alone, shared] = [World::with_threads(1), ecs_tests::forced_world(2)].map(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(steer);
        (0..3).for_each(|_| schedule.run(&mut world).unwrap());
        String::from_utf8(world.save(&mut schedule, &SaveTypes::new(), Format::Json).unwrap()).unwrap()
    });
    assert_eq!(alone, shared);
}

#[test]
fn shared_values_that_a_placeholder_makes_equal_end_in_one_table() -> ecs_core::Result {
    #[derive(Component, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
    #[component(shared)]
    struct Squad(Entity);
    #[derive(Resource, serde::Serialize, serde::Deserialize)]
    struct Leader(Entity);
    #[system]
    fn recruit(mut leader: ResMut<Leader>, mut commands: Commands) {
        leader.0 = commands.spawn(()).placeholder();
        commands.spawn(Squad(leader.0));
    }
    #[system]
    fn join(world: &mut World) {
        world.spawn(Squad(world.resource::<Leader>().unwrap().0));
    }

    let (mut world, mut loaded) = (World::new(), World::new());
    world.insert_resource(Leader(Entity::DANGLING));
    Schedule::new().add((recruit, join)).run(&mut world)?;
    assert_eq!(Vec::from_iter(world.tables().map(|table| table.rows()).filter(|&rows| rows > 1)), [2]);
    let types = SaveTypes::new().component::<Squad>("squad").resource::<Leader>("leader");
    loaded.load((), &types, &world.save((), &types, Format::Binary)?)?;
    assert_eq!(loaded.checksum()?, world.checksum()?);
    Ok(())
}

#[test]
fn type_can_be_both_a_playback_point_and_a_resource() {
    #[derive(PlaybackPoint, Resource, Debug, PartialEq, Serialize, Deserialize)]
    struct Turn(u32);

    let point_first = SaveTypes::new().playback_point::<Turn>("turn").resource::<Turn>("turn");
    let point_last = SaveTypes::new().resource::<Turn>("turn").playback_point::<Turn>("turn");
    for (types, format) in [&point_first, &point_last].into_iter().flat_map(|types| FORMATS.map(|one| (types, one))) {
        let mut world = World::new();
        world.insert_resource(Turn(7));
        assert_eq!(reloaded(&mut world, types, types, format).resource(), Some(&Turn(7)));
    }
}

#[test]
fn component_that_was_off_does_not_come_on_when_it_stops_being_enableable() {
    #[derive(Component, Serialize, Deserialize)]
    #[component(enableable)]
    struct OldStunned(u32);
    #[derive(Component, Serialize, Deserialize)]
    #[component(sparse)]
    struct Stunned(u32);

    let (old, new) =
        (SaveTypes::new().component::<OldStunned>("stunned"), SaveTypes::new().component::<Stunned>("stunned"));
    for format in [Format::Binary, Format::Json] {
        let mut world = World::with_threads(1);
        let units = world.spawn_batch([OldStunned(3), OldStunned(0)]);
        world.set_enabled::<OldStunned>(units[1], false).unwrap();
        let save = world.save((), &old, format).unwrap();

        for outcome in [World::new().load((), &new, &save), World::new().load_entities(&new, &save).map(drop)] {
            ecs_tests::assert_error(outcome, ecs_core::ErrorKind::InvalidSave, &["stunned", "is not enableable"]);
        }
    }
}
