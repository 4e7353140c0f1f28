//! Finds the boids near a point.

use ecs_core::prelude::*;
use glam::Vec2;

use super::{Arena, Boid, Position, Velocity};

const CELL_SIZE: f32 = 6.0;

/// A boid, as it was at the start of the frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub(super) entity: Entity,
    pub(super) position: Vec2,
    pub(super) velocity: Vec2,
}

/// The boids, sorted into square cells. Each frame makes it anew, so snapshots and saves leave it out.
#[derive(Resource, Clone, Debug, Default)]
pub struct Grid {
    columns: usize,
    rows: usize,
    /// Where each cell begins in `boids`, row by row, and where the last one ends.
    starts: Vec<u32>,
    boids: Vec<Sighting>,
}

impl Grid {
    /// The boids in the cells that reach within `radius` of `point`, as one slice for each row of cells.
    pub(super) fn around(&self, point: Vec2, radius: f32) -> impl Iterator<Item = &[Sighting]> {
        let ((left, top), (right, bottom)) = (self.column_and_row(point - radius), self.column_and_row(point + radius));
        (top..bottom + 1).map(move |row| {
            let start = |column: usize| self.starts[row * self.columns + column] as usize;
            &self.boids[start(left)..start(right + 1)]
        })
    }

    /// The boids within `radius` of `point`.
    pub(super) fn within(&self, point: Vec2, radius: f32) -> impl Iterator<Item = &Sighting> {
        self.around(point, radius).flatten().filter(move |boid| boid.position.distance_squared(point) < radius * radius)
    }

    /// The boid nearest to `point`, if one is within `radius`.
    pub(super) fn nearest(&self, point: Vec2, radius: f32) -> Option<&Sighting> {
        let distance = |boid: &Sighting| boid.position.distance_squared(point);
        self.within(point, radius).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    pub(super) fn boids(&self) -> &[Sighting] {
        &self.boids
    }

    fn column_and_row(&self, point: Vec2) -> (usize, usize) {
        let cell = point * CELL_SIZE.recip();
        ((cell.x as u32 as usize).min(self.columns - 1), (cell.y as u32 as usize).min(self.rows - 1))
    }

    fn cell(&self, point: Vec2) -> usize {
        let (column, row) = self.column_and_row(point);
        row * self.columns + column
    }
}

pub(super) fn add_to(world: &mut World) {
    world.insert_resource(Grid::default());
    world.leave_out_resource::<Grid>();
}

/// A counting sort. It is the frame's serial part, so it passes over the boids only twice.
#[system]
pub(super) fn sort_into_cells(
    mut boids: Query<(Entity, &Position, &Velocity), With<Boid>>,
    arena: Res<Arena>,
    mut grid: ResMut<Grid>,
) {
    let grid = &mut *grid;
    grid.columns = (arena.size.x / CELL_SIZE) as usize + 1;
    grid.rows = (arena.size.y / CELL_SIZE) as usize + 1;
    grid.starts.clear();
    grid.starts.resize(grid.columns * grid.rows + 1, 0);
    boids.for_each(|(_, position, _)| {
        let cell = grid.cell(position.0);
        grid.starts[cell] += 1;
    });

    // Each count becomes its cell's end, and sinks to the cell's start as the cell is filled from the back.
    let mut total = 0;
    for count in &mut grid.starts {
        total += *count;
        *count = total;
    }
    let Some((entity, ..)) = boids.iter().next() else { return grid.boids.clear() };
    grid.boids.resize(total as usize, Sighting { entity, position: Vec2::ZERO, velocity: Vec2::ZERO });
    boids.for_each(|(entity, position, velocity)| {
        let cell = grid.cell(position.0);
        grid.starts[cell] -= 1;
        grid.boids[grid.starts[cell] as usize] = Sighting { entity, position: position.0, velocity: velocity.0 };
    });
}
