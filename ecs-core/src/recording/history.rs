//! Finds who gave an entity its values, by looking at it after each update.

use std::fmt;
use std::ops::RangeInclusive;

use ecs_core::inspect::{Detail, Update};
use ecs_core::prelude::*;
use ecs_core::{Error, ErrorKind, Result};

use super::Replay;
use super::replay::Checks;

/// A component, or with `None` the life of the entity itself.
type Subject = Option<&'static ComponentInfo>;

/// One change of one entity. Its text says what, when and by whom, with both values if their type is `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueChange {
    entity: Entity,
    component: Subject,
    update: Option<Update>,
    old: Option<String>,
    new: Option<String>,
}

impl ValueChange {
    /// The entity.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The component, or `None` if the entity was spawned or despawned.
    pub fn component(&self) -> Option<&'static ComponentInfo> {
        self.component
    }

    /// The frame and the system, or the command and its recorder. `None` if it has been so since the start.
    pub fn update(&self) -> Option<&Update> {
        self.update.as_ref()
    }

    /// The text of the value before, if there was one. An entity's own value is "alive".
    pub fn old_value(&self) -> Option<&str> {
        self.old.as_deref()
    }

    /// The text of the value after, if there is one.
    pub fn new_value(&self) -> Option<&str> {
        self.new.as_deref()
    }
}

impl fmt::Display for ValueChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.component.iter().try_for_each(|component| write!(f, "`{component}` of "))?;
        write!(f, "entity {} ", self.entity)?;
        let Some(update) = &self.update else {
            return write!(f, "has been {} since the recording began", self.new.as_deref().unwrap_or("missing"));
        };
        match (self.component, &self.old, &self.new) {
            (None, _, Some(_)) => write!(f, "was spawned"),
            (None, _, None) => write!(f, "was despawned"),
            (_, Some(old), Some(new)) => write!(f, "went from {old} to {new}"),
            (_, None, new) => write!(f, "was added as {}", new.as_deref().unwrap_or_default()),
            (_, Some(old), None) => write!(f, "was {old}, and was removed"),
        }?;
        write!(f, " in {update}")
    }
}

/// All that has happened to one entity in some frames, from [`Replay::history`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    entity: Entity,
    label: String,
    frames: RangeInclusive<u64>,
    changes: Vec<ValueChange>,
}

impl History {
    /// The entity's id, and its name if it had one.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The frames that it covers.
    pub fn frames(&self) -> RangeInclusive<u64> {
        self.frames.clone()
    }

    /// First what the entity had before those frames, with no update, and then the changes in order.
    pub fn changes(&self) -> &[ValueChange] {
        &self.changes
    }
}

/// What is known of one entity.
struct Watch<'a> {
    entity: Entity,
    picks: &'a dyn Fn(Subject) -> bool,
    /// Texts cost far more than checksums.
    keeps_texts: bool,
    known: Vec<(Subject, u64, String)>,
}

impl Watch<'_> {
    /// Reports how the entity differs from what was known.
    fn look(&mut self, world: &World, update: Option<&Update>, report: &mut dyn FnMut(ValueChange)) -> Result {
        let (entity, values) = (self.entity, world.component_values(self.entity)?);
        let is_alive = world.contains(entity) && !world.has::<Despawned>(entity);
        let values = values.iter().map(|value| (value.component(), Some(value)));
        let mut old = std::mem::take(&mut self.known);
        let mut report =
            |component, old, new| report(ValueChange { entity, component, update: update.cloned(), old, new });
        for (subject, value) in
            is_alive.then_some((None, None)).into_iter().chain(values).filter(|one| (self.picks)(one.0))
        {
            let checksum = value.map_or(Ok(0), |value| value.checksum())?;
            match old.iter().position(|known| known.0 == subject).map(|place| old.remove(place)) {
                Some(same) if same.1 == checksum => self.known.push(same),
                other => {
                    let text = || value.map_or_else(|| "alive".to_owned(), |value| value.text());
                    let text = if self.keeps_texts { text() } else { String::new() };
                    report(subject, other.map(|(.., text)| text), Some(text.clone()));
                    self.known.push((subject, checksum, text));
                }
            }
        }
        old.into_iter().for_each(|(subject, _, text)| report(subject, Some(text), None));
        Ok(())
    }
}

