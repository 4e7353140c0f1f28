//! Makes entities that are clones of others, and translates the ids that values hold.

use std::any::TypeId;

use super::change::add_sparse;
use super::{CHUNK_ROWS, ChunkIndex, ColumnIndex, RawVec, ReadView, Selection, Storage, Version, offsets};
use crate::component::{ComponentInfo, Requirement, Traits};
use crate::entity::{Entity, NewIds, TableId, WhichIds};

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

    /// Gives `copy` a clone of a sparse component that `original` has.
    pub(crate) fn copy_sparse(
        &mut self,
        original: Entity,
        copy: Entity,
        component: &'static ComponentInfo,
        now: Version,
    ) {
        let [from, to] = [original, copy].map(|entity| self.locate(entity).expect("both are alive"));
        let mut columns = ReadView::exclusive(self).sparse_columns(from.table);
        let column = columns.find(|column| column.presence.info() == component).expect("the original has it");
        let mut value = RawVec::new(component);
        value.push_clones(column.values.row(column.place(from.row.get()).expect("the original has it")));
        drop(columns);
        add_sparse((&mut self.tables, &mut self.sparse), to, value, now);
    }

    /// Adds what the entity's components require and it lacks, which a copy may have left out.
    pub(crate) fn add_required(&mut self, entity: Entity, now: Version) {
        let Some(at) = self.locate(entity).filter(|at| !self.tables[at.table].has(Traits::DESPAWNED)) else { return };
        let lacks_any = |info: &ComponentInfo| info.required().any(|required| !self.has(at, required));
        if self.any_has(Selection::Row(at), Traits::REQUIRES) && self.components_at(at).any(lacks_any) {
            let missing = Requirement::missing(&self.sorted_components_at(at, |_| true), &|_| false);
            self.insert(Selection::Row(at), &mut Vec::from_iter(missing.into_iter().map(RawVec::required)), now);
        }
    }

    /// Visits the ids in an entity's components, all but those that a copy lacks. `map` may change them only in a copy
    /// whose table has yet to be tidied.
    #[inline]
    pub(crate) fn map_entities_of(&mut self, entity: Entity, map: &mut dyn FnMut(Entity) -> Entity) {
        let at = self.locate(entity).expect("the entity is alive");
        let (table, row) = (&mut self.tables[at.table], at.row.get());
        for column in 0..table.columns.len() {
            if !table.columns[column].info().is_cleanup() {
                table.map_entities(column, row..row + 1, WhichIds::All, map);
            }
        }
        for presence in table.presences().iter().filter(|one| !one.traits.has(Traits::NOT_COPIED)) {
            self.sparse[presence.set].map_entities(entity, map);
        }
    }

    /// The components with a column that was written at `since` or later.
    pub(crate) fn written_since(&self, since: Version) -> Vec<TypeId> {
        let (mut written, before) = (Vec::new(), Version(since.0.saturating_sub(1)));
        for table in self.tables.as_slice().iter().filter(|table| table.len() > 0) {
            for column in table.columns() {
                let is_written = column.first_changed(0..table.len().div_ceil(CHUNK_ROWS), before).is_some();
                if is_written && !written.contains(&column.info().id) {
                    written.push(column.info().id);
                }
            }
        }
        written
    }

    /// Translates the placeholders in the chunks and resources that were written at `since` or later. A chunk that had one
    /// counts as changed. With `only`, no other columns can have one.
    pub(crate) fn translate_written(&mut self, ids: &NewIds, [since, now]: [Version; 2], only: Option<&[TypeId]>) {
        let mut reshared = Vec::new();
        for id in self.tables.ids() {
            let (table, before) = (&mut self.tables[id], Version(since.0.saturating_sub(1)));
            for column in 0..table.columns.len() {
                if only.is_some_and(|only| !only.contains(&table.types[column])) {
                    continue;
                }
                let mut chunks = 0..table.len().div_ceil(CHUNK_ROWS);
                while let Some(chunk) = table.columns[column].first_changed(chunks.clone(), before) {
                    let (first, mut had_one) = (chunk.first_row(), false);
                    table.map_entities(column, chunk.rows(table.len()), WhichIds::Placeholders, &mut |id| {
                        let real = ids.translate(id);
                        had_one |= real != id;
                        real
                    });
                    if had_one {
                        table.columns[column].stamp_row(first, now);
                        reshared.extend(
                            (first == 0 && table.columns[column].info().traits.has(Traits::SHARED)).then_some(id),
                        );
                    }
                    chunks.start = chunk.get() + 1;
                }
            }
            for presence in table.presences().iter().filter(|presence| !presence.traits.has(Traits::INDEX)) {
                let chunks = (0..presence.chunk_count()).map(ChunkIndex::new);
                for chunk in chunks.filter(|&chunk| presence.version(chunk) > before) {
                    for row in offsets(presence.mask(chunk)).map(|offset| chunk.first_row() + offset) {
                        self.sparse[presence.set].map_entities(table.entities[row], &mut |id| {
                            let real = ids.translate(id);
                            if real != id {
                                presence.stamp_rows(row..row + 1, now);
                            }
                            real
                        });
                    }
                }
            }
        }
        self.resources.map_written(since, now, &|id| ids.translate(id));
        reshared.into_iter().for_each(|table| self.merge_with_equal_sibling(table, now));
    }
}
