//! What a system remembers from one update to the next.

use std::any::Any;

use crate::entity::NewIds;
use crate::entity::missed;
use crate::error::{accumulate, catch};
use crate::storage::Version;
use crate::system::{LocalType, Runner};

/// A runner's state, apart from its `Local`s and its conditions.
#[derive(Clone)]
pub(crate) struct Progress {
    pub(crate) since: Version,
    pub(crate) has_updated: bool,
    pub(crate) runs: u64,
    pub(crate) walks: Vec<u32>,
}

impl Runner {
    /// Each `Local`'s `Option<T>`.
    pub(crate) fn locals(&mut self) -> impl Iterator<Item = (LocalType, &mut Box<dyn Any + Send>)> {
        self.params.locals.iter_mut().map(|slot| (slot.ty, slot.value.get_mut()))
    }

    /// Like `locals`, with the name of each one's parameter.
    #[cfg(feature = "serde")]
    pub(crate) fn named_locals(&mut self) -> impl Iterator<Item = (&str, LocalType, &mut Box<dyn Any + Send>)> {
        self.params.locals.iter_mut().map(|slot| (slot.name.as_str(), slot.ty, slot.value.get_mut()))
    }

    /// Replaces the placeholders in its `Local`s whose entities have been spawned since it last looked. One that is seen to
    /// stay fails its next run, whoever has made this call.
    #[inline]
    pub(crate) fn translate_locals(&mut self) {
        let batches = self.id_inbox.as_ref().map(|inbox| inbox.take()).unwrap_or_default();
        if batches.is_empty() {
            return;
        }
        let (mut outcome, map) = (Ok(()), &mut |id| NewIds::translate(&batches, id));
        for (local, slot) in self.locals() {
            let Some(map_entities) = local.map_entities else { continue };
            let translate = || missed::watch(true, || map_entities(&mut **slot, map)).1;
            accumulate(&mut outcome, catch("the `MapEntities` or `Debug` of a `Local`", translate));
        }
        self.local_failure = self.local_failure.take().or(outcome.err());
    }
}
