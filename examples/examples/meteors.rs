//! The game that docs/tutorial.md builds. A test keeps the two the same.

use ecs_core::prelude::*;
use ecs_core::state::{Scoped, State};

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

#[derive(Component, Clone, PartialEq)]
struct Health(u32);

#[derive(Resource)]
struct Score(u32);

#[system(for_each, filter = FilterWriteGroup)]
fn fly(position: &mut Position, velocity: &Velocity, time: Time) {
    position.x += velocity.x * time.delta_secs();
    position.y += velocity.y * time.delta_secs();
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Screen {
    Menu,
    Play,
}

#[derive(Event)]
struct Start;

#[system(group = Initialization, in_state = Screen::Menu)]
fn menu(mut starts: EventReader<Start>, mut screen: ResMut<State<Screen>>) {
    if starts.read().count() > 0 {
        screen.set(Screen::Play);
    }
}

#[system]
fn begin(mut score: ResMut<Score>, mut commands: Commands) {
    score.0 = 0;
    let body = (Position { x: WIDTH / 2.0, y: 0.0 }, Velocity { x: 0.0, y: 0.0 });
    commands.spawn((Cannon, Glyph('A'), Health(20), body, Scoped(Screen::Play)));
}

#[system(run_if = |time: Time| time.tick().is_multiple_of(30))]
fn drop_meteor(mut rng: Rng, mut commands: Commands) {
    let position = Position { x: rng.range(2.0..WIDTH - 2.0), y: HEIGHT };
    let velocity = Velocity { x: 0.0, y: -rng.range(2.0..4.0) };
    let meteor = commands.spawn((Meteor, Glyph('*'), position, velocity, Scoped(Screen::Play)));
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
        commands.spawn((Shot, Glyph('|'), **cannon, Velocity { x: 0.0, y: 20.0 }, Scoped(Screen::Play)));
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
fn keep_score(mut outcomes: EventReader<Outcome>, mut score: ResMut<Score>, mut health: Single<&mut Health>) {
    for outcome in outcomes.read() {
        match outcome {
            Outcome::Destroyed => score.0 += 1,
            Outcome::Landed => health.0 = health.0.saturating_sub(1),
        }
    }
}

#[system]
fn show_damage(cannon: Single<(&Health, &mut Glyph), Changed<Health>>, mut screen: ResMut<State<Screen>>) {
    let (health, glyph) = cannon.into_inner();
    glyph.0 = if health.0 > 10 { 'A' } else { 'a' };
    if health.0 == 0 {
        screen.set(Screen::Menu);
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

fn set_up(world: &mut World, schedule: &mut Schedule) {
    world.insert_resource(Score(0));
    schedule.add_state(Screen::Menu).on_enter(Screen::Play, begin).run_group_in::<Simulation>(Screen::Play);
    schedule.add((menu, drop_meteor, aim, fire, fly, zigzag, strike, fizzle, keep_score, show_damage));
}

fn main() -> ecs_core::Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    set_up(&mut world, &mut schedule);
    world.send_event(Start);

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
    if let Some(Score(destroyed)) = world.resource() {
        println!("{destroyed} meteors destroyed");
    }
}

#[test]
fn twenty_landings_end_the_game() -> ecs_core::Result {
    let mut test = ecs_core::testing::Harness::for_game(set_up);
    test.world_mut().send_event(Start);
    test.run_steps(2)?;
    assert_eq!(test.world().query::<&Health>().single()?.0, 20);

    test.world_mut().spawn_batch((0..20).map(|_| (Meteor, Position { x: 0.0, y: -1.0 })));
    test.run_steps(2)?;
    assert_eq!(test.world().resource::<State<Screen>>().unwrap().get(), &Screen::Menu);
    assert!(test.world().is_empty());
    Ok(())
}
