//! What a runner remembers of a turn at which it did not do its work.

use super::Runner;
use crate::error::Result;
use crate::storage::Version;
use crate::system::Abort;
use crate::trace::SkipReason;

impl Runner {
    /// `None` if it has run since.
    pub(crate) fn skip_reason(&self) -> Option<&SkipReason> {
        self.skip.as_ref().filter(|(since, _)| *since == self.since).map(|(_, reason)| reason)
    }

    /// Whether its body has run to a good end at `version` or later.
    pub(crate) fn has_run_since(&self, version: Version) -> bool {
        self.since >= version
    }

    #[inline]
    pub(crate) fn note_skip(&mut self, reason: SkipReason) {
        self.skip = Some((self.since, reason));
    }

    #[inline]
    pub(crate) fn forget_skip(&mut self) {
        if self.skip.is_some() {
            self.skip = None;
        }
    }

    /// Says whether the body ran.
    pub(super) fn finish(&mut self, outcome: Result<(), Abort>) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(Abort::Skip(single)) => {
                single.into_iter().for_each(|name| self.note_skip(SkipReason::NoSingle(name())));
                Ok(false)
            }
            Err(Abort::Refuse(error) | Abort::Fail(error)) => Err(error),
        }
    }
}
