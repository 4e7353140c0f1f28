//! Saves that the first release wrote. Every later one must open them: never write these files again, and do not
//! change what this module expects of them.

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use ecs_core::transform::glam::{Affine3A, Vec3};
use ecs_core::transform::{LocalToWorld, LocalTransform, PostTransformMatrix};
use serde::{Deserialize, Serialize};

pub const BINARY: &[u8] = include_bytes!("../../fixtures/version-1.save");
pub const JSON: &[u8] = include_bytes!("../../fixtures/version-1.json");

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Name(String);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
struct Armour(f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(shared)]
struct Team(u8);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(cleanup)]
struct Grave;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Follow { leader: Entity },
    Wait(Option<u16>),
}

#[derive(Event, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Horn(u64);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Diary {
    lines: Vec<String>,
    dice: Rng,
}

#[derive(Resource, Serialize, Deserialize)]
struct Victory;

pub fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Name>("name")
        .component::<Armour>("armour")
        .component::<Team>("team")
        .component::<Grave>("grave")
        .component::<Order>("order")
        .event::<Horn>("horn")
        .resource::<Diary>("diary")
        .resource::<Victory>("victory")
}

#[system]
fn write_diary(
    mut turns: Local<u32>,
    mut horns: EventReader<Horn>,
    changed: Query<Entity, ChunkChanged<Name>>,
    mut rng: Rng,
    diary: Option<ResMut<Diary>>,
) {
    *turns = turns.wrapping_add(1);
    let (horns, changed, roll) = (horns.read_all(), changed.iter().collect::<Vec<_>>(), rng.range(0..1000));
    diary.into_iter().for_each(|mut diary| diary.lines.push(format!("{} {horns:?} {changed:?} {roll}", *turns)));
}

#[system]
fn blow_horn(time: Time, mut horns: EventWriter<Horn>) {
    horns.send(Horn(time.tick()));
}

#[system(group = Startup)]
fn must_not_run(mut commands: Commands) {
    commands.spawn(Disabled);
}

pub fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    let always = |mut turns: Local<u8>| {
        *turns = turns.wrapping_add(1);
        true
    };
    schedule.add((write_diary.named("diary").run_if(always), blow_horn.named("horn")));
    schedule.add((blow_horn.named("silent"), must_not_run.named("setup")));
    schedule
}

fn id(slot: u64, generation: u64) -> Entity {
    Entity::from_bits(generation << 32 | slot).unwrap()
}

#[test]
fn version_1_opens_and_goes_on() {
    for save in [BINARY, JSON] {
        let (mut world, mut schedule) = (World::new(), schedule());
        world.insert_resource(Victory);
        world.load(&mut schedule, &types(), save).unwrap();
        let [king, squire, page, template, remains, banner] = [0, 1, 2, 3, 4, 5].map(|slot| id(slot, 1));

        assert_eq!((world.len(), world.seed(), world.time().tick()), (7, u64::MAX - 1, 2));
        assert_eq!((world.time().elapsed().as_millis(), world.time().fixed_backlog().as_millis()), (50, 10));
        assert_eq!((world.get(king), world.get(king)), (Some(&Name("Æthel \"the\" king".into())), Some(&Team(1))));
        assert_eq!((world.get(king), world.is_enabled::<Armour>(king)), (Some(&Armour(f32::INFINITY)), Some(false)));
        assert_eq!(
            (world.get(squire), world.get(page)),
            (Some(&Order::Follow { leader: king }), Some(&Order::Wait(None)))
        );
        assert!(world.linked_entities(king) == [king, page, squire, banner] && world.get(page) == Some(&Parent(king)));
        assert!(world.has::<Prefab>(template) && world.has::<Despawned>(remains) && world.has::<Grave>(remains));
        assert_eq!(world.get(banner), Some(&LocalTransform::from_position(Vec3::new(1.0, 2.0, 3.0)).with_scale(4.0)));
        assert_eq!(world.get(banner), Some(&PostTransformMatrix(Affine3A::from_scale(Vec3::new(5.0, 6.0, 7.0)))));
        assert_eq!(world.get(banner), Some(&LocalToWorld(Affine3A::from_translation(Vec3::Z))));
        assert!(world.resource::<Victory>().is_none() && world.skipped_commands().eq([("muster", 1)]));
        assert_eq!(world.resource_mut::<Diary>().unwrap().dice.u64(), Rng::new(5).fork(6).u64());

        // The pending commands are played, and they take the free ids.
        schedule.run(&mut world).unwrap();
        let (herald, copy) = (id(7, 2), id(6, 2));
        assert_eq!(
            (world.get(herald), world.get(copy)),
            (Some(&Name("herald".into())), Some(&Order::Follow { leader: herald }))
        );
        assert_eq!((world.get(copy), world.get(herald)), (Some(&Name("template".into())), Some(&Team(2))));
        assert!(world.is_enabled::<Armour>(king) == Some(true) && !world.contains(remains) && !world.contains(page));
        assert_eq!(world.query::<&Disabled>().count(), 1);
        let lines = &world.resource::<Diary>().unwrap().lines;
        assert_eq!(lines.last().unwrap(), "3 [Horn(2)] [7v2, 6v2] 405");
        assert_eq!(world.events(&mut EventCursor::<Horn>::new()).read_all(), [Horn(1), Horn(2), Horn(3)]);
    }
}
