//! Explicit jobs: one builds a grid of where everybody is, and two parallel ones use it at the same time.
//!
//! Rabbits hop to the emptiest neighbouring cell and foxes to the fullest. No handle is passed between the jobs: the
//! grid is a `JobData`, so the runtime knows that its readers come after its writer.

use ecs_core::prelude::*;

const SIDE: usize = 64;
const RABBITS: usize = 20_000;
const FOXES: usize = 200;
const FRAMES: usize = 100;

#[derive(Component, Clone, Copy)]
struct Cell(usize);

#[derive(Component)]
struct Rabbit {
    /// A rabbit rests on most frames, or a whole crowd would hop to the same place.
    rest: u8,
}

#[derive(Component)]
struct Fox;

/// How many rabbits are in each cell.
#[derive(Default)]
struct Grid(Vec<u32>);

impl Grid {
    /// The cell and its four neighbours, on a field that wraps around, each with its rabbits.
    fn around(&self, Cell(cell): Cell) -> impl Iterator<Item = (Cell, u32)> {
        let (x, y) = (cell % SIDE, cell / SIDE);
        let steps = [(0, 0), (1, 0), (0, 1), (SIDE - 1, 0), (0, SIDE - 1)];
        steps
            .into_iter()
            .map(move |(dx, dy)| (y + dy) % SIDE * SIDE + (x + dx) % SIDE)
            .map(|cell| (Cell(cell), self.0[cell]))
    }
}

#[system]
fn roam(state: &mut SystemState, grid: Local<JobData<Grid>>) -> ecs_core::Result {
    let rabbits = state.query(QueryDesc::new().write::<Cell>().write::<Rabbit>())?;
    let foxes = state.query(QueryDesc::new().write::<Cell>().with::<Fox>())?;
    let (read_cells, write_cells) = (state.read_handle::<Cell>(), state.write_handle::<Cell>());

    state.schedule_chunks(&rabbits, (read_cells, grid.write()), state.dependency(), |chunk, (cells, grid)| {
        if chunk.first_index() == 0 {
            grid.0 = vec![0; SIDE * SIDE];
        }
        cells.iter().for_each(|cell| grid.0[cell.0] += 1);
    })?;

    // Both write `Cell`, but in different tables, so neither waits for the other.
    let handles = (write_cells, state.write_handle::<Rabbit>(), grid.read());
    state.schedule_parallel(&rabbits, handles, state.dependency(), |_, (cells, rabbits, grid)| {
        for (cell, rabbit) in cells.iter_mut().zip(rabbits) {
            rabbit.rest = (rabbit.rest + 1) % 5;
            if rabbit.rest == 0 {
                *cell = grid.around(*cell).min_by_key(|(_, rabbits)| *rabbits).map_or(*cell, |(to, _)| to);
            }
        }
    })?;
    state.schedule_parallel(&foxes, (write_cells, grid.read()), state.dependency(), |_, (cells, grid)| {
        for cell in cells {
            *cell = grid.around(*cell).max_by_key(|(_, rabbits)| *rabbits).map_or(*cell, |(to, _)| to);
        }
    })?;
    Ok(())
}

fn play(mut world: World) -> ecs_core::Result<World> {
    // Everybody starts in the first eight rows of the field.
    world.spawn_batch((0..RABBITS).map(|index| (Cell(index % (8 * SIDE)), Rabbit { rest: (index % 5) as u8 })));
    world.spawn_batch((0..FOXES).map(|index| (Cell(index * 7 % (8 * SIDE)), Fox)));

    let mut schedule = Schedule::new();
    schedule.add(roam);
    for _ in 0..FRAMES {
        // It returns while the jobs still run. A game would draw or poll its input here.
        schedule.dispatch(&mut world)?;
    }
    world.complete_all()?;
    Ok(world)
}

fn checksum(world: &World) -> u64 {
    let mix = |hash: u64, (entity, cell): (Entity, &Cell)| {
        (hash ^ entity.to_bits() ^ (cell.0 as u64) << 16).wrapping_mul(0x100_0000_01b3)
    };
    world.query::<(Entity, &Cell)>().iter().fold(0, mix)
}

fn main() -> ecs_core::Result {
    let world = play(World::new())?;
    let inhabited: std::collections::BTreeSet<usize> =
        world.query_filtered::<&Cell, With<Rabbit>>().iter().map(|cell| cell.0).collect();
    println!("after {FRAMES} frames the rabbits have spread from {} cells to {}", 8 * SIDE, inhabited.len());
    assert!(inhabited.len() > 8 * SIDE, "the rabbits should have spread out");
    assert_eq!(checksum(&world), checksum(&play(World::with_threads(1))?), "one thread should give the same result");
    println!("checksum: {:016x}", checksum(&world));
    Ok(())
}