impl Replay {
    /// The latest change of an entity's `T` up to the end of a frame. Writing the same value again is no change.
    ///
    /// It searches backwards, and plays each frame once at most.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), or if the entity has not lived up to that frame, or `T` is left out of the game.
    pub fn why<T: Component>(&mut self, entity: Entity, frame: u64) -> Result<ValueChange> {
        let subject = Some(ComponentInfo::of::<T>());
        if let Some(change) = self.latest_changes(entity, frame, &|one| one == subject, &|_| true)?.pop() {
            return Ok(change);
        }
        self.why_alive_or_gone(entity, frame)?;
        match self.seek(frame)?.has::<T>(entity) {
            true => Err(Error::new(
                ErrorKind::NotCopyable,
                format!("`{}` is left out of the game, so no recording has its values", ComponentInfo::of::<T>()),
            )),
            false => Ok(ValueChange { entity, component: subject, update: None, old: None, new: None }),
        }
    }

    /// The despawn of an entity that is dead at the end of a frame.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), or if the entity is alive then, or has not lived.
    pub fn why_gone(&mut self, entity: Entity, frame: u64) -> Result<ValueChange> {
        let change = self.why_alive_or_gone(entity, frame)?;
        let is_alive =
            || Error::other(format!("entity {entity} is not gone after frame {frame}; ask about a later one"));
        if change.new.is_none() { Ok(change) } else { Err(is_alive()) }
    }

    /// The latest change of each component that an entity has at the end of a frame, after that of its life. Of an entity
    /// that is dead then, those are the changes up to its despawn, and that comes last.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), or if the entity has not lived up to that frame.
    pub fn why_all(&mut self, entity: Entity, frame: u64) -> Result<Vec<ValueChange>> {
        let life = self.why_alive_or_gone(entity, frame)?;
        let despawn = life.update.as_ref().filter(|_| life.new.is_none());
        let (frame, is_gone) = (despawn.map_or(frame, Update::frame), despawn.is_some());
        let place = |update: &Update| (update.frame(), update.number());
        let counts = |change: &ValueChange| {
            change.new.is_some() || despawn.is_none_or(|despawn| change.update().map(place) < Some(place(despawn)))
        };
        let mut changes = self.latest_changes(entity, frame, &|one| one.is_some(), &counts)?;
        changes.retain(|change| change.new.is_some());
        changes.insert(if is_gone { changes.len() } else { 0 }, life);
        Ok(changes)
    }

