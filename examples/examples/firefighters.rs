//! Fire spreads over a meadow, and lines of bots hand buckets from the ponds to the flames until it is out.
//!
//! It shows parallel loops over a slice, `fold`, `Rng`, events and `get_disjoint_mut`.

use ecs_core::prelude::*;
use glam::Vec2;

const SIDE: usize = 64;
const PONDS: [Vec2; 4] = [Vec2::new(2.0, 2.0), Vec2::new(61.0, 2.0), Vec2::new(2.0, 61.0), Vec2::new(61.0, 61.0)];
const BOTS_IN_A_LINE: usize = 12;
const MOST_FRAMES: u64 = 2000;

/// A cell burns from this heat on, up to 1.
const FLASH_POINT: f32 = 0.3;
/// The most that one frame adds to a cell beside a fire.
const WARMING: f32 = 0.07;
const SPLASH_RADIUS: f32 = 3.5;
/// Cells a frame.
const WALKING_SPEED: f32 = 1.5;

#[derive(Resource)]
struct Meadow {
    heat: Vec<f32>,
    /// Where the next frame's heat is worked out.
    next: Vec<f32>,
}

#[derive(Resource, Default)]
struct Tally {
    filled: usize,
    thrown: usize,
}

/// A line of bots, of which the first stands at the pond and the last at the fire.
#[derive(Component)]
struct Line {
    pond: Vec2,
    fire: Option<Vec2>,
    bots: Vec<Entity>,
}

/// A bot's place: its line, and how far along that from 0 to 1.
#[derive(Component)]
struct Post {
    line: Entity,
    along: f32,
}

#[derive(Component)]
struct Walker {
    position: Vec2,
    is_at_post: bool,
}

/// Every bot holds one. Full ones go towards the fire, and empty ones back.
#[derive(Component)]
struct Bucket {
    is_full: bool,
    trips: u32,
}

#[derive(Event)]
struct Splash(Vec2);

fn centre(cell: usize) -> Vec2 {
    Vec2::new((cell % SIDE) as f32, (cell / SIDE) as f32)
}

