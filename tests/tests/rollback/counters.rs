//! State that lies in no component, resource or `Local` comes through a restore and a load.

use std::time::Duration;

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};

use crate::FORMATS;

#[derive(Resource, Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
struct Notes(Vec<u64>);
#[derive(Event, Clone, Serialize, Deserialize)]
struct Coin;
#[derive(Component, Clone, Serialize, Deserialize)]
struct Holds(Entity);

/// Plays `before`, and checks that `after` gives `expected` in the same world, in a restored one and in loaded ones.
fn goes_on(
    add: fn(&mut Schedule) -> &mut Schedule,
    [before, after]: [fn(&mut World, &mut Schedule) -> Result; 2],
    expected: Option<&[u64]>,
) -> Result {
    let types = SaveTypes::new().resource::<Notes>("notes").event::<Coin>("coin").component::<Holds>("holds");
    let types = types.local::<Vec<Entity>>("ids");
    let mut games = [(); 4].map(|()| (World::new(), std::mem::take(add(&mut Schedule::new()))));
    let [(world, schedule), (restored, restored_schedule), loaded @ ..] = &mut games;
    world.insert_resource(Notes::default());
    before(world, schedule)?;
    restored.restore(restored_schedule, &world.snapshot(&mut *schedule)?)?;
    for ((twin, twin_schedule), format) in loaded.iter_mut().zip(FORMATS) {
        twin.load(twin_schedule, &types, &world.save(&mut *schedule, &types, format)?)?;
    }
    games.iter_mut().try_for_each(|(world, schedule)| after(world, schedule))?;
    for (twin, _) in &games {
        assert_eq!(games[0].0.diff(twin)?, None);
        expected.inspect(|expected| assert_eq!(twin.resource::<Notes>().unwrap().0, *expected));
    }
    Ok(())
}

fn frame(world: &mut World, schedule: &mut Schedule) -> Result {
    schedule.run(world)
}

#[test]
fn count_of_steps_after_a_stall() -> Result {
    #[system(group = FixedStep, run_if = |time: Time| time.frame() == 2)]
    fn note(time: Time, mut notes: ResMut<Notes>) {
        notes.0.push(time.tick());
    }
    let stall = |world: &mut World, schedule: &mut Schedule| {
        world.time_mut().set_delta(Duration::from_secs(9));
        schedule.run(world).map(|()| world.time_mut().set_delta(Time::default().delta()))
    };
    goes_on(|schedule| schedule.add(note), [stall, frame], Some(&[21]))
}

#[test]
fn place_of_a_reader_in_run_system() -> Result {
    #[system]
    fn bank(mut coins: EventReader<Coin>, mut notes: ResMut<Notes>) {
        notes.0.push(coins.read().count() as u64);
    }
    let before = |world: &mut World, _: &mut Schedule| {
        world.send_event_batch([Coin, Coin]);
        world.run_system(bank).map(|()| world.send_event(Coin))
    };
    goes_on(|schedule| schedule, [before, |world, _| world.run_system(bank)], Some(&[2, 1]))
}

#[test]
fn numbers_of_a_system_that_has_yet_to_start() -> Result {
    #[system]
    fn roll(mut rng: Rng, mut notes: ResMut<Notes>) {
        notes.0.push(rng.u64());
    }
    let menu_first = |world: &mut World, schedule: &mut Schedule| Schedule::new().run(world).and(schedule.run(world));
    goes_on(|schedule| schedule.add(roll), [|world, _| Schedule::new().run(world), menu_first], None)
}

#[test]
fn placeholders_of_commands_that_wait() -> Result {
    #[system(run_if = |time: Time| time.tick() == 1)]
    fn order(mut now: Commands, mut later: Commands<BeginSimulation>) {
        let (early, late) = (now.spawn(()), later.spawn(()));
        now.insert(early, Holds(late.into()));
        later.insert(late, Holds(early.into()));
        later.insert(early, Disabled);
    }
    #[system]
    fn check(
        mut kept: Local<Vec<Entity>>,
        all: Query<Entity, Allow<Disabled>>,
        mut notes: ResMut<Notes>,
        mut later: Commands<BeginSimulation>,
    ) {
        notes.0.extend(kept.drain(..).map(|id| u64::from(all.contains(id))));
        kept.push(later.spawn(()).into());
    }
    let after = |world: &mut World, schedule: &mut Schedule| {
        schedule.run(world)?;
        let hands = world.query_filtered::<&Holds, Allow<Disabled>>();
        assert!(hands.iter().map(|hand| world.contains(hand.0)).eq([true; 2]));
        Ok(())
    };
    goes_on(|schedule| schedule.add((order, check)), [frame, after], Some(&[1]))
}
