//! Left-out data that a view or the host has written. A game that is recorded or rolled back must not depend on it.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use super::World;
use crate::access::Data;
use crate::error::{Error, ErrorKind, Result};
use crate::query::QueryState;
use crate::util::index::UniqueId;

/// Who has written left-out data.
#[derive(Clone)]
pub(crate) struct Outsider {
    /// A sentence, which names the data that it wrote first.
    pub(crate) deed: Arc<str>,
    /// Only a recording minds the host's writes. A rollback also keeps the textures that the host has loaded.
    pub(crate) is_view: bool,
}

pub(crate) struct OutsideData {
    /// It only grows.
    written: Vec<(Data, Outsider)>,
    /// Changes with what the game must not take. `NONE` while that is nothing.
    pub(crate) revision: UniqueId,
    is_recorded: bool,
    /// The first use by the game that fails no frame.
    undeclared_read: OnceLock<Error>,
}

impl Default for OutsideData {
    fn default() -> Self {
        Self { written: Vec::new(), revision: UniqueId::NONE, is_recorded: false, undeclared_read: OnceLock::new() }
    }
}

impl OutsideData {
    pub(crate) fn get(&self, index: usize) -> Option<(Data, Outsider)> {
        self.written.get(index).cloned()
    }

    pub(super) fn has(&self, data: Data, is_view: bool) -> bool {
        self.written.iter().any(|(known, outsider)| (*known, outsider.is_view) == (data, is_view))
    }
}

impl Outsider {
    pub(crate) fn reaches(&self, kind: ErrorKind, reader: impl fmt::Display, data: Data) -> Error {
        let cure = "let the host copy what the game needs into an input between frames, and let the game send events for what it hands out";
        let message = format!("{}, which is left out of the game, but {reader} takes {data}; {cure}", self.deed);
        Error::new(kind, message)
    }
}

impl World {
    /// Fails if a frame has read, through the world itself, left-out data that a view or the host has written. It covers
    /// the frames since the last call, once [`log_direct_writes`](Self::log_direct_writes) has been called.
    ///
    /// # Errors
    /// The first such read, with its line and that of the write.
    #[inline]
    pub fn check_direct_reads(&mut self) -> Result {
        self.outside.undeclared_read.take().map_or(Ok(()), Err)
    }

    /// Does nothing for data that is not left out.
    pub(crate) fn note_outside_write(&mut self, data: Data, outsider: &Outsider) {
        let is_left_out = match data {
            Data::Component(info) => !info.is_view() && self.leaves_out_component(info),
            Data::Resource(resource) => self.leaves_out_resource(resource.id()),
            Data::JobData(..) => false,
        };
        if is_left_out && !self.outside.has(data, outsider.is_view) {
            self.outside.written.push((data, outsider.clone()));
            self.guard_outside_data();
        }
    }

    #[inline]
    pub(super) fn expect_replays(&mut self) {
        if !std::mem::replace(&mut self.outside.is_recorded, true) {
            self.guard_outside_data();
        }
    }

    #[cold]
    pub(super) fn guard_outside_data(&mut self) {
        if self.outside.written.iter().any(|(_, outsider)| self.outside.is_recorded || self.is_desync(outsider)) {
            self.outside.revision = UniqueId::new();
        }
    }

    fn is_desync(&self, outsider: &Outsider) -> bool {
        outsider.is_view && self.can_roll_back()
    }

    /// Fails in a game that is rolled back. Otherwise the game goes on, and only its recording ends.
    pub(crate) fn note_outside_read(&self, outsider: &Outsider, reader: &dyn fmt::Display, data: Data) -> Result {
        if self.is_desync(outsider) {
            return Err(outsider.reaches(ErrorKind::View, reader, data));
        }
        self.outside.undeclared_read.get_or_init(|| outsider.reaches(ErrorKind::UndeclaredInput, reader, data));
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn guards_outside_data(&self) -> bool {
        self.outside.revision != UniqueId::NONE && self.time.is_in_frame()
    }

    /// For a call that hands out a value.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn note_direct_read(&self, data: Data) {
        if self.guards_outside_data() {
            self.look_for_outside_data(data, Location::caller());
        }
    }

    #[cold]
    #[track_caller]
    pub(super) fn note_query_reads(&self, query: &QueryState) {
        for access in &query.access_set() {
            self.note_direct_read(access.data);
        }
    }

    #[cold]
    fn look_for_outside_data(&self, data: Data, location: &Location<'_>) {
        // The callback of a stepped frame may look at anything.
        if self.view.is_running || self.is_stepped() {
            return;
        }
        for (_, outsider) in self.outside.written.iter().filter(|(known, _)| *known == data) {
            let noted = self.note_outside_read(outsider, &format_args!("the call at {location}"), data);
            noted.unwrap_or_else(|error| self.keep_failure(error));
        }
    }
}
