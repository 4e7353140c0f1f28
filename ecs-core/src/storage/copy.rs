//! Makes entities that are clones of others, and translates the ids that values hold.

use super::{CHUNK_ROWS, ColumnIndex, Storage, Version};
use crate::component::ComponentInfo;
use crate::entity::{Entity, NewIds, TableId};

/// How to clone the rows of one table, with some of their components left out.
pub(crate) struct ClonePlan {
    source: TableId,
    target: TableId,
    /// For each column of the target, its place in the source.
    columns: Box<[ColumnIndex]>,
}

impl Storage {
    /// The components that `keep` picks must be `Clone`.
    pub(crate) fn clone_plan(&mut self, source: TableId, keep: impl Fn(&ComponentInfo) -> bool) -> ClonePlan {
        let kept = self.tables[source].components().filter(|info| keep(info)).collect();
        let target = self.tables.primary_for(kept);
        let place = |info| self.tables[source].find(info).expect("the target has only the source's components");
        ClonePlan { source, target, columns: self.tables[target].components().map(place).collect() }
    }

    /// Clones an entity of the plan's table, with its enabled bits. If a `Clone` panics, there is no new entity.
    ///
    /// `tidy` must follow for the copy's table, once its shared values are final.
    pub(crate) fn copy(&mut self, original: Entity, plan: &ClonePlan, now: Version) -> Entity {
        let from = self.locate(original).filter(|at| at.table == plan.source).expect("the plan is the entity's");
        self.append_clone(from, (plan.target, &plan.columns), now)
    }

    /// Visits the ids in an entity's components, all but those for its cleanup. `map` may change them only in a copy
    /// whose table has yet to be tidied.
    #[inline]
    pub(crate) fn map_entities_of(&mut self, entity: Entity, map: &mut dyn FnMut(Entity) -> Entity) {
        let at = self.locate(entity).expect("the entity is alive");
        let (table, row) = (&mut self.tables[at.table], at.row.get());
        for column in 0..table.columns.len() {
            if !table.columns[column].info().is_cleanup() {
                table.map_entities(column, row..row + 1, map);
            }
        }
    }

    /// Translates the placeholders in the chunks and resources that were written at `since` or later. A chunk that had one
    /// counts as changed.
    pub(crate) fn translate_written(&mut self, ids: &NewIds, since: Version, now: Version) {
        for id in self.tables.ids() {
            let (table, before) = (&mut self.tables[id], Version(since.0.saturating_sub(1)));
            for column in 0..table.columns.len() {
                let mut chunks = 0..table.len().div_ceil(CHUNK_ROWS);
                while let Some(chunk) = table.columns[column].first_changed(chunks.clone(), before) {
                    let (first, mut had_one) = (chunk.first_row(), false);
                    table.map_entities(column, first..table.len().min(first + CHUNK_ROWS), &mut |id| {
                        let real = ids.translate(id);
                        had_one |= real != id;
                        real
                    });
                    if had_one {
                        table.columns[column].stamp_row(first, now);
                    }
                    chunks.start = chunk.get() + 1;
                }
            }
        }
        self.resources.map_written(since, now, &|id| ids.translate(id));
    }
}
