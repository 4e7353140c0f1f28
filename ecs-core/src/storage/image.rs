//! A copy of all entities and tables, and the way back from it.

use std::any::TypeId;
use std::sync::Arc;

use super::rows::{RowIds, Selection, free_rows};
use super::source::ColumnSource;
use super::{CHUNK_ROWS, ChunkMeta, RawVec, ReadView, Storage, Transitions};
use crate::component::ComponentInfo;
use crate::entity::{Allocator, Entity, TableId};
use crate::error::{FirstPanic, Result};

/// Adds one stand-in for a value that was not copied.
pub(crate) type Fill = Arc<dyn Fn(&mut RawVec) + Send + Sync>;

pub(crate) struct Image {
    entities: Allocator,
    tables: Vec<TableImage>,
    sets: Vec<SetImage>,
}

struct TableImage {
    types: Box<[TypeId]>,
    entities: Vec<Entity>,
    columns: Vec<ColumnImage>,
    presences: Vec<(&'static ComponentInfo, Vec<ChunkMeta>)>,
}

/// The values of one sparse component.
struct SetImage {
    entities: Vec<Entity>,
    /// Empty if there is a `fill`.
    values: RawVec,
    fill: Option<Fill>,
}

struct ColumnImage {
    /// Empty if there is a `fill`.
    values: RawVec,
    fill: Option<Fill>,
    chunk_meta: Vec<ChunkMeta>,
}

impl Default for Image {
    fn default() -> Self {
        Self { entities: Allocator::new(), tables: Vec::new(), sets: Vec::new() }
    }
}

impl Image {
    pub(crate) fn len(&self) -> usize {
        self.entities.len()
    }

