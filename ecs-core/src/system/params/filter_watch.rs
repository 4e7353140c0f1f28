//! What is behind one `Changed` or `Added` filter.

use std::any::TypeId;
use std::sync::Arc;

use super::QueryIndex;
use super::watch::{DoneTrackers, SharedTracker, Watch, WatchKind, WatchMemory};
use crate::access::Data;
use crate::entity::Entity;
use crate::query::{ExactFilter, QueryState};
use crate::shadow::{Baseline, ChangeKind, Extent, MarkIndex};
use crate::storage::{Grant, Version};
use crate::util::lock::lock;

pub(super) struct FilterWatch {
    filter: ExactFilter,
    query: QueryIndex,
    /// `None` until it runs, or its schedule gives it one.
    tracker: Option<SharedTracker>,
    /// Its set of marks in that tracker.
    marks: Option<MarkIndex>,
    /// Whether its next run is to mark every row first.
    is_first_run: bool,
    renewed: Vec<Entity>,
}

impl FilterWatch {
    pub(super) fn new(filter: ExactFilter, query: QueryIndex) -> Self {
        Self { filter, query, tracker: None, marks: None, is_first_run: true, renewed: Vec::new() }
    }

    fn join(&mut self) -> (&SharedTracker, MarkIndex) {
        let tracker = self.tracker.get_or_insert_with(self.filter.new_tracker);
        (tracker, *self.marks.get_or_insert_with(|| lock(tracker).add_filter(self.filter.kind)))
    }

    /// Makes it as new, so that its next run reports everything.
    fn reset(&mut self) {
        if let Some((tracker, marks)) = self.tracker.as_ref().zip(self.marks.take()) {
            lock(tracker).remove_filter(marks);
        }
        self.is_first_run = true;
    }
}

impl Watch for FilterWatch {
    fn data(&self) -> Data {
        Data::Component(self.filter.component)
    }

    fn prepare(&mut self, grant: Grant<'_>, synced: Version, queries: &mut [QueryState]) {
        let (tracker, marks) = self.join();
        let tracker = tracker.clone();
        let mut tracker = lock(&tracker);
        tracker.update(grant, synced);
        if std::mem::take(&mut self.is_first_run) {
            tracker.mark_all(marks);
        }
        if !self.renewed.is_empty() {
            tracker.mark(grant, marks, &std::mem::take(&mut self.renewed));
        }
        tracker.prefetch(grant, marks);
        queries[self.query.get()].list_rows(self.filter, &tracker.marks(marks)[0]);
    }

    fn finish_preparing(&mut self, grant: Grant<'_>, queries: &[QueryState]) {
        let Some((tracker, marks)) = self.tracker.as_ref().zip(self.marks) else { return };
        let mut tracker = lock(tracker);
        let [marked, hidden] = tracker.marks(marks);
        hidden.clear();
        queries[self.query.get()].find_hidden(self.filter, marked, hidden, grant.storage);
    }

    fn commit(&mut self, grant: Grant<'_>, has_written: bool) {
        let Some((tracker, marks)) = self.tracker.as_ref().zip(self.marks) else { return };
        let mut tracker = lock(tracker);
        // The other filters get marks for the system's writes, and its own are replaced next.
        if has_written {
            tracker.update(grant, grant.now);
        }
        let [marked, hidden] = tracker.marks(marks);
        std::mem::swap(marked, hidden);
        hidden.clear();
    }

    fn renewed(&mut self) -> Option<&mut Vec<Entity>> {
        Some(&mut self.renewed)
    }

    fn leave_world(&mut self) {
        self.reset();
        self.tracker = None;
    }

    fn share(&mut self, trackers: &mut Vec<(TypeId, SharedTracker)>, may_add: bool) {
        let component = self.filter.component.id;
        match trackers.iter().find(|(known, _)| *known == component) {
            Some((_, shared)) => _ = self.tracker.get_or_insert_with(|| shared.clone()),
            None if may_add || self.tracker.is_some() => {
                trackers.push((component, self.tracker.get_or_insert_with(self.filter.new_tracker).clone()));
            }
            None => {}
        }
    }

    fn kind(&self) -> Option<WatchKind> {
        Some(if self.filter.kind == ChangeKind::Added { WatchKind::Added } else { WatchKind::Changed })
    }

    fn capture(&mut self, grant: Grant<'_>, extent: Extent, done: &mut DoneTrackers) -> Option<WatchMemory> {
        let (tracker, marks) = self.tracker.as_ref().zip(self.marks).filter(|_| !self.is_first_run)?;
        let index = done.iter().position(|(known, _)| Arc::ptr_eq(known, tracker)).unwrap_or_else(|| {
            done.push((tracker.clone(), lock(tracker).capture(grant, extent)));
            done.len() - 1
        });
        let (baseline, marked) = (Some(done[index].1.clone()), lock(tracker).marked(marks));
        Some(WatchMemory { watched: self.filter.component.id, kind: self.kind()?, baseline, marked })
    }

    fn install(&mut self, grant: Grant<'_>, memory: Option<&WatchMemory>, done: &mut DoneTrackers) {
        let Some(WatchMemory { baseline: Some(baseline), marked, .. }) = memory else { return self.reset() };
        let kind = self.filter.kind;
        let (tracker, marks) = self.join();
        match done.iter().find(|(known, _)| Arc::ptr_eq(known, tracker)) {
            None => {
                lock(tracker).install(grant, &lock(baseline));
                done.push((tracker.clone(), baseline.clone()));
            }
            Some((_, installed)) if Arc::ptr_eq(installed, baseline) => {}
            // The system has come from another schedule, so it cannot have the shadow that it had.
            Some(_) => {
                if let Baseline::Rows { unseen, departed, .. } = &*lock(baseline) {
                    lock(tracker).mark(grant, marks, unseen);
                    lock(tracker).mark(grant, marks, if kind == ChangeKind::Changed { departed } else { &[] });
                }
            }
        }
        lock(tracker).mark(grant, marks, marked);
        self.is_first_run = false;
    }
}

impl Drop for FilterWatch {
    fn drop(&mut self) {
        self.reset();
    }
}
