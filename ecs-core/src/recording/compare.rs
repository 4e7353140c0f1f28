//! Finds where two replays first differ. They exchange notes, so each may be in a program of its own.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use ecs_core::inspect::{Detail, Update, UpdateKind};
use ecs_core::prelude::*;
use ecs_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Replay;
use super::field::first_differing_field;
use super::replay::Checks;

/// Notes are not for keeping, so their format may change with the library.
const NOTES_HEAD: &str = concat!("ecs-notes ", env!("CARGO_PKG_VERSION"), "\n");

/// Where two replays first differ. Its text names all of it, with both values if their type is `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstDifference {
    blame: Blame,
    value: Option<ValueDifference>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct ValueDifference {
    entity: Option<Entity>,
    /// As in "the component `game::Health`".
    what: String,
    field: String,
    /// Of this replay, and of the other.
    texts: [Option<String>; 2],
}

impl FirstDifference {
    /// The number of the frame.
    pub fn frame(&self) -> u64 {
        self.blame.frame
    }

    /// The path of the system whose work differs, unless that is the input or the like.
    pub fn system(&self) -> Option<&str> {
        self.blame.system.as_deref()
    }

    /// The entity, unless the difference is in a resource, the time or the like.
    pub fn entity(&self) -> Option<Entity> {
        self.value.as_ref()?.entity
    }

    /// The path to the field within the value, as in `pose.position[1]`, if the type's `Debug` shows one.
    pub fn field(&self) -> Option<&str> {
        Some(&*self.value.as_ref()?.field).filter(|field| !field.is_empty())
    }
}

impl fmt::Display for FirstDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the replays first differ in frame {}, at {}: ", self.blame.frame, self.blame.actor)?;
        let Some(ValueDifference { entity, what, texts, .. }) = &self.value else {
            return f.write_str("their values agree, but not their clocks, waiting commands, ids or order");
        };
        self.field().iter().try_for_each(|field| write!(f, "the field `{field}` of "))?;
        f.write_str(what)?;
        entity.iter().try_for_each(|entity| write!(f, " of entity {entity}"))?;
        let [ours, theirs] = texts.each_ref().map(|text| text.as_deref().unwrap_or("missing"));
        write!(f, " differs: {ours} here, and {theirs} in the other")
    }
}

/// How a comparison goes on after [`Replay::compare_notes`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Comparison {
    /// Give these notes to the other replay.
    Reply(Vec<u8>),
    /// The first difference in those frames, if there is one.
    Done(Option<FirstDifference>),
}

/// One update in the notes.
#[derive(Serialize, Deserialize)]
struct Entry {
    actor: String,
    system: Option<String>,
    checksum: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Blame {
    frame: u64,
    actor: String,
    system: Option<String>,
}

/// The checksum and the text of each value, by its entity and what it is. The entity itself is listed too.
type Values = BTreeMap<(Option<u64>, String), (u64, String)>;

#[derive(Serialize, Deserialize)]
enum Notes {
    /// The first frame, and the updates of each.
    Checksums(u64, Vec<Vec<Entry>>),
    /// The number of the update to look after, and what the sender has seen: see `values_after`.
    Values(Blame, u32, Vec<Values>),
}

fn bad_notes(fault: impl fmt::Display) -> Error {
    let message = format!(
        "cannot read the notes: {fault}; pass those that the other replay gave, with the same release of ecs-core"
    );
    Error::new(ErrorKind::InvalidRecording, message)
}

impl Notes {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_extend(self, NOTES_HEAD.as_bytes().to_vec()).map_err(Error::other)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(
            bytes.strip_prefix(NOTES_HEAD.as_bytes()).ok_or_else(|| bad_notes("their head is missing"))?,
        )
        .map_err(bad_notes)
    }
}

/// The first update that makes the two frames differ, with the number of the update that each has got to by then. An
/// update that changes nothing need not be in both.
fn first_to_differ(sides: [&[Entry]; 2]) -> Option<(&Entry, [usize; 2])> {
    let mut next = [0, 0];
    loop {
        let entries = [0, 1].map(|side| sides[side].get(next[side]));
        let is_idle = |side: usize| {
            entries[side]
                .zip(next[side].checked_sub(1))
                .is_some_and(|(now, before)| now.checksum == sides[side][before].checksum)
        };
        match entries {
            [None, None] => return None,
            [Some(ours), Some(theirs)] if ours.checksum == theirs.checksum => next = next.map(|number| number + 1),
            [Some(ours), Some(theirs)] if ours.actor == theirs.actor => return Some((ours, next)),
            _ if is_idle(0) => next[0] += 1,
            _ if is_idle(1) => next[1] += 1,
            _ => {
                // Ours is to blame, unless they have it too and theirs is the extra one.
                let is_shared = |ours: &Entry| {
                    entries[1].is_some() && sides[1][next[1]..].iter().any(|one| one.actor == ours.actor)
                };
                let side = usize::from(entries[0].is_none_or(is_shared));
                next[1 - side] = next[1 - side].saturating_sub(1);
                return Some((entries[side]?, next));
            }
        }
    }
}

fn all_values(world: &World) -> Result<Values> {
    let mut all = Values::new();
    for entity in &world.query_filtered::<Entity, (Allow<Disabled>, Allow<Prefab>)>() {
        all.insert((Some(entity.to_bits()), String::new()), (0, "alive".to_owned()));
        for value in world.component_values(entity)? {
            all.insert((Some(entity.to_bits()), value.to_string()), (value.checksum()?, value.text()));
        }
    }
    for value in world.resource_values()? {
        all.insert((None, value.to_string()), (value.checksum()?, value.text()));
    }
    Ok(all)
}

