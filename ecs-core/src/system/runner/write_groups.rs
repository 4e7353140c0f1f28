//! What a runner knows about the write groups of its world.

use std::sync::Arc;

use super::{Runner, SystemKind};
use crate::component::PrecedenceRules;
use crate::error::Error;
use crate::query::{Branch, Description};
use crate::storage::Tables;
use crate::util::index::UniqueId;

pub(crate) struct WriteGroupFacts {
    /// The revision of the rules of precedence that `conflict` is for.
    checked: UniqueId,
    /// Set if those rules let two of the system's queries reach one entity. Its body must then not run.
    pub(crate) conflict: Option<Error>,
    /// Whether the frame has to look for a clash at the system's turn.
    pub(crate) may_clash: bool,
}

impl WriteGroupFacts {
    pub(super) const NONE: Self = Self { checked: UniqueId::NONE, conflict: None, may_clash: false };

    #[inline]
    pub(super) fn need_attention(&self) -> bool {
        self.may_clash || self.conflict.is_some()
    }
}

impl Runner {
    #[inline]
    pub(super) fn refresh_write_groups(&mut self, tables: &Tables) {
        let rules = tables.precedence();
        if std::mem::replace(&mut self.write_groups.checked, rules.revision()) != rules.revision() {
            self.write_groups.conflict = self.conflict_under(rules);
        }
        self.write_groups.may_clash = tables.may_have_clashes() && self.may_write_for_a_member();
    }

    #[inline]
    pub(crate) fn may_write_for_a_member(&self) -> bool {
        self.kind == SystemKind::SystemState
            || self.params.descriptions().any(|query| query.branches.iter().any(Branch::writes_for_a_member))
    }

    /// The error of a system that has passed its check without rules, if these let two of its queries meet.
    #[cold]
    pub(crate) fn conflict_under(&self, rules: &PrecedenceRules) -> Option<Error> {
        let error = self.params.check(self.is_for_each(), rules).err()?;
        let cause = "a rule of `World::precedence` lets two members both write; give that pair a rule with `wins_over`";
        Some(error.context(format_args!("{cause}, or change the system")))
    }

    /// The system's queries, with those of the jobs that it has scheduled last.
    pub(crate) fn descriptions(&self) -> impl Iterator<Item = &Arc<Description>> {
        let of_jobs = self.history.jobs.iter().filter_map(|job| job.query.as_ref().map(|query| &query.0));
        self.params.descriptions().chain(of_jobs)
    }
}
