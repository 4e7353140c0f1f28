//! What a system's update tells the trace.

use super::{Body, Runner};
use crate::query::QueryState;
use crate::storage::Grant;
use crate::trace::{SystemSpan, Tracer};

impl Runner {
    pub(crate) fn is_for_each(&self) -> bool {
        matches!(self.body, Body::ForEach(_))
    }

    /// What the system's latest run did.
    #[cold]
    pub(super) fn span(&self, grant: Grant<'_>) -> SystemSpan {
        let part = SystemSpan::of(&self.name);
        if let Body::ForEach(for_each) = &self.body {
            let (rows, tuner) = (for_each.matching_rows(), &for_each.tuner);
            let weight = tuner.cost().nanos_for(rows).unwrap_or(rows as f32);
            return SystemSpan { rows: Some(rows), version: Some(tuner.version()), weight, ..part };
        }
        let tables = self.params.queries.iter().flat_map(QueryState::active);
        let rows = tables.map(|active| grant.storage.tables()[active.table].len()).sum();
        SystemSpan { rows: (!self.params.queries.is_empty()).then_some(rows), ..part }
    }
}

/// Says who the job on this thread is for, and what each of them did in its latest run.
#[cold]
pub(super) fn describe_fused(tracer: &Tracer, members: &[&mut Runner], grant: Grant<'_>) {
    tracer.describe(members.iter().map(|member| member.span(grant)).collect());
}