/// Entities come before resources.
fn first_value_to_differ(sides: [&Values; 2]) -> Option<ValueDifference> {
    let checksums = |key| sides.map(|values| values.get(key).map(|(checksum, _)| checksum));
    let differing = sides.into_iter().flat_map(Values::keys).filter(|&key| checksums(key)[0] != checksums(key)[1]);
    let key @ (entity, what) = differing.min_by_key(|&key| (key.0.is_none(), key))?;
    let texts = sides.map(|values| values.get(key).map(|(_, text)| text.clone()));
    let field = texts[0].as_ref().zip(texts[1].as_ref()).filter(|(ours, theirs)| ours != theirs);
    Some(ValueDifference {
        entity: entity.and_then(Entity::from_bits),
        what: if what.is_empty() { "the life".to_owned() } else { what.clone() },
        field: field.map(|(ours, theirs)| first_differing_field(ours, theirs)).unwrap_or_default(),
        texts,
    })
}

impl Replay {
    /// The first frame, system, entity and field in which another replay differs, among the frames that both have.
    ///
    /// The other may be of another recording, of another game, or of the same ones: two such differ only if a system has
    /// an input that was not declared, such as a static or the real clock. The recorded checksums are not looked at.
    ///
    /// # Errors
    /// If a checksum cannot be computed, or the replays differ once and not when that frame is played again.
    pub fn first_difference(&mut self, other: &mut Self) -> Result<Option<FirstDifference>> {
        self.unchecked(|ours| {
            other.unchecked(|theirs| {
                let (first, last) = (ours.frames().into_inner(), theirs.frames().into_inner());
                let (start, end) = (first.0.max(last.0), first.1.min(last.1));
                if start >= end {
                    return Err(Error::new(ErrorKind::InvalidRecording, "the two recordings have no frame in common"));
                }
                for frame in start + 1..=end {
                    if ours.seek(frame)?.checksum()? != theirs.seek(frame)?.checksum()? {
                        return ours.compare_frames(theirs, frame..=frame).map(Some);
                    }
                }
                Ok(None)
            })
        })
    }

    /// Begins a comparison with a replay in another program, such as an older build. Give the notes to its
    /// [`compare_notes`](Self::compare_notes), and its reply to this one's.
    ///
    /// # Errors
    /// If the recording lacks one of the frames, or a checksum cannot be computed.
    pub fn notes(&mut self, frames: RangeInclusive<u64>) -> Result<Vec<u8>> {
        let entries =
            self.unchecked(|replay| frames.clone().map(|frame| replay.entries(frame)).collect::<Result<_>>())?;
        Notes::Checksums(*frames.start(), entries).to_bytes()
    }

    /// Goes on with a comparison that [`notes`](Self::notes) has begun, here or in the other program.
    ///
    /// # Errors
    /// If the notes are damaged, or as for `notes`.
    pub fn compare_notes(&mut self, notes: &[u8]) -> Result<Comparison> {
        self.unchecked(|replay| replay.answer(Notes::from_bytes(notes)?))
    }

    fn answer(&mut self, notes: Notes) -> Result<Comparison> {
        match notes {
            Notes::Checksums(first, frames) => {
                self.check_has(first)?;
                for (frame, theirs) in (first..).zip(&frames) {
                    let ours = self.entries(frame)?;
                    if let Some((Entry { actor, system, .. }, [own, other])) = first_to_differ([&ours, theirs]) {
                        let blame = Blame { frame, actor: actor.clone(), system: system.clone() };
                        let values = self.values_after(&blame, own as u32)?;
                        return Notes::Values(blame, other as u32, values).to_bytes().map(Comparison::Reply);
                    }
                }
                Ok(Comparison::Done(None))
            }
            Notes::Values(blame, number, theirs) => {
                let ours = self.values_after(&blame, number)?;
                let value = ours.iter().zip(&theirs).find_map(|(ours, theirs)| first_value_to_differ([ours, theirs]));
                Ok(Comparison::Done(Some(FirstDifference { blame, value })))
            }
        }
    }

    fn compare_frames(&mut self, other: &mut Self, frames: RangeInclusive<u64>) -> Result<FirstDifference> {
        let frame = *frames.end();
        if let Comparison::Reply(notes) = other.compare_notes(&self.notes(frames)?)?
            && let Comparison::Done(Some(found)) = self.compare_notes(&notes)?
        {
            return Ok(found);
        }
        let cure =
            "look for a system that only now and then shares data with another, or takes it from outside the world";
        Err(Error::new(
            ErrorKind::Diverged,
            format!("the replays differed in frame {frame}, but not when it was played again; {cure}"),
        ))
    }

    fn unchecked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let checks = std::mem::replace(&mut self.checks, Checks::None);
        let outcome = work(self);
        self.set_checks(checks);
        outcome
    }

    fn entries(&mut self, frame: u64) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let look = &mut |update: &Update, world: &World| {
            let (actor, system) = (update.actor(), update.system().map(str::to_owned));
            entries.push(world.checksum().map(|checksum| Entry { actor, system, checksum }));
        };
        self.look_into(frame, Detail::Updates, look)?;
        entries.into_iter().collect()
    }

    /// The values after that update, and after the next commands of the blamed system or else at the end of the frame. A
    /// system may differ only in what it records.
    fn values_after(&mut self, blame: &Blame, number: u32) -> Result<Vec<Values>> {
        let mut seen = Vec::new();
        self.look_into(blame.frame, Detail::Updates, &mut |update, world| {
            let is_its_commands = update.kind() == UpdateKind::Commands && update.system() == blame.system.as_deref();
            if update.number() == number || (seen.len() == 1 && is_its_commands) {
                seen.push(all_values(world));
            }
        })?;
        seen.extend((seen.len() < 2).then(|| all_values(self.seek(blame.frame)?)));
        seen.into_iter().collect()
    }
}