    /// Every change of an entity in some frames. Those that the recording lacks are left out.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    pub fn history(&mut self, entity: Entity, frames: RangeInclusive<u64>) -> Result<History> {
        let (start, end) = self.frames().into_inner();
        let (frames, mut changes) = ((*frames.start()).clamp(start + 1, end + 1)..=end.min(*frames.end()), Vec::new());
        let mut watch = Watch { entity, picks: &|_| true, keeps_texts: true, known: Vec::new() };
        let mut label = entity.to_string();
        self.scan(frames.clone(), Detail::Commands, &mut |world, update| {
            let known = changes.len();
            watch.look(world, update, &mut |change| changes.push(change))?;
            if changes[known..].iter().any(|change| change.old.is_none()) {
                label = world.entity_info(entity)?.label().to_owned();
            }
            Ok(false)
        })?;
        Ok(History { entity, label, frames, changes })
    }

    /// The first point at which `holds` is true of the world, as when some number is a NaN, even if only until a later
    /// system of that frame. `None` if it never is.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek). If it holds from the start, that is an error too.
    pub fn first_where(&mut self, mut holds: impl FnMut(&World) -> bool) -> Result<Option<Update>> {
        let (start, end) = self.frames().into_inner();
        let mut found: Option<Update> = None;
        for detail in [Detail::Updates, Detail::Commands] {
            let frames = match (&found, detail) {
                (_, Detail::Updates) => start + 1..=end,
                (Some(coarse), _) => coarse.frame()..=coarse.frame(),
                (None, _) => break,
            };
            // Within an earlier update it may hold for a moment, which no system can see.
            let number = found.as_ref().map(Update::number);
            self.scan(frames, detail, &mut |world, update| match update {
                None if number.is_none() && holds(world) => {
                    Err(Error::other("it holds when the recording begins; record from earlier on"))
                }
                Some(update) if number.is_none_or(|number| number == update.number()) && holds(world) => {
                    found = Some(update.clone());
                    Ok(true)
                }
                _ => Ok(false),
            })?;
        }
        Ok(found)
    }

    fn why_alive_or_gone(&mut self, entity: Entity, frame: u64) -> Result<ValueChange> {
        self.latest_changes(entity, frame, &|one| one.is_none(), &|_| true)?.pop().ok_or_else(|| {
            Error::new(
                ErrorKind::DeadEntity,
                format!("entity {entity} has not lived in the recording up to frame {frame}"),
            )
        })
    }

    /// Shows `look` the world before the frames, with no update, and then within them, until it says that it has seen enough.
    /// The last frame may be that of a crash, so its failure is an error only in a mended game.
    fn scan(
        &mut self,
        frames: RangeInclusive<u64>,
        detail: Detail,
        look: &mut dyn FnMut(&World, Option<&Update>) -> Result<bool>,
    ) -> Result {
        let (mut is_done, mut ending) = (look(self.seek(frames.start() - 1)?, None), Ok(()));
        let mut last = *frames.start();
        for frame in frames {
            if is_done.clone()? {
                break;
            }
            ending?;
            last = frame;
            ending = self.step(frame, detail, &mut |update, world| {
                if matches!(is_done, Ok(false)) {
                    is_done = look(world, Some(update));
                }
            })?;
        }
        let is_done = is_done?;
        match ending {
            Err(error) if error.kind() == ErrorKind::Diverged || (self.checks == Checks::FailuresOnly && !is_done) => {
                Err(error)
            }
            Err(_) => Ok(()),
            Ok(()) => self.check_past(last),
        }
    }

    /// The latest change that `counts` of each subject that `picks` wants, or else the value that it has had from the start.
    fn latest_changes(
        &mut self,
        entity: Entity,
        frame: u64,
        picks: &dyn Fn(Subject) -> bool,
        counts: &dyn Fn(&ValueChange) -> bool,
    ) -> Result<Vec<ValueChange>> {
        self.check_has(frame)?;
        let (start, mut last, mut found) = (*self.frames().start(), frame, Vec::<ValueChange>::new());
        let latest = |list: &mut Vec<ValueChange>, change: ValueChange| {
            if counts(&change) {
                list.retain(|earlier| earlier.component != change.component);
                list.push(change);
            }
        };
        // Stretch by stretch, backwards, it finds the frames by checksums alone.
        loop {
            let (first, mut stretch) = (self.first_of_stretch(last), Vec::new());
            let mut watch = Watch { entity, picks, keeps_texts: false, known: Vec::new() };
            self.scan(first..=last, Detail::Updates, &mut |world, update| {
                watch.look(world, update, &mut |change| latest(&mut stretch, change)).map(|()| false)
            })?;
            stretch.retain(|change| found.iter().all(|later| later.component != change.component));
            let is_open =
                stretch.iter().any(|change| change.update.is_none()) || (stretch.is_empty() && found.is_empty());
            found.extend(stretch.into_iter().filter(|change| change.update.is_some() || first == start + 1));
            if !is_open || first == start + 1 {
                break;
            }
            last = first - 1;
        }
        // Then it plays each of those frames once more, in detail.
        let frames: std::collections::BTreeSet<_> =
            found.iter().map(|change| change.update().map(Update::frame)).collect();
        let mut exact = Vec::new();
        for frame in frames {
            let is_here =
                |subject| found.iter().any(|one| one.component == subject && one.update().map(Update::frame) == frame);
            let mut watch = Watch { entity, picks: &is_here, keeps_texts: true, known: Vec::new() };
            self.scan(frame.unwrap_or(start + 1)..=frame.unwrap_or(start), Detail::Commands, &mut |world, update| {
                watch.look(world, update, &mut |change| latest(&mut exact, change)).map(|()| false)
            })?;
        }
        exact.sort_by_key(|change| change.component.map(ComponentInfo::name));
        Ok(exact)
    }
}
