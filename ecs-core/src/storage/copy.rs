//! Makes entities that are clones of others, and translates the ids that values hold.

use super::{CHUNK_ROWS, ColumnIndex, Storage, Version};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, Location, NewIds, Row, TableId};
use crate::error::FirstPanic;

/// How to clone the rows of one table, with some of their components left out.
pub(crate) struct ClonePlan {
    source: TableId,
    target: TableId,
    /// For each column of the target, its place in the source.
    columns: Box<[ColumnIndex]>,
}

impl Storage {
    /// The components that `keep` picks must be `Clone`.
    pub(crate) fn mould(&mut self, source: TableId, keep: impl Fn(&ComponentInfo) -> bool) -> ClonePlan {
        let kept = self.tables[source].components().filter(|info| keep(info)).collect();
        let target = self.tables.primary_for(kept);
        let place = |info| self.tables[source].find(info).expect("the target has only the source's components");
        ClonePlan { source, target, columns: self.tables[target].components().map(place).collect() }
    }

    /// Clones an entity of the mould's table, with its enabled bits. If a `Clone` panics, there is no new entity.
    ///
    /// `settle_copy` must follow, once the copy's shared values are final.
    pub(crate) fn copy(&mut self, original: Entity, mould: &ClonePlan, now: Version) -> Entity {
        let from = self.locate(original).filter(|at| at.table == mould.source).expect("the mould is the entity's");
        self.tables[mould.target].reserve(1);
        let (source, target) = (&self.tables[from.table], &self.tables[mould.target]);
        let (row, mut cloned, mut panic) = (target.len(), 0, FirstPanic::default());
        panic.run(|| {
            for (to, &column) in target.columns.iter().zip(&mould.columns) {
                // SAFETY: the two columns hold one type. One row exists, and the other is spare.
                unsafe { (to.info().copier.clone)(source.column(column).value(from.row.get()), to.value(row), 1) };
                to.stamp_row(row, now);
                cloned += 1;
            }
        });
        if cloned < mould.columns.len() {
            // SAFETY: those columns have a value past the table's end.
            unsafe { target.drop_leftovers(row..row + 1, |column| column < cloned, &mut panic) };
            panic.resume();
            panic!("a component's `Clone` panicked");
        }
        if target.has(Traits::ENABLEABLE) {
            for (to, &column) in mould.columns.iter().enumerate() {
                let on = self.tables[from.table].column(column).is_on(from.row.get());
                self.tables[mould.target].columns[to].carry_bit(row, on);
            }
        }
        let copy = self.entities.allocate(Location { table: mould.target, row: Row::new(row) });
        self.tables[mould.target].entities.push(copy);
        if row == 0 {
            self.tables.note_occupancy(mould.target);
        }
        copy
    }

    /// Visits the ids in an entity's components, all but those for its cleanup. Unless it is a copy that is not settled yet,
    /// `map` must change none.
    pub(crate) fn map_entities_of(&mut self, entity: Entity, map: &mut dyn FnMut(Entity) -> Entity) {
        let at = self.locate(entity).expect("the entity is alive");
        for column in self.tables[at.table].columns.iter().filter(|column| !column.info().is_cleanup()) {
            // SAFETY: the row exists, and the storage is borrowed mutably.
            unsafe { (column.info().copier.map_entities)(column.value(at.row.get()), 1, map) };
        }
    }

    /// Translates the placeholders in the chunks and resources that were written at `since` or later. A chunk that had one
    /// counts as changed.
    pub(crate) fn translate_written(&mut self, ids: &NewIds, since: Version, now: Version) {
        for table in self.tables.as_slice() {
            for column in &table.columns {
                let mut chunks = 0..table.len().div_ceil(CHUNK_ROWS);
                while let Some(chunk) = column.first_changed(chunks.clone(), Version(since.0.saturating_sub(1))) {
                    let first = chunk.first_row();
                    let mut translate = |id| {
                        let real = ids.translate(id);
                        if real != id {
                            column.stamp_row(first, now);
                        }
                        real
                    };
                    let rows = CHUNK_ROWS.min(table.len() - first);
                    // SAFETY: the rows exist, and the storage is borrowed mutably.
                    unsafe { (column.info().copier.map_entities)(column.value(first), rows, &mut translate) };
                    chunks.start = chunk.get() + 1;
                }
            }
        }
        self.resources.map_written(since, &mut |id| ids.translate(id));
    }

    /// Sorts a copy into the table of its shared values, if it has any.
    pub(crate) fn settle_copy(&mut self, copy: Entity, now: Version) {
        if let Some(at) = self.locate(copy).filter(|at| self.tables[at.table].has(Traits::SHARED)) {
            self.place_shared(at.table, now);
        }
    }
}
