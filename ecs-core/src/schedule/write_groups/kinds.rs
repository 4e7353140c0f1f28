//! Sorts the rows of a table by which of their components are on.

use hashbrown::HashMap;

use crate::access::{Data, Mode};
use crate::component::ComponentInfo;
use crate::entity::{Entity, TableId};
use crate::query::PresentComponent;
use crate::storage::{CHUNK_ROWS, ChunkIndex, RowMask, Table};
use crate::world::World;

/// Entities with the same components, and the same of them on.
pub(super) struct EntityKind {
    pub(super) held: Vec<PresentComponent>,
    /// The first of them.
    pub(super) example: Entity,
    pub(super) count: usize,
}

/// The table's components, with each of `switches` on where `is_on` says so for its place, and all others on.
pub(super) fn held_with(
    table: &Table,
    switches: &[&'static ComponentInfo],
    is_on: impl Fn(usize) -> bool,
) -> Vec<PresentComponent> {
    table
        .components()
        .map(|info| (info, switches.iter().position(|switch| *switch == info).is_none_or(&is_on)))
        .collect()
}

/// The kinds among the entities that have at least `least` of `members` on, in the order of their first rows. Only the
/// bits of `switches` count, and it waits for the jobs that may change those.
pub(super) fn kinds_in(
    world: &World,
    id: TableId,
    switches: &[&'static ComponentInfo],
    (least, members): (usize, &[&'static ComponentInfo]),
) -> Vec<EntityKind> {
    let table = &world.storage().tables()[id];
    switches.iter().for_each(|&switch| world.job_tracker.wait_for_column(Data::Component(switch), Mode::Read, id));
    let columns: Vec<_> = switches.iter().filter_map(|switch| table.find(switch)).map(|at| table.column(at)).collect();
    let always_on = members.iter().filter(|member| !switches.contains(member)).count();
    let (mut kinds, mut known) = (Vec::<EntityKind>::new(), HashMap::<Vec<bool>, usize>::new());
    let (mut at_least, mut pattern) = (vec![0; least.saturating_sub(always_on) + 1], Vec::new());
    for chunk in (0..table.len().div_ceil(CHUNK_ROWS)).map(ChunkIndex::new) {
        // Entry `n` has the rows with `n` or more members on, among the columns so far.
        at_least.fill(0);
        at_least[0] = RowMask::MAX >> CHUNK_ROWS.saturating_sub(table.len() - chunk.first_row());
        for column in columns.iter().filter(|column| members.contains(&column.info())) {
            (1..at_least.len())
                .rev()
                .for_each(|count| at_least[count] |= at_least[count - 1] & !column.off_rows(chunk));
        }
        let mut left = at_least[at_least.len() - 1];
        while left != 0 {
            let (row, mut alike) = (chunk.first_row() + left.trailing_zeros() as usize, left);
            pattern.clear();
            for column in &columns {
                pattern.push(column.is_on(row));
                alike &= if column.is_on(row) { !column.off_rows(chunk) } else { column.off_rows(chunk) };
            }
            let index = *known.entry_ref(&pattern[..]).or_insert_with(|| {
                let held = held_with(table, switches, |place| pattern[place]);
                kinds.push(EntityKind { held, example: table.entities()[row], count: 0 });
                kinds.len() - 1
            });
            kinds[index].count += alike.count_ones() as usize;
            left &= !alike;
        }
    }
    kinds
}

/// As in "entity 3v1 and 20 more".
pub(super) fn entities(example: Entity, count: usize) -> String {
    match count - 1 {
        0 => format!("entity {example}"),
        others => format!("entity {example} and {others} more"),
    }
}
