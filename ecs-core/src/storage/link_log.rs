//! The entities whose link of some kind has changed lately, so that a walk can mend its plan. It is no game state.

use std::any::TypeId;

use crate::entity::Entity;

/// A log keeps at least this many, and more in a large world.
const FEWEST_KEPT: usize = 512;

/// A reader that is further behind than one in this many entities is better off starting again.
const KEPT_SHARE: usize = 8;

#[derive(Default)]
pub(crate) struct LinkLogs(Vec<LinkLog>);

struct LinkLog {
    kind: TypeId,
    /// How many entries have been dropped.
    dropped: u64,
    sources: Vec<Entity>,
}

impl LinkLogs {
    /// `alive` is the number of entities in the world.
    #[inline]
    pub(crate) fn note(&mut self, kind: TypeId, source: Entity, alive: usize) {
        let index = self.0.iter().position(|log| log.kind == kind).unwrap_or_else(|| {
            self.0.push(LinkLog { kind, dropped: 0, sources: Vec::new() });
            self.0.len() - 1
        });
        let (log, kept) = (&mut self.0[index], FEWEST_KEPT.max(alive / KEPT_SHARE));
        if log.sources.len() >= 2 * kept {
            log.dropped += log.sources.drain(..log.sources.len() - kept).len() as u64;
        }
        log.sources.push(source);
    }

    /// The entries from `position` on, unless some were dropped, and the position after them.
    pub(crate) fn read(&self, kind: TypeId, position: u64) -> (Option<&[Entity]>, u64) {
        let Some(log) = self.0.iter().find(|log| log.kind == kind) else { return (Some(&[]), 0) };
        let unread = position.checked_sub(log.dropped).and_then(|first| log.sources.get(first as usize..));
        (unread, log.dropped + log.sources.len() as u64)
    }
}