    /// Copies the storage into the memory that the image has. After a failure the image is fit only for that again.
    ///
    /// A component for which `fill_for` gives something is not copied. `clone` runs the cloning of each other column,
    /// or refuses to.
    pub(crate) fn capture(
        &mut self,
        from: ReadView<'_>,
        fill_for: &dyn Fn(&'static ComponentInfo) -> Option<Fill>,
        clone: &dyn Fn(&'static ComponentInfo, &mut dyn FnMut()) -> Result,
    ) -> Result {
        let Storage { entities, tables, .. } = from.storage();
        self.entities.copy_from(entities);
        let same = self.tables.iter().zip(tables.as_slice()).take_while(|(image, table)| image.types == table.types);
        self.tables.truncate(same.count());
        for id in tables.ids() {
            let table = &tables[id];
            if id.get() == self.tables.len() {
                let column = |info| ColumnImage { values: RawVec::new(info), fill: None, chunk_meta: Vec::new() };
                let columns = table.components().map(column).collect();
                self.tables.push(TableImage {
                    types: table.types.clone(),
                    entities: Vec::new(),
                    columns,
                    presences: Vec::new(),
                });
            }
            let image = &mut self.tables[id.get()];
            if table.len() == 0 && image.entities.is_empty() {
                continue;
            }
            image.entities.clone_from(&table.entities);
            image.presences.clear();
            image.presences.extend(table.presences().iter().map(|one| (one.info(), one.chunk_meta().collect())));
            for (image, (column, values)) in image.columns.iter_mut().zip(from.columns(id)) {
                image.values.clear();
                image.chunk_meta.clear();
                image.chunk_meta.extend(column.chunk_meta(table.len()));
                image.fill = fill_for(column.info());
                if image.fill.is_none() && table.len() > 0 {
                    clone(column.info(), &mut || image.values.push_clones(values))?;
                }
            }
        }
        let mut spares = std::mem::take(&mut self.sets);
        for set in from.storage().sparse_sets() {
            let spare = spares.iter().position(|image| image.values.info() == set.info());
            let new = || SetImage { entities: Vec::new(), values: RawVec::new(set.info()), fill: None };
            let mut image = spare.map_or_else(new, |spare| spares.swap_remove(spare));
            set.entities().clone_into(&mut image.entities);
            image.values.clear();
            image.fill = fill_for(set.info());
            if image.fill.is_none() {
                clone(set.info(), &mut || image.values.push_clones(from.sparse_values(set)))?;
            }
            self.sets.push(image);
        }
        Ok(())
    }
}

impl Storage {
    /// Makes the entities and tables those of the image. After a panic there are none.
    pub(crate) fn restore(&mut self, image: &Image) {
        self.jumps += 1;
        let (mut escaped, mut caught) = (FirstPanic::default(), FirstPanic::default());
        escaped.run(|| self.overwrite(image, &mut caught));
        if escaped.happened() || caught.happened() {
            self.entities = Allocator::new();
            self.keep_tables(0, &mut caught);
            self.sparse.clear(&mut caught);
        }
        escaped.resume();
        caught.resume();
    }

    /// A panic leaves each table whole, but not in step with the allocator.
    fn overwrite(&mut self, image: &Image, panic: &mut FirstPanic) {
        let mut kept = self.take_uncopied_values(image).into_iter();
        let sparse_values: Vec<_> = image.sets.iter().map(|set| self.sparse_values_for(set)).collect();
        self.sparse.clear(panic);
        for (from, values) in image.sets.iter().zip(sparse_values) {
            let set = self.sparse.id_for(values.info());
            self.sparse[set].extend(from.entities.iter().copied(), values);
        }
        let same =
            image.tables.iter().zip(self.tables.as_slice()).take_while(|(image, ours)| image.types == ours.types);
        self.keep_tables(same.count(), panic);
        self.entities.copy_from(&image.entities);

        for (index, from) in image.tables.iter().enumerate() {
            let id = TableId::new(index);
            if index == self.tables.as_slice().len() {
                let primary = self.tables.primary_for(from.columns.iter().map(|column| column.values.info()).collect());
                if primary != id {
                    self.tables.add_sibling(primary);
                }
            }
            panic.run(|| free_rows(&mut self.tables, None, Selection::Table(id)));
            if panic.happened() {
                return;
            }
            if !from.entities.is_empty() {
                let source = |index: usize| match &from.columns[index] {
                    ColumnImage { fill: None, values, .. } => ColumnSource::Cloned(values.view()),
                    _ => ColumnSource::Moved(kept.next().expect("one was taken for each such column")),
                };
                self.append_columns((id, from.entities.len()), RowIds::Given(&from.entities), None, source);
            }
            // In an empty table too: rows that came and went since may have left versions from a future that is being
            // undone.
            for (column, image) in self.tables[id].columns_to_restamp().iter_mut().zip(&from.columns) {
                column.set_chunk_meta(&image.chunk_meta[..from.entities.len().div_ceil(CHUNK_ROWS)]);
            }
            for (info, chunk_meta) in &from.presences {
                self.tables.presence_for(id, info, &mut self.sparse).set_chunk_meta(chunk_meta);
            }
        }
    }

    /// Clones of the image's values. If it did not copy them: those that its entities have now, or stand-ins.
    fn sparse_values_for(&mut self, image: &SetImage) -> RawVec {
        let (mut values, set) = (RawVec::new(image.values.info()), self.sparse.id_for(image.values.info()));
        match &image.fill {
            None => values.push_clones(image.values.view()),
            Some(fill) => {
                for (index, &entity) in image.entities.iter().enumerate() {
                    fill(&mut values);
                    self.sparse[set].swap_value(entity, &mut values, index);
                }
            }
        }
        values
    }

    /// The values for each column that the image did not copy: those that its entities have now, or stand-ins.
    fn take_uncopied_values(&mut self, image: &Image) -> Vec<RawVec> {
        let mut taken = Vec::new();
        for table in image.tables.iter().filter(|table| !table.entities.is_empty()) {
            for (info, fill) in
                table.columns.iter().filter_map(|image| Some((image.values.info(), image.fill.as_ref()?)))
            {
                let mut values = RawVec::new(info);
                for (index, &entity) in table.entities.iter().enumerate() {
                    fill(&mut values);
                    if let Some(at) = self.locate(entity) {
                        self.tables[at.table].swap_value(at.row.get(), &mut values, index);
                    }
                }
                taken.push(values);
            }
        }
        taken
    }

    /// Drops all tables but the first `count`. The ids of their entities are the caller's business.
    fn keep_tables(&mut self, count: usize, panic: &mut FirstPanic) {
        if count < self.tables.as_slice().len() {
            self.transitions = Transitions::default();
            self.tables.truncate(count, panic);
        }
    }
}
