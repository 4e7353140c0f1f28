//! The workloads on plain `Vec`s, with no entity index: the floor, and the reference result.

use bench_harness::arena::Form;
use bench_harness::columns::{each1, each2, in_pool, par1, par2, par3};
use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::{Case, Digest, Threads, Workload, Writes, rules};

mod arena;
mod links;

bench_harness::components!();

/// The ways to do `workload` with vectors.
pub fn cases(workload: Workload) -> Vec<Case> {
    let case = match workload {
        Workload::Arena(units, Form::Flat) => arena::case(units, Form::Flat),
        Workload::Arena(_, Form::Tree) => return Vec::new(),
        Workload::Integrate(count) => Case::repeated(
            Table::of_bodies(count),
            |table| each2(&mut table.positions, &table.velocities, steps::integrate),
            Table::digest,
        ),
        Workload::Frame(count) => frame(count),
        Workload::Invert(count, threads) => Case::repeated(
            Vec::from_iter((0..count).map(|index| Matrix(input::invertible(index)))),
            move |matrices| match threads {
                Threads::One => each1(matrices, steps::invert),
                Threads::Many => par1(matrices, steps::invert),
            },
            |matrices| matrices.iter().collect(),
        ),
        Workload::TinySystems(systems, Threads::One) => tiny_systems(systems),
        Workload::TinySystems(_, Threads::Many)
        | Workload::AddSystems(_)
        | Workload::InsertSparse(_)
        | Workload::RemoveSparse(_) => return Vec::new(),
        Workload::Links(count, linking) => links::case(count, linking),
        Workload::Fragmented { archetypes, each } => Case::repeated(
            fragments(archetypes, each),
            |tables| {
                for table in tables {
                    each1(table, steps::double);
                }
            },
            |tables| tables.iter().flatten().collect(),
        ),
        Workload::SpawnBatch(count) => {
            Case::fresh(Table::default, move |table| *table = Table::of_bodies(count), Table::digest)
        }
        Workload::Spawn(count) => Case::fresh(
            Table::default,
            move |table| (0..count).for_each(|index| table.push(body(index))),
            Table::digest,
        ),
        Workload::Despawn(count) => Case::fresh(
            move || Table::of_bodies(count),
            move |table| {
                for row in oldest_first(count) {
                    table.swap_remove(row);
                }
            },
            Table::digest,
        ),
        Workload::Insert(count) => Case::fresh(
            move || [Table::of_bodies(count), Table::default()],
            move |[from, to]| {
                for row in oldest_first(count) {
                    to.push(from.swap_remove(row));
                    to.healths.push(HEALTH);
                }
            },
            |[from, to]| from.digest() + to.digest(),
        ),
        Workload::Remove(count) => Case::fresh(
            move || [Table::of_bodies(count).with_health(), Table::default()],
            move |[from, to]| {
                for row in oldest_first(count) {
                    to.push(from.swap_remove(row));
                    from.healths.swap_remove(row);
                }
            },
            |[from, to]| from.digest() + to.digest(),
        ),
        Workload::InsertAll(count) => Case::fresh(
            move || Table::of_bodies(count),
            |table| table.healths.resize(table.positions.len(), HEALTH),
            Table::digest,
        ),
        Workload::LookUp(count) => Case::repeated(
            (Table::of_bodies(count), input::shuffled((0..count).collect()), 0),
            |(table, rows, sum)| {
                let found = rows.iter().map(|&row| table.positions[row as usize].0);
                *sum = found.fold(0, rules::tally);
            },
            |(.., sum)| Digest::of(*sum),
        ),
        Workload::RecordSpawns(count) => record_spawns(count),
        Workload::RecordDespawns(count) => record_despawns(count),
        Workload::ReadChanged(count) => Case::prepared(
            (vec![Position(Vec3::ZERO); count as usize], 0),
            |(positions, _)| each1(&mut positions[CHANGED], |position| position.0.x += rules::NUDGE),
            |(positions, sum)| {
                let changed = positions[CHANGED].iter().map(|position| position.0);
                *sum = changed.fold(0, rules::tally);
            },
            |(_, sum)| Digest::of(*sum),
        ),
        Workload::ReadExact(count, writes) => read_exact(count, writes),
        Workload::HoldMovers(count) => Case::held(Table::of_movers(count), Table::digest),
        Workload::HoldArchetypes(_) => return Vec::new(),
    };
    vec![case]
}

/// The result that `workload` must give. Vectors have no schedule and no archetypes, so for those
/// workloads it comes from a simpler way to the same values.
pub fn expected(workload: Workload) -> Digest {
    match workload {
        Workload::TinySystems(systems, _) => tiny_systems(systems).result(),
        Workload::AddSystems(systems) => {
            let run = move |columns: &mut _| run_tiny_systems(columns, systems);
            Case::fresh(slot_columns, run, digest_slots).result()
        }
        Workload::HoldArchetypes(count) => fragments(count, 1).iter().flatten().collect(),
        Workload::Arena(units, form) => arena::case(units, form).result(),
        Workload::InsertSparse(count) => expected(Workload::Insert(count)),
        Workload::RemoveSparse(count) => expected(Workload::Remove(count)),
        _ => cases(workload)[0].result(),
    }
}

