//! The `tracing` spans of fused systems, which take turns on each tile of rows.

/// A span for each member of a fused job. Without the feature `tracing` it is empty.
pub(crate) struct MemberSpans {
    #[cfg(feature = "tracing")]
    spans: Vec<tracing::Span>,
}

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
impl MemberSpans {
    pub(crate) fn new<'a>(systems: impl Iterator<Item = &'a str>) -> Self {
        #[cfg(feature = "tracing")]
        let span = |name: &str| tracing::info_span!(target: "ecs_core", "system", name, kind = %"Fused");
        Self {
            #[cfg(feature = "tracing")]
            spans: if super::interest::wants_spans() { systems.map(span).collect() } else { Vec::new() },
        }
    }

    /// Does `work` inside the span of the member at `position`.
    #[inline(always)]
    pub(crate) fn take<T>(&self, position: usize, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        let _entered = self.spans.get(position).map(tracing::Span::enter);
        work()
    }
}
