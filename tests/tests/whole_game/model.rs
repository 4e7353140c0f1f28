//! States, delayed commands and tasks together, against a model, through every way in which an entity comes and goes.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes, Scene};
use ecs_core::state::{Scoped, State};
use ecs_core::task::{Task, Tasks};
use ecs_core::{Observer, Result};
use ecs_tests::{forced_world, play};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::tasks::Square;
use crate::{Number, Screen, ask, ms};

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(cleanup)]
struct Handle;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Seed(u32, Screen);

#[derive(Clone, Copy, Debug)]
enum Step {
    Spawn(u8, Screen),
    SpawnLater(u64, Screen),
    StartTask(u64, Screen),
    Ask(Screen),
    Pause(bool),
    Frame,
    Clear,
    Rollback,
    Reload(bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let screen = || prop::sample::select(&[Screen::Menu, Screen::Level, Screen::Credits][..]);
    let step = prop_oneof![
        6 => (0..10u8, screen()).prop_map(|(way, scope)| Step::Spawn(way, scope)),
        4 => (0..5u64, screen()).prop_map(|(frames, scope)| Step::SpawnLater(frames, scope)),
        3 => (0..5u64, screen()).prop_map(|(frames, scope)| Step::StartTask(frames, scope)),
        3 => screen().prop_map(Step::Ask),
        1 => any::<bool>().prop_map(Step::Pause),
        8 => Just(Step::Frame),
        1 => Just(Step::Clear),
        2 => Just(Step::Rollback),
        2 => any::<bool>().prop_map(Step::Reload),
    ];
    prop::collection::vec(step, 0..50)
}

fn types() -> SaveTypes {
    let types = SaveTypes::new().component::<Number>("number").component::<Handle>("handle").component::<Seed>("seed");
    types.resource::<State<Screen>>("screen").component::<Scoped<Screen>>("scoped").component::<Task<Square>>("task")
}

fn game(threads: usize) -> (World, Schedule) {
    #[system(for_each)]
    fn receive(entity: Entity, task: &Task<Square>, tasks: Tasks, mut commands: Commands) -> Result {
        if let Some(&square) = tasks.result(task)? {
            commands.insert(entity, Number(square));
            commands.remove::<Task<Square>>(entity);
        }
        Ok(())
    }
    #[system]
    fn greet(#[arg] screen: Screen, mut commands: Commands) {
        commands.spawn((Number(0), Scoped(screen)));
    }
    let (mut world, mut schedule) = (forced_world(threads), Schedule::new());
    world.time_mut().set_delta(ms(10));
    world.add_observer(Observer::<Seed>::new().on_add(|mut hook| {
        let &Seed(number, scope) = hook.world().get(hook.entity()).unwrap();
        hook.queue(move |world| _ = world.spawn((Number(number), Scoped(scope))));
    }));
    schedule.add_state(Screen::Menu).add(receive);
    [Screen::Menu, Screen::Level, Screen::Credits]
        .into_iter()
        .for_each(|screen| _ = schedule.on_enter(screen, greet(screen)));
    schedule.run(&mut world).unwrap();
    (world, schedule)
}

fn spawn(world: &mut World, way: u8, number: u32, scope: Screen) -> Result {
    let bundle = (Number(number), Scoped(scope));
    match way {
        0 => _ = world.spawn(bundle),
        1 => _ = world.spawn_batch([bundle]),
        2 => play(world, move |commands| _ = commands.spawn(bundle))?,
        3 => _ = world.spawn((bundle, Disabled)),
        4 => _ = world.spawn((bundle, Handle)),
        5 => _ = world.spawn(Seed(number, scope)),
        6 => {
            let prefab = world.spawn((bundle, Prefab));
            world.instantiate(prefab)?;
        }
        7 => {
            let mut other = World::with_threads(1);
            let entity = other.spawn(bundle);
            world.load_entities(&types(), &other.save_entities(&[entity], &types(), Format::Binary)?)?;
        }
        8 => {
            world.spawn(Number(number));
            world.insert_matching::<(With<Number>, Without<Scoped<Screen>>)>(Scoped(scope));
        }
        _ => {
            let text = format!(r#"(entities: [(components: {{ "number": {number}, "scoped": {scope:?} }})])"#);
            world.spawn_scene(&Scene::new("model", text)?, &types())?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Model {
    /// Each number with its scope, and the frame from which it shows.
    living: Vec<(u32, Screen, u64)>,
    /// Each with the game time at which it is due, in frames.
    delayed: Vec<(u32, Screen, u64)>,
    frame: u64,
    time: u64,
    is_paused: bool,
}

fn check(steps: &[Step], threads: usize) -> Result<u64> {
    let ((mut world, mut schedule), mut current, mut wanted) = (game(threads), Screen::Menu, Screen::Menu);
    let mut model = Model { living: vec![(0, current, 0)], frame: 1, ..Model::default() };
    for (number, &step) in (1..).zip(steps) {
        match step {
            Step::Spawn(way, scope) => {
                spawn(&mut world, way, number, scope)?;
                model.living.push((number, scope, 0));
            }
            Step::SpawnLater(frames, scope) => {
                play(&mut world, move |commands| {
                    commands.after(ms(10 * frames)).spawn((Number(number), Scoped(scope)))
                })?;
                model.delayed.push((number, scope, model.time + frames));
            }
            Step::StartTask(frames, scope) => {
                let task = world.tasks().start(Square(number), model.frame + frames);
                world.spawn((task, Scoped(scope)));
                model.living.push((number * number, scope, model.frame + frames.max(1)));
            }
            Step::Ask(screen) => {
                ask(&mut world, screen);
                wanted = screen;
            }
            Step::Pause(is_paused) => {
                world.time_mut().set_paused(is_paused);
                model.is_paused = is_paused;
            }
            Step::Frame => {
                schedule.run(&mut world)?;
                (model.frame, model.time) = (model.frame + 1, model.time + u64::from(!model.is_paused));
                if wanted != current {
                    model.living.retain(|(_, scope, _)| *scope != current);
                    model.delayed.retain(|(_, scope, _)| *scope != current);
                    current = wanted;
                    model.living.push((0, current, 0));
                }
                let due = model.delayed.extract_if(.., |(.., due)| *due <= model.time);
                model.living.extend(due.map(|(number, scope, _)| (number, scope, 0)));
            }
            Step::Clear => {
                world.clear();
                model.living.clear();
            }
            Step::Rollback => {
                let (before, checksum) = (world.snapshot(&mut schedule)?, world.checksum()?);
                ask(&mut world, Screen::Credits);
                (0..3).try_for_each(|_| schedule.run(&mut world))?;
                world.restore(&mut schedule, &before)?;
                assert_eq!(world.checksum()?, checksum);
            }
            Step::Reload(is_json) => {
                let save = world.save(&mut schedule, &types(), if is_json { Format::Json } else { Format::Binary })?;
                let checksum = world.checksum()?;
                (world, schedule) = game(threads);
                world.load(&mut schedule, &types(), &save)?;
                assert_eq!(world.checksum()?, checksum);
            }
        }
        let mut found =
            Vec::from_iter(world.query_filtered::<&Number, Allow<Disabled>>().iter().map(|number| number.0));
        let mut expected =
            Vec::from_iter(model.living.iter().filter(|(.., from)| *from <= model.frame).map(|one| one.0));
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "after step {number}, {step:?}");
    }
    world.checksum()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn the_game_follows_the_model_and_is_the_same_on_any_threads(steps in steps()) {
        prop_assert_eq!(check(&steps, 1).unwrap(), check(&steps, 3).unwrap());
    }
}
