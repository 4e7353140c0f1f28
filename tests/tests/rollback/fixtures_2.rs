//! Saves of format 2, and a scene and a recording of format 1. Every later release must open them: never write these files
//! again, and do not change what this module expects of them. The recording's checksums go by the paths of these types.

use std::time::Duration;

use ecs_core::app::App;
use ecs_core::change::{Change, Changes, ResChange};
use ecs_core::prelude::*;
use ecs_core::recording::{Inputs, Replay};
use ecs_core::relationship::{Link, Links};
use ecs_core::save::Scene;
use ecs_core::state::{Scoped, State};
use ecs_core::task::{Task, TaskInput, Tasks};
use ecs_core::transform::glam::Vec3;
use ecs_core::transform::{LocalToWorld, LocalTransform};
use ecs_core::{Name, Result, Timer};
use serde::{Deserialize, Serialize};

const BINARY: &[u8] = include_bytes!("../../fixtures/version-2.save");
const JSON: &[u8] = include_bytes!("../../fixtures/version-2.json");
const SCENE: &[u8] = include_bytes!("../../fixtures/scene-1.ron");
const RECORDING: &[u8] = include_bytes!("../../fixtures/recording-1.play");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    Peace,
    Siege,
    Truce,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health(u32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
struct Armour(f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(sparse)]
struct Wet;

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[component(split)]
struct Spot {
    x: f32,
    y: f32,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[relationship]
struct Wields(Entity);

#[derive(Link, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Likes(u8);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Tune {
    Peal { times: u8 },
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Bell {
    timer: Timer,
    tune: Tune,
    rung_by: Option<Entity>,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Square(u32);

impl TaskInput for Square {
    type Output = u32;

    fn run(&self) -> u32 {
        self.0 * self.0
    }
}

/// It is left out.
#[derive(Component, Debug, Default, PartialEq)]
struct Mesh(u8);

#[derive(Event, Clone, Serialize, Deserialize)]
struct Blow(u32);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wind(i8);

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Diary(Vec<String>);

#[system]
fn notice(
    healths: Changes<Health>,
    hurt: Query<Entity, Changed<Health>>,
    wind: ResChange<Wind>,
    mut diary: ResMut<Diary>,
) {
    for change in healths.read() {
        if let Change::Changed { entity, old, new } = change {
            diary.0.push(format!("{entity}: {} to {}, {} hurt", old.0, new.0, hurt.count()));
        }
    }
    diary.0.extend(wind.is_changed().then(|| "wind".to_owned()));
}

#[system]
fn strike(mut blows: EventReader<Blow>, mut total: Local<u32>, mut rng: Rng, mut healths: Query<&mut Health>) {
    *total += blows.read().map(|blow| blow.0).sum::<u32>();
    healths.iter_mut().for_each(|health| health.0 += *total * rng.range(1..10));
}

#[system(in_state = Phase::Siege)]
fn ring(mut bells: Query<&mut Bell>, time: Time, mut diary: ResMut<Diary>) {
    diary.0.extend(bells.iter_mut().filter_map(|bell| (bell.timer.tick(time.delta()) > 0).then(|| "bell".to_owned())));
}

#[system]
fn receive(due: Query<&Task<Square>>, tasks: Tasks, mut diary: ResMut<Diary>) -> Result {
    due.iter().try_for_each(|task| tasks.result(task).map(|square| diary.0.extend(square.map(u32::to_string))))
}

#[system]
fn lay_siege(mut diary: ResMut<Diary>, mut commands: Commands) {
    diary.0.push("siege".into());
    commands.after(Duration::from_millis(600)).spawn(Name::new("relief"));
}

fn game() -> App {
    let mut app = App::default();
    app.name_types(|types| {
        let types = types.component::<Health>("health").component::<Armour>("armour").component::<Wet>("wet");
        let types = types.component::<Spot>("spot").component::<Wields>("wields").component::<Links<Likes>>("likes");
        let types = types.component::<Bell>("bell").component::<Task<Square>>("square").event::<Blow>("blow");
        let types = types.resource::<State<Phase>>("phase").component::<Scoped<Phase>>("scoped");
        types.resource::<Wind>("wind").resource::<Diary>("diary")
    });
    app.world.leave_out_component(Mesh::default);
    app.schedule.add_state(Phase::Peace).on_enter(Phase::Siege, lay_siege.named("siege"));
    app.schedule.add((notice.named("notice"), strike.named("strike"), ring.named("ring"), receive.named("receive")));
    app
}

fn inputs() -> Inputs {
    Inputs::new().resource::<Wind>("wind").event::<Blow>("blow")
}

/// What the scene has, and the saves and the recording have kept. Gives the guard.
fn assert_has_castle(world: &mut World) -> Entity {
    let [keep, gate, guard] = ["keep", "keep/gate", "Æthel/the bold"].map(|path| world.find(path).unwrap());
    assert_eq!(world.get(keep), Some(&LocalTransform::from_position(Vec3::new(1.0, 2.0, 3.0)).with_scale(4.0)));
    let bell = world.get::<Bell>(keep).unwrap();
    assert_eq!(
        (&bell.tune, bell.rung_by, world.has::<LocalToWorld>(keep)),
        (&Tune::Peal { times: 3 }, Some(guard), true)
    );
    assert_eq!((world.read(gate), world.get(gate)), (Some(Spot { x: 1.5, y: -2.0 }), Some(&Scoped(Phase::Siege))));
    assert_eq!((world.get(guard), world.is_enabled::<Armour>(guard)), (Some(&Armour(2.5)), Some(false)));
    assert_eq!(
        (world.get(guard), world.has::<Wet>(guard)),
        (Some(&Wields(world.find_under(guard, "sword").unwrap())), true)
    );
    assert!(world.get::<Links<Likes>>(guard).unwrap().iter().eq([(gate, &Likes(7)), (keep, &Likes(1))]));
    assert!(world.relations::<Likes>().sources(gate).eq([guard]));
    assert_eq!(world.query_filtered::<Entity, With<Prefab>>().count(), 4);
    guard
}

fn diary(world: &World) -> String {
    world.resource::<Diary>().unwrap().0.join("; ")
}

#[test]
fn scene_1_opens() -> Result {
    let mut app = game();
    let types = app.save_types().clone();
    app.world.spawn_scene(&Scene::new("scene-1.ron", SCENE)?, &types)?;
    let guard = assert_has_castle(&mut app.world);
    assert_eq!((app.world.get(guard), app.world.len()), (Some(&Health(20)), 8));
    assert_eq!(app.world.query::<&Bell>().single()?.timer, Timer::every(Duration::from_millis(500)));
    Ok(())
}

#[test]
fn version_2_opens_and_goes_on() -> Result {
    for save in [BINARY, JSON] {
        let mut app = game();
        let types = app.save_types().clone();
        app.world.load(&mut app.schedule, &types, save)?;
        let guard = assert_has_castle(&mut app.world);
        let time = app.world.time();
        assert_eq!((time.frame(), time.elapsed().as_millis(), time.scale(), app.world.seed()), (2, 400, 2.0, 77));
        assert_eq!((app.world.get(guard), diary(&app.world).as_str()), (Some(&Mesh(0)), "wind; siege"));
        assert_eq!(app.world.resource::<State<Phase>>().unwrap().previous(), Some(&Phase::Peace));

        // The watches, the timer, the task, the event and the delayed command all go on where they were.
        (0..3).try_for_each(|_| app.run())?;
        let expected =
            "wind; siege; 6v1: 20 to 26, 1 hurt; wind; 6v1: 26 to 50, 1 hurt; bell; 6v1: 50 to 74, 1 hurt; 144";
        assert_eq!(diary(&app.world), expected);
        app.world.resource_mut::<State<Phase>>().unwrap().set(Phase::Truce);
        app.run()?;
        assert!(app.world.find("relief").is_ok() && app.world.find("gate").is_err());
    }
    Ok(())
}

#[test]
fn recording_1_replays_to_its_checksums() -> Result {
    let mut replay = Replay::new(RECORDING, game(), &inputs())?;
    assert_eq!((replay.frames(), replay.is_cut()), (2..=8, false));
    assert!(diary(replay.seek(8)?).ends_with("bell; 144; 6v1: 146 to 188, 1 hurt; 144; 6v1: 188 to 212, 1 hurt; 144"));
    let mut world = replay.into_app().world;
    assert_has_castle(&mut world);
    assert_eq!((world.resource(), world.time().is_paused()), (Some(&Wind(5)), true));
    Ok(())
}
