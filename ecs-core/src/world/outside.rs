//! Left-out data that a view or the host has written. A game that is recorded, or played with peers, must not depend on it.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use super::World;
use crate::access::Data;
use crate::error::{Error, ErrorKind, Result};
use crate::query::Description;
use crate::util::defer::defer;
use crate::util::index::UniqueId;
use crate::util::lock::lock;

/// Who has written left-out data.
#[derive(Clone)]
pub(crate) struct Outsider {
    /// A sentence, which names the data that it wrote first.
    pub(crate) deed: Arc<str>,
    /// Only a recording minds the host's writes. Peers may well load the same textures.
    pub(crate) is_view: bool,
}

/// A call that has handed out such data.
type Read = (Data, &'static Location<'static>);

pub(crate) struct OutsideData {
    pub(crate) written: Vec<(Data, Outsider)>,
    /// Changes with what the game must not take. `NONE` while that is nothing.
    pub(crate) revision: UniqueId,
    is_recorded: bool,
    /// Set once frames are confirmed.
    has_peers: bool,
    /// The first use by the game, for the recorder.
    undeclared_read: OnceLock<Error>,
    /// Set while code runs that has only `&World`, and so may turn out to change nothing.
    postponed: Mutex<Option<Vec<Read>>>,
}

impl Default for OutsideData {
    fn default() -> Self {
        let (written, is_recorded, has_peers, undeclared_read, postponed) = Default::default();
        Self { written, revision: UniqueId::NONE, is_recorded, has_peers, undeclared_read, postponed }
    }
}

impl OutsideData {
    pub(super) fn has(&self, data: Data, is_view: bool) -> bool {
        self.written.iter().any(|(known, outsider)| (*known, outsider.is_view) == (data, is_view))
    }

    #[inline]
    pub(super) fn expect_replays(&mut self) {
        if !std::mem::replace(&mut self.is_recorded, true) {
            self.revise();
        }
    }

    pub(super) fn expect_peers(&mut self) {
        if !std::mem::replace(&mut self.has_peers, true) {
            self.revise();
        }
    }

    #[cold]
    fn revise(&mut self) {
        let is_guarded = self.written.iter().any(|(_, outsider)| self.is_recorded || self.is_desync(outsider));
        self.revision = if is_guarded { UniqueId::new() } else { UniqueId::NONE };
    }

    fn is_desync(&self, outsider: &Outsider) -> bool {
        outsider.is_view && self.has_peers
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
    /// Fails if a frame has read left-out data that a view has written, or the host while the world
    /// [logged](Self::log_direct_writes) that. It covers the frames since the last call.
    ///
    /// # Errors
    /// The first such read, with its place and that of the write.
    #[inline]
    pub fn check_outside_reads(&mut self) -> Result {
        self.outside.undeclared_read.take().map_or(Ok(()), Err)
    }

    /// Takes all that the host has written so far for a part of the game's set-up, as at the start of a recording.
    pub fn forget_direct_writes(&mut self) {
        self.outside.written.retain(|(_, outsider)| outsider.is_view);
        (self.direct_writes, self.outside.undeclared_read) = Default::default();
        self.outside.revise();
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
            self.outside.revise();
        }
    }

    /// Fails in a game with peers. Any other goes on, and only its recording ends.
    pub(crate) fn note_outside_read(&self, outsider: &Outsider, reader: &dyn fmt::Display, data: Data) -> Result {
        self.outside.undeclared_read.get_or_init(|| outsider.reaches(ErrorKind::UndeclaredInput, reader, data));
        if self.outside.is_desync(outsider) { Err(outsider.reaches(ErrorKind::View, reader, data)) } else { Ok(()) }
    }

    #[inline(always)]
    pub(crate) fn guards_outside_data(&self) -> bool {
        self.outside.revision != UniqueId::NONE && self.time.is_in_frame()
    }

    /// For a call that hands out a value.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn note_read(&self, data: Data) {
        if self.guards_outside_data() {
            self.note_read_at((data, Location::caller()));
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn note_query_reads(&self, query: &Description) {
        #[cold]
        fn note_each(world: &World, query: &Description, location: &'static Location<'static>) {
            query.values_used().for_each(|term| world.note_read_at((Data::Component(term.component), location)));
        }
        if self.guards_outside_data() {
            note_each(self, query, Location::caller());
        }
    }

    #[cold]
    pub(super) fn note_read_at(&self, (data, location): Read) {
        for (_, outsider) in self.outside.written.iter().filter(|(known, _)| *known == data && !self.view.is_running) {
            if let Some(postponed) = &mut *lock(&self.outside.postponed) {
                return postponed.extend((!postponed.contains(&(data, location))).then_some((data, location)));
            }
            let noted = self.note_outside_read(outsider, &format_args!("the call at {location}"), data);
            noted.unwrap_or_else(|error| self.keep_failure(error));
        }
    }

    /// Gives the reads of outside data that `run` makes, in place of noting them.
    #[inline]
    pub(super) fn postponing_reads(&self, run: impl FnOnce()) -> Vec<Read> {
        let mut outer = self.guards_outside_data().then(|| lock(&self.outside.postponed).replace(Vec::new()));
        let is_guarded = outer.is_some();
        let _restore = defer(|| outer.take().into_iter().for_each(|outer| *lock(&self.outside.postponed) = outer));
        run();
        is_guarded.then(|| lock(&self.outside.postponed).take()).flatten().unwrap_or_default()
    }
}
