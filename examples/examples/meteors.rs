//! The game that docs/tutorial.md builds. A test keeps the two the same.

use ecs_core::prelude::*;

const WIDTH: f32 = 40.0;
const HEIGHT: f32 = 12.0;

#[derive(Component, Clone, Copy)]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
struct Velocity {
    x: f32,
    y: f32,
}

#[derive(Component)]
struct Glyph(char);

#[derive(Component)]
struct Meteor;

#[derive(Component)]
struct Shot;

#[derive(Component)]
struct Cannon;

#[derive(Resource, Default)]
struct Score {
    destroyed: u32,
    landed: u32,
}

#[system(for_each, filter = FilterWriteGroup)]
fn fly(position: &mut Position, velocity: &Velocity, time: Time) {
    position.x += velocity.x * time.delta_secs();
    position.y += velocity.y * time.delta_secs();
}

#[system(group = Startup)]
fn build_cannon(mut commands: Commands) {
    commands.spawn((Cannon, Glyph('A'), Position { x: WIDTH / 2.0, y: 0.0 }, Velocity { x: 0.0, y: 0.0 }));
}

#[system(run_if = |time: Time| time.tick().is_multiple_of(30))]
fn drop_meteor(mut rng: Rng, mut commands: Commands) {
    let position = Position { x: rng.range(2.0..WIDTH - 2.0), y: HEIGHT };
    let meteor = commands.spawn((Meteor, Glyph('*'), position, Velocity { x: 0.0, y: -rng.range(2.0..4.0) }));
    if rng.chance(0.25) {
        commands.insert(meteor, (Zigzag, Glyph('%')));
    }
}

#[system]
fn aim(cannon: Single<(&Position, &mut Velocity), With<Cannon>>, meteors: Query<&Position, With<Meteor>>) {
    let (position, velocity) = cannon.into_inner();
    let lowest = meteors.iter().min_by(|a, b| a.y.total_cmp(&b.y));
    velocity.x = lowest.map_or(0.0, |meteor| ((meteor.x - position.x) * 20.0).clamp(-30.0, 30.0));
}

#[system]
fn fire(cannon: Single<&Position, With<Cannon>>, mut reload: Local<f32>, time: Time, mut commands: Commands) {
    *reload -= time.delta_secs();
    if *reload <= 0.0 {
        *reload = 1.0 / 3.0;
        commands.spawn((Shot, Glyph('|'), **cannon, Velocity { x: 0.0, y: 20.0 }));
    }
}

#[derive(Event)]
enum Outcome {
    Destroyed,
    Landed,
}

#[system(for_each, filter = With<Meteor>)]
fn strike(
    meteor: Entity,
    position: &Position,
    shots: Query<(Entity, &Position), With<Shot>>,
    mut outcomes: EventWriter<Outcome>,
    mut commands: Commands,
) {
    let is_near = |other: &Position| (other.x - position.x).abs() < 1.0 && (other.y - position.y).abs() < 1.0;
    if let Some((shot, _)) = shots.iter().find(|(_, other)| is_near(other)) {
        outcomes.send(Outcome::Destroyed);
        commands.despawn_batch([meteor, shot]);
    } else if position.y < 0.0 {
        outcomes.send(Outcome::Landed);
        commands.despawn(meteor);
    }
}

#[system(for_each, filter = With<Shot>)]
fn fizzle(shot: Entity, position: &Position, mut commands: Commands) {
    if position.y > HEIGHT {
        commands.despawn(shot);
    }
}

#[system]
fn keep_score(mut outcomes: EventReader<Outcome>, mut score: ResMut<Score>) {
    for outcome in outcomes.read() {
        match outcome {
            Outcome::Destroyed => score.destroyed += 1,
            Outcome::Landed => score.landed += 1,
        }
    }
}

#[derive(Component)]
#[write_group(Position)]
struct Zigzag;

#[system(for_each, filter = With<Zigzag>)]
fn zigzag(position: &mut Position, velocity: &Velocity, time: Time) {
    let sideways = if position.y.rem_euclid(2.0) < 1.0 { 6.0 } else { -6.0 };
    position.x += sideways * time.delta_secs();
    position.y += velocity.y * time.delta_secs();
}

fn main() -> ecs_core::Result {
    let mut world = World::new();
    world.insert_resource(Score::default());

    let mut schedule = Schedule::new();
    schedule.add((build_cannon, drop_meteor, aim, fire, fly, zigzag, strike, fizzle, keep_score));

    // Each frame is a sixtieth of a second, so this is a minute of play.
    for _ in 0..3600 {
        schedule.run(&mut world)?;
    }
    draw(&world);

    let graph = schedule.graph(&mut world)?;
    assert!(graph.waits_for(strike, fly) && !graph.waits_for(zigzag, fly));
    Ok(())
}

fn draw(world: &World) {
    let mut rows = [[' '; WIDTH as usize + 1]; HEIGHT as usize + 1];
    for (position, glyph) in world.query::<(&Position, &Glyph)>() {
        rows[position.y.min(HEIGHT) as usize][position.x.min(WIDTH) as usize] = glyph.0;
    }
    for row in rows.iter().rev() {
        println!("{}", String::from_iter(row));
    }
    if let Some(Score { destroyed, landed }) = world.resource() {
        println!("{destroyed} meteors destroyed, {landed} landed");
    }
}
