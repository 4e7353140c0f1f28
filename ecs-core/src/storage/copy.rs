//! Makes entities that are clones of others, and points their ids at the clones.

use super::change::add_sparse;
use super::{ColumnIndex, RawVec, ReadView, Selection, Storage, Version};
use crate::component::{ComponentInfo, Requirement, Traits};
use crate::entity::{Entity, TableId, WhichIds};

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
    /// `finish_arrivals` must follow for the copy's table, once its shared values are final.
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
}