#[derive(Default)]
struct Table {
    positions: Vec<Position>,
    velocities: Vec<Velocity>,
    rotations: Vec<Rotation>,
    matrices: Vec<Matrix>,
    healths: Vec<Health>,
}

impl Table {
    fn of_movers(count: u32) -> Self {
        Self {
            positions: (0..count).map(|index| mover(index).0).collect(),
            velocities: (0..count).map(|index| mover(index).1).collect(),
            ..Self::default()
        }
    }

    fn of_bodies(count: u32) -> Self {
        Self {
            rotations: (0..count).map(|index| body(index).2).collect(),
            matrices: (0..count).map(|index| body(index).3).collect(),
            ..Self::of_movers(count)
        }
    }

    fn with_health(mut self) -> Self {
        self.healths = vec![HEALTH; self.positions.len()];
        self
    }

    fn push(&mut self, (position, velocity, rotation, matrix): Body) {
        self.positions.push(position);
        self.velocities.push(velocity);
        self.rotations.push(rotation);
        self.matrices.push(matrix);
    }

    fn swap_remove(&mut self, row: usize) -> Body {
        (
            self.positions.swap_remove(row),
            self.velocities.swap_remove(row),
            self.rotations.swap_remove(row),
            self.matrices.swap_remove(row),
        )
    }

    fn digest(&mut self) -> Digest {
        Digest::from_iter(&self.positions) + Digest::from_iter(&self.healths)
    }
}

/// The row of each entity at its turn, when all leave by `swap_remove` in the order they came.
fn oldest_first(count: u32) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| index.min(count - 1 - index) as usize)
}

fn frame(count: u32) -> Case {
    let ages = vec![Age(0.0); count as usize];
    Case::repeated(
        (Table::of_bodies(count).with_health(), ages),
        |(table, ages)| {
            in_pool(|| {
                par1(&mut table.velocities, steps::gravity);
                par1(&mut table.velocities, steps::drag);
                par2(&mut table.positions, &table.velocities, steps::integrate);
                par1(&mut table.positions, steps::clamp);
                par1(&mut table.rotations, steps::spin);
                par1(ages, steps::age);
                par1(&mut table.healths, steps::regenerate);
                par3(&mut table.matrices, &table.positions, &table.rotations, steps::build_matrix);
            });
        },
        |(table, ages)| table.digest() + Digest::from_iter(&table.matrices) + Digest::from_iter(&*ages),
    )
}

type SlotColumns = [Vec<Slot0>; 8];

fn slot_columns() -> SlotColumns {
    let mut columns = SlotColumns::default();
    for (a, b, c, d, e, f, g, h) in (0..TINY_ENTITIES).map(slots) {
        for (column, value) in columns.iter_mut().zip([a.0, b.0, c.0, d.0, e.0, f.0, g.0, h.0]) {
            column.push(Slot0(value));
        }
    }
    columns
}

fn run_tiny_systems(columns: &mut SlotColumns, systems: u32) {
    for system in 0..systems as usize {
        let [written, read] = columns.get_disjoint_mut([system % 8, (system + 3) % 8]).expect("two different slots");
        each2(written, read, rules::blend);
    }
}

fn digest_slots(columns: &mut SlotColumns) -> Digest {
    columns.iter().flatten().collect()
}

fn tiny_systems(systems: u32) -> Case {
    let run = move |columns: &mut _| run_tiny_systems(columns, systems);
    Case::repeated(slot_columns(), run, digest_slots)
}

fn fragments(archetypes: u32, each: u32) -> Vec<Vec<Health>> {
    let healths = input::fragments(archetypes, each).map(|(_, health)| Health(health));
    let healths: Vec<Health> = healths.collect();
    healths.chunks(each as usize).map(Vec::from).collect()
}

fn record_spawns(count: u32) -> Case {
    Case::prepared(
        (Table::default(), Vec::new()),
        |(table, _)| {
            table.positions.clear();
            table.velocities.clear();
        },
        move |(table, commands)| {
            (0..count).for_each(|index| commands.push(mover(index)));
            for (position, velocity) in commands.drain(..) {
                table.positions.push(position);
                table.velocities.push(velocity);
            }
        },
        |(table, _)| table.digest(),
    )
}

fn record_despawns(count: u32) -> Case {
    Case::prepared(
        (Table::default(), Vec::new()),
        move |(table, _)| *table = Table::of_movers(count),
        move |(table, commands)| {
            oldest_first(count).for_each(|row| commands.push(row));
            for row in commands.drain(..) {
                table.positions.swap_remove(row);
                table.velocities.swap_remove(row);
            }
        },
        |(table, _)| table.digest(),
    )
}

/// It is told which rows were written.
fn read_exact(count: u32, writes: Writes) -> Case {
    let mut written = input::written(count, writes);
    written.sort_unstable();
    Case::prepared(
        (Table::of_movers(count).positions, written, 0),
        |(positions, written, _)| written.iter().for_each(|&row| positions[row].0.x += rules::NUDGE),
        |(positions, written, sum)| *sum = written.iter().map(|&row| positions[row].0).fold(0, rules::tally),
        |(.., sum)| Digest::of(*sum),
    )
}
