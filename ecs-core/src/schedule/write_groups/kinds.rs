//! Sorts the rows of a table by which of their components are on.

use hashbrown::HashMap;

use super::SystemQuery;
use crate::access::{Data, Mode};
use crate::component::ComponentInfo;
use crate::entity::TableId;
use crate::query::PresentComponent;
use crate::storage::{CHUNK_ROWS, ChunkIndex, Table};
use crate::world::World;

/// Entities with the same components, and the same of them on.
pub(super) struct EntityKind {
    pub(super) held: Vec<PresentComponent>,
    /// The first of them.
    pub(super) example: String,
    pub(super) count: usize,
}

/// The table's components, with each of `switches` on where `is_on` says so for its place, and all others on. A
/// sparse one that is not on is missing.
pub(super) fn held_with(
    table: &Table,
    switches: &[&'static ComponentInfo],
    is_on: impl Fn(usize) -> bool,
) -> Vec<PresentComponent> {
    let in_table =
        table.components().map(|info| (info, switches.iter().position(|switch| *switch == info).is_none_or(&is_on)));
    let sparse = switches.iter().enumerate().filter(|(place, info)| info.is_sparse() && is_on(*place));
    in_table.chain(sparse.map(|(_, info)| (*info, true))).collect()
}

/// The sparse components that the queries name, each once.
pub(super) fn sparse_named_by(queries: &[SystemQuery]) -> Vec<&'static ComponentInfo> {
    let mut sparse = Vec::new();
    for info in queries.iter().flat_map(|query| query.branch().named()) {
        if info.is_sparse() && !sparse.contains(&info) {
            sparse.push(info);
        }
    }
    sparse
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
    let with_bits = switches.iter().filter(|switch| !switch.is_sparse());
    with_bits.for_each(|&switch| world.job_tracker.wait_for_column(Data::Component(switch), Mode::Read, id));
    let on_rows = |switch: &ComponentInfo, chunk| match table.find(switch) {
        Some(column) => !table.column(column).off_rows(chunk),
        None => table.presence(switch).map_or(0, |presence| presence.mask(chunk)),
    };
    let mut masks = Vec::new();
    let always_on = members.iter().filter(|member| !switches.contains(member)).count();
    let (mut kinds, mut known) = (Vec::<EntityKind>::new(), HashMap::<Vec<bool>, usize>::new());
    let (mut at_least, mut pattern) = (vec![0; least.saturating_sub(always_on) + 1], Vec::new());
    for chunk in (0..table.len().div_ceil(CHUNK_ROWS)).map(ChunkIndex::new) {
        // Entry `n` has the rows with `n` or more members on, among the columns so far.
        at_least.fill(0);
        at_least[0] = chunk.mask(table.len());
        masks.clear();
        masks.extend(switches.iter().map(|switch| on_rows(switch, chunk)));
        for (_, on) in switches.iter().zip(&masks).filter(|(switch, _)| members.contains(switch)) {
            (1..at_least.len()).rev().for_each(|count| at_least[count] |= at_least[count - 1] & on);
        }
        let mut left = at_least[at_least.len() - 1];
        while left != 0 {
            let (row, mut alike) = (chunk.first_row() + left.trailing_zeros() as usize, left);
            pattern.clear();
            for on in &masks {
                let is_on = on >> (row % CHUNK_ROWS) & 1 == 1;
                pattern.push(is_on);
                alike &= if is_on { *on } else { !on };
            }
            let index = *known.entry_ref(&pattern[..]).or_insert_with(|| {
                let held = held_with(table, switches, |place| pattern[place]);
                kinds.push(EntityKind { held, example: table.label(row), count: 0 });
                kinds.len() - 1
            });
            kinds[index].count += alike.count_ones() as usize;
            left &= !alike;
        }
    }
    kinds
}

/// As in "entity 3v1 and 20 more".
pub(super) fn entities(example: &str, count: usize) -> String {
    match count - 1 {
        0 => format!("entity {example}"),
        others => format!("entity {example} and {others} more"),
    }
}
