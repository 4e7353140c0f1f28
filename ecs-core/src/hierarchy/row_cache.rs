//! Tells the plan's nodes their rows, for a walk that visits all of them. To compare a table's ids with a copy costs far
//! less than to look each node up.

use super::plan::{NOWHERE, Plan};
use crate::entity::{Entity, Location, Row, TableId};
use crate::storage::{CHUNK_ROWS, RowsEpoch, Storage};

#[derive(Default)]
pub(super) struct RowCache {
    /// For each table, its ids at the last update, or none if it had no links.
    ids: Vec<Vec<Entity>>,
    updated: Option<RowsEpoch>,
}

impl RowCache {
    /// Afterwards each node is `at` its entity's row if that table `has_links`, and `NOWHERE` otherwise.
    pub(super) fn update(&mut self, plan: &mut Plan, storage: &Storage, has_links: impl Fn(TableId) -> bool) {
        if self.updated.replace(storage.rows_epoch()) == Some(storage.rows_epoch()) && plan.unplaced.is_empty() {
            return;
        }
        let tables = storage.tables().as_slice();
        self.ids.resize_with(self.ids.len().max(tables.len()), Vec::new);
        for (table, known) in (0..).map(TableId::new).zip(&mut self.ids) {
            let ids = tables.get(table.get()).filter(|_| has_links(table)).map_or(&[][..], |table| table.entities());
            known.resize(known.len().max(ids.len()), Entity::DANGLING);
            for (first, known) in (0..).step_by(CHUNK_ROWS).zip(known.chunks_mut(CHUNK_ROWS)) {
                let now = ids.get(first..).unwrap_or_default();
                let differences = |bits, (old, new): (&Entity, &Entity)| bits | (old.to_bits() ^ new.to_bits());
                if now.len() < known.len() || known.iter().zip(now).fold(0, differences) != 0 {
                    update_rows(plan, Location { table, row: Row::new(first) }, known, now);
                }
            }
            known.truncate(ids.len());
        }
        while let Some(block) = plan.unplaced.pop() {
            plan.blocks[block.get()].is_unplaced = false;
            for index in plan.nodes_of(block) {
                let node = &mut plan.nodes[index];
                node.at = storage.locate(node.entity).filter(|at| has_links(at.table)).unwrap_or(NOWHERE);
            }
        }
    }
}

fn update_rows(plan: &mut Plan, first: Location, known: &mut [Entity], now: &[Entity]) {
    for (offset, known) in known.iter_mut().enumerate() {
        let (at, entity) = (Location { row: Row::new(first.row.get() + offset), ..first }, now.get(offset).copied());
        if entity != Some(*known) {
            // The entity that has left may have been found elsewhere already.
            plan.node_mut(*known).filter(|node| node.at == at).into_iter().for_each(|node| node.at = NOWHERE);
            entity.and_then(|entity| plan.node_mut(entity)).into_iter().for_each(|node| node.at = at);
            *known = entity.unwrap_or(Entity::DANGLING);
        }
    }
}
