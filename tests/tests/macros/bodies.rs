//! `#[system(body = name)]`, and the parameters that a test makes to call a body.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};

use crate::{Position, Score, Velocity, positions, two_movers};

#[derive(Component)]
struct Follows(Entity);

#[test]
fn the_system_and_the_test_call_the_same_function() -> Result {
    #[system(for_each, body = advance_one)]
    fn advance(Position(x): &mut Position, velocity: &Velocity) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        *x += velocity.0 + CALLS.fetch_add(1, Relaxed).cast_signed();
    }

    let (mut position, mut world) = (Position(1), two_movers());
    advance_one(&mut position, &Velocity(2));
    world.run_system(advance)?;
    assert_eq!((position, positions(&world).iter().sum()), (Position(3), 11 + 22 + 1 + 2));
    Ok(())
}

#[test]
fn a_body_keeps_its_generics_its_arguments_and_its_result() -> Result {
    #[system(body = award_now)]
    fn award<'w, T, const TIMES: i32>(
        #[arg] (base, bonus): (T, i32),
        #[arg] ref limits: Vec<i32>,
        #[cfg(any())] absent: Missing,
        #[cfg(test)] mut score: ResMut<'w, Score>,
        _: Res<'w, Unit>,
    ) -> Result<(), &'static str>
    where
        T: Into<i32> + Clone + Send + Sync + 'static,
    {
        score.0 += base.into() * TIMES + bonus;
        if score.0 > limits[0] { Err("too high") } else { Ok(()) }
    }
    #[derive(Resource)]
    struct Unit;

    let mut score = Score(0);
    assert_eq!(award_now::<u8, 2>((3, 1), &vec![5], ResMut::new(&mut score), Res::new(&Unit)), Err("too high"));
    assert_eq!(score, Score(7));

    let mut world = two_movers();
    world.insert_resource(Unit);
    world.run_system(award::<u8, 3>((3, 1), vec![10]))?;
    assert_eq!(crate::score(&world), 10);
    Ok(())
}

impl Position {
    #[system(for_each, body = Self::clear_one)]
    fn clear(position: &mut Position) {
        position.0 = 0;
    }
}

#[test]
fn the_body_of_an_associated_system_is_associated() -> Result {
    let (mut position, mut world) = (Position(1), two_movers());
    Position::clear_one(&mut position);
    world.run_system(Position::clear)?;
    assert_eq!((position, positions(&world)), (Position(0), vec![0, 0]));
    Ok(())
}

#[test]
fn a_test_can_make_the_parameters() {
    #[derive(Event, Debug, PartialEq)]
    struct Seen(i32);

    #[system(body = report_now)]
    #[expect(dead_code, reason = "only its body is called")]
    fn report(
        mut calls: Local<u8>,
        leader: Single<(&mut Position, &Velocity)>,
        mut seen: EventWriter<Seen>,
        mut screen: Host<String>,
        all: Query<&Position, Without<Velocity>>,
        (time, mut rng): (Time, Rng),
    ) {
        let (position, velocity) = leader.into_inner();
        position.0 += velocity.0 + rng.range(0..1);
        *calls += 1;
        seen.send_batch(all.iter().map(|position| Seen(position.0)));
        *screen = format!("{screen:?} {}", time.tick());
    }

    let mut world = World::new();
    world.spawn(Position(9));
    let (mut calls, mut position, mut seen, mut screen) = (4, Position(1), vec![Seen(0)], "on".to_owned());
    report_now(
        Local::new(&mut calls),
        Single::new((&mut position, &Velocity(2))),
        EventWriter::new(&mut seen),
        Host::new(&mut screen),
        world.query_filtered(),
        (Time::default(), Rng::new(1)),
    );
    assert_eq!((calls, position, seen, &*screen), (5, Position(3), vec![Seen(0), Seen(9)], "Host(\"on\") 0"));
}

#[test]
fn with_commands_plays_them_and_replaces_their_placeholders() -> Result {
    #[system(body = lead_now)]
    #[expect(dead_code, reason = "only its body is called")]
    fn lead(mut followers: Query<&mut Follows>, mut commands: Commands<EndSimulation>) {
        let leader = commands.spawn(Position(7)).placeholder();
        followers.for_each(|follows| follows.0 = leader);
        commands.spawn(Follows(leader));
    }

    let mut world = World::new();
    world.spawn(Follows(Entity::DANGLING));
    let before_playback = world.with_commands(|world, commands| {
        lead_now(world.query_mut(), commands);
        world.len()
    })?;
    let leaders: Vec<_> = world.query::<&Follows>().iter().map(|follows| world.get::<Position>(follows.0)).collect();
    assert_eq!((before_playback, leaders), (1, vec![Some(&Position(7)); 2]));
    Ok(())
}

#[test]
fn with_commands_plays_no_others_and_keeps_nested_placeholders_apart() -> Result {
    #[system]
    fn later(mut commands: Commands<EndSimulation>) {
        commands.spawn(Position(0));
    }

    let mut world = World::new();
    world.run_system(later)?;
    world.with_commands(|world, mut outer: Commands| {
        world.spawn(Follows(outer.spawn(Position(1)).placeholder()));
        world.with_commands(|_, mut inner: Commands| _ = inner.spawn(Position(2)).placeholder())
    })??;
    assert_eq!(positions(&world), [2, 1]);
    assert_eq!(world.get(world.query::<&Follows>().single()?.0), Some(&Position(1)));
    Ok(())
}

#[test]
fn with_commands_returns_the_error_of_a_command_and_survives_a_new_world() -> Result {
    let mut world = two_movers();
    let failed = world.with_commands(|_, mut commands: Commands| commands.queue(|_| panic!("boom")));
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Panic);

    world.with_commands(|world, mut commands: Commands| {
        let leader = commands.spawn(Position(3)).placeholder();
        *world = World::new();
        world.spawn(Follows(leader));
    })?;
    assert_eq!(world.get(world.query::<&Follows>().single()?.0), Some(&Position(3)));
    Ok(())
}
