//! How `load_entities` translates each id that serde reads.

use std::cell::RefCell;

use hashbrown::HashMap;

use super::invalid;
use crate::entity::Entity;
use crate::error::Result;
use crate::storage::RawVec;
use crate::util::defer::defer;

thread_local! {
    static READER: RefCell<Option<Reader>> = const { RefCell::new(None) };
}

/// The id that serde is to give for one that it has just read.
#[inline]
pub(super) fn translate_read(id: Entity) -> Entity {
    READER.with_borrow_mut(|reader| reader.as_mut().map_or(id, |reader| reader.read(id)))
}

/// What becomes of the ids that serde reads on this thread.
#[derive(Default)]
struct Reader {
    mode: Mode,
    /// By the saved id: its place in `new_ids`.
    places: HashMap<Entity, u32>,
    new_ids: Vec<Entity>,
    /// How many ids of saved entities, and how many others apart from `DANGLING`, it has read.
    saved: usize,
    unsaved: usize,
}

#[derive(Clone, Copy, Default)]
enum Mode {
    #[default]
    Keep,
    /// Gives marks, which can be told from any id that reaches a value in another way.
    Mark,
    Translate,
}

/// The tag of the placeholders that serve as marks.
const MARK: u32 = 0x7fff_fffe;

impl Reader {
    fn read(&mut self, id: Entity) -> Entity {
        let place = self.places.get(&id).copied();
        self.saved += usize::from(place.is_some());
        self.unsaved += usize::from(place.is_none() && id != Entity::DANGLING);
        match (self.mode, place) {
            (Mode::Keep, _) => id,
            (_, None) => Entity::DANGLING,
            (Mode::Mark, Some(place)) => Entity::placeholder(place, MARK),
            (Mode::Translate, Some(place)) => self.new_ids[place as usize],
        }
    }
}

/// Gives the entities of a save their new ids, and any other id `DANGLING`.
pub(super) struct Translation(RefCell<Reader>);

impl Translation {
    pub(super) fn new(old_and_new: impl Iterator<Item = (Entity, Entity)>) -> Self {
        let (places, new_ids) = old_and_new.zip(0..).map(|((old, new), place)| ((old, place), new)).unzip();
        Self(RefCell::new(Reader { places, new_ids, ..Reader::default() }))
    }

    pub(super) fn translate(&self, id: Entity) -> Entity {
        let reader = self.0.borrow();
        reader.places.get(&id).map_or(Entity::DANGLING, |&place| reader.new_ids[place as usize])
    }

    /// The saved id for each new one.
    pub(super) fn reversed(&self) -> HashMap<Entity, Entity> {
        let reader = self.0.borrow();
        reader.places.iter().map(|(&old, &place)| (reader.new_ids[place as usize], old)).collect()
    }

    /// Reads a column, with each id translated once. `read` is told whether it has been called before.
    ///
    /// Most ids pass through `Entity::deserialize`. One that is kept as a number is known only to `MapEntities`, which
    /// cannot tell whether an id is translated already. So a pass with marks finds out which kind the column has.
    pub(super) fn column(&self, read: &dyn Fn(bool) -> Result<RawVec>) -> Result<RawVec> {
        let (mut values, saved, unsaved) = self.reading(Mode::Keep, || read(false))?;
        if saved + unsaved == 0 {
            values.map_entities(&mut |id| self.translate(id));
            return Ok(values);
        }
        drop(values);
        let (mut values, mut marks, mut others) = (self.reading(Mode::Mark, || read(true))?.0, 0, 0);
        values.map_entities(&mut |id| {
            let is_mark = id == Entity::placeholder(id.index(), MARK);
            let new = self.0.borrow().new_ids.get(id.index() as usize).copied().filter(|_| is_mark);
            marks += usize::from(new.is_some());
            others += usize::from(new.is_none() && id != Entity::DANGLING);
            new.unwrap_or_else(|| self.translate(id))
        });
        match (others, marks >= saved) {
            (0, _) => Ok(self.reading(Mode::Translate, || read(true))?.0),
            (_, true) => Ok(values),
            (_, false) => Err(invalid(format_args!(
                "`{}` holds some ids that only `MapEntities` finds, and others that it misses; add `#[derive(MapEntities)]` to each of your types in it",
                values.info()
            ))),
        }
    }

    fn reading(&self, mode: Mode, read: impl FnOnce() -> Result<RawVec>) -> Result<(RawVec, usize, usize)> {
        let outer = READER.replace(Some(Reader { mode, saved: 0, unsaved: 0, ..self.0.take() }));
        let take_back = defer(|| _ = self.0.replace(READER.replace(outer).unwrap_or_default()));
        let values = read();
        drop(take_back);
        let reader = self.0.borrow();
        Ok((values?, reader.saved, reader.unsaved))
    }
}
