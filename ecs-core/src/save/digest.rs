//! Notices that a table of a JSON save was edited, so that its rows can count as changed.

use super::document::Table;
use super::input::read_json;
use super::leaves::{Leaf, Walk};
use super::payload::List;
use super::place::{Place, Step};
use crate::entity::Entity;

impl Table<'_> {
    /// Of its ids, values and enabled bits, in hexadecimal. Spacing and the order of keys do not count.
    pub(super) fn current_digest(&self) -> Option<String> {
        let mut sum = 0_u64;
        let mut add = |place: Place<'_>, leaf: Leaf<'_>| sum = sum.wrapping_add(leaf.digest(place));
        let bits = |id: &Entity| id.to_bits().to_le_bytes();
        for (row, id) in self.entities.iter().enumerate() {
            add(Place::default().then(Step::Index(row)).place(), Leaf::Bytes(&bits(id)));
        }
        for column in &self.columns {
            let List::Json(values) = &column.values else { return None };
            let link = Place::default().then(Step::Name(&column.r#type));
            column.off.iter().for_each(|id| add(link.place(), Leaf::Bytes(&bits(id))));
            for (row, id) in column.only.iter().flatten().enumerate() {
                add(link.place().then(Step::Index(row)).place(), Leaf::Bytes(&bits(id)));
            }
            for (row, value) in values.iter().enumerate() {
                read_json(value.get(), Walk::new(link.place().then(Step::Index(row)).place(), &mut add)).ok()?;
            }
        }
        Some(format!("{sum:#x}"))
    }
}