fn neighbours(cell: usize) -> impl Iterator<Item = usize> {
    let (x, y) = (cell % SIDE, cell / SIDE);
    let around = [(x, y), (x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
    around.into_iter().filter(|&(x, y)| x < SIDE && y < SIDE).map(|(x, y)| y * SIDE + x)
}

#[system]
fn spread(mut meadow: ResMut<Meadow>, mut splashes: EventReader<Splash>, threads: Threads, rng: Rng) {
    let (Meadow { heat, next }, splashes) = (&mut *meadow, splashes.read_all());
    threads.par_mut(next).enumerate().for_each(|(cell, next)| {
        *next = if splashes.iter().any(|splash| splash.0.distance(centre(cell)) <= SPLASH_RADIUS) {
            0.0
        } else if neighbours(cell).any(|neighbour| heat[neighbour] >= FLASH_POINT) {
            (heat[cell] + rng.fork(cell as u64).range(0.0..WARMING)).min(1.0)
        } else {
            heat[cell]
        };
    });
    std::mem::swap(heat, next);
}

/// Points each line at the burning cell that is nearest to its pond.
#[system]
fn aim(mut lines: Query<&mut Line>, meadow: Res<Meadow>, threads: Threads) {
    for line in &mut lines {
        let nearer = |left: Option<Vec2>, right: Option<Vec2>| {
            left.into_iter().chain(right).min_by(|a, b| a.distance(line.pond).total_cmp(&b.distance(line.pond)))
        };
        line.fire = threads.par(&meadow.heat).enumerate().fold(
            || None,
            |best, (cell, &heat)| if heat >= FLASH_POINT { nearer(best, Some(centre(cell))) } else { best },
            nearer,
        );
    }
}

#[system(for_each)]
fn walk(walker: &mut Walker, post: &Post, lines: Query<&Line>) {
    if let Some(line) = lines.get(post.line) {
        let goal = line.pond.lerp(line.fire.unwrap_or(line.pond), post.along);
        walker.position = walker.position.move_towards(goal, WALKING_SPEED);
        walker.is_at_post = walker.position == goal;
    }
}

#[system]
fn pass_buckets(
    lines: Query<&Line>,
    mut bots: Query<(&Walker, &mut Bucket)>,
    mut splashes: EventWriter<Splash>,
    mut tally: ResMut<Tally>,
) -> ecs_core::Result {
    for Line { bots: line, .. } in lines.iter().filter(|line| line.fire.is_some()) {
        let [(_, at_pond), (thrower, at_fire)] = bots.get_disjoint_mut([line[0], line[line.len() - 1]])?;
        if !at_pond.is_full {
            at_pond.is_full = true;
            tally.filled += 1;
        }
        if at_fire.is_full && thrower.is_at_post {
            *at_fire = Bucket { is_full: false, trips: at_fire.trips + 1 };
            splashes.send(Splash(thrower.position));
            tally.thrown += 1;
        }
        // From the fire backwards, so that a full bucket moves on by one bot a frame.
        for &pair in line.array_windows().rev() {
            let [(giver, given), (taker, returned)] = bots.get_disjoint_mut(pair)?;
            if giver.is_at_post && taker.is_at_post && given.is_full && !returned.is_full {
                std::mem::swap(given, returned);
            }
        }
    }
    Ok(())
}

fn set_up(world: &mut World) -> ecs_core::Result {
    let (mut heat, mut rng) = (vec![0.0; SIDE * SIDE], Rng::new(world.seed()));
    (0..12).for_each(|_| heat[rng.range(8..SIDE - 8) * SIDE + rng.range(8..SIDE - 8)] = 1.0);
    world.insert_resource(Meadow { next: heat.clone(), heat });
    world.insert_resource(Tally::default());
    for pond in PONDS {
        let line = world.spawn(());
        let bots = world.spawn_batch((0..BOTS_IN_A_LINE).map(|place| {
            let post = Post { line, along: place as f32 / (BOTS_IN_A_LINE - 1) as f32 };
            (post, Walker { position: pond, is_at_post: false }, Bucket { is_full: false, trips: 0 })
        }));
        world.insert(line, Line { pond, fire: None, bots })?;
    }
    Ok(())
}

fn burning_cells(world: &World) -> usize {
    let heat = &world.resource::<Meadow>().expect("the meadow is set up").heat;
    world.threads().par(heat).fold(|| 0, |count, &heat| count + usize::from(heat >= FLASH_POINT), |a, b| a + b)
}

/// Gives the world once the fire is out, and the most cells that burned at once.
fn play(mut world: World) -> ecs_core::Result<(World, usize)> {
    set_up(&mut world)?;
    let (mut schedule, mut peak) = (Schedule::new(), 0);
    schedule.add((spread, aim, walk, pass_buckets));
    while let burning @ 1.. = burning_cells(&world) {
        assert!(world.time().tick() < MOST_FRAMES, "{burning} cells still burn after {MOST_FRAMES} frames");
        peak = peak.max(burning);
        schedule.run(&mut world)?;
    }
    Ok((world, peak))
}

fn main() -> ecs_core::Result {
    let (world, peak) = play(World::new())?;
    let &Tally { filled, thrown } = world.resource().expect("the tally is set up");
    println!("the fire grew to {peak} cells, and {thrown} buckets put it out in {} frames", world.time().tick());

    let buckets = world.query::<&Bucket>();
    assert!(peak > 100, "the fire should have spread before the bots got to it");
    assert_eq!(filled, thrown + buckets.iter().filter(|bucket| bucket.is_full).count(), "no water should be spilt");
    assert_eq!(thrown, buckets.iter().map(|bucket| bucket.trips as usize).sum::<usize>(), "no bucket should be lost");

    let checksum = world.checksum()?;
    assert_eq!(checksum, play(World::with_threads(1))?.0.checksum()?, "one thread should give the same result");
    println!("checksum: {checksum:016x}");
    Ok(())
}
