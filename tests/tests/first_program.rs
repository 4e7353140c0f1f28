//! A whole small game: an override through a write group, a graph, and commands.

use ecs_core::prelude::*;

#[derive(Component)]
struct Position(f32);
#[derive(Component)]
struct Velocity(f32);
#[derive(Resource)]
struct Score(u32);

#[derive(Component)]
#[write_group(Position)]
struct OnRails(f32);

#[system(for_each, filter = FilterWriteGroup)]
fn integrate(position: &mut Position, velocity: &Velocity, time: Time) {
    position.0 += velocity.0 * time.delta_secs();
}

#[system(for_each)]
fn ride(position: &mut Position, rails: &OnRails) {
    position.0 = rails.0;
}

#[system]
fn finish(racers: Query<(Entity, &Position)>, mut score: ResMut<Score>, mut commands: Commands) {
    for (entity, position) in &racers {
        if position.0 > 100.0 {
            score.0 += 1;
            commands.despawn(entity);
        }
    }
}

#[test]
fn only_the_racer_off_the_rails_finishes() -> ecs_core::Result {
    for mut world in [World::new(), World::with_threads(1), World::with_threads(8)] {
        world.insert_resource(Score(0));
        world.spawn((Position(0.0), Velocity(60.0)));
        world.spawn((Position(0.0), Velocity(60.0), OnRails(5.0)));

        let mut schedule = Schedule::new();
        schedule.add((integrate, ride, finish));

        let graph = schedule.graph(&mut world)?;
        assert!(graph.waits_for(finish, integrate) && !graph.waits_for(ride, integrate));
        assert_eq!(graph.order(), ["first_program::integrate", "first_program::ride", "first_program::finish"]);

        for _ in 0..120 {
            schedule.run(&mut world)?;
        }
        assert_eq!(world.resource::<Score>().unwrap().0, 1);
        let position = world.query::<&Position>().single()?;
        assert_eq!(position.0, 5.0);
    }
    Ok(())
}
