//! What a system may do in a view and in the game, and which queues its readers follow there.

use super::{Body, Runner, SystemKind};
use crate::access::{Data, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::query::Use;
use crate::storage::Version;
use crate::system::Params;
use crate::world::{QueueType, ReaderKind, Verdict, World, view_data_in_game};

impl Params {
    /// The name of a type that only a view has.
    fn named_view_data(&self) -> Option<&'static str> {
        let in_query = self.queries.iter().find_map(|query| query.view_data);
        let watched = self.watches.iter().find_map(|slot| match slot.watch.data() {
            Data::Component(info) => Some(info).filter(|info| info.is_view()),
            _ => None,
        });
        let mut verdicts = self.events.readers.iter().map(|reader| reader.declared).filter(|queue| queue.is_verdict);
        in_query.or(watched).map(|info| info.name()).or_else(|| Some((verdicts.next()?.event_name)()))
    }

    /// What they would change of the game, and the cure.
    fn change_to_game(&self, world: &World) -> Option<String> {
        for term in self.queries.iter().flat_map(|query| query.description().uses()) {
            let name = term.component;
            match term.usage {
                Use::Write if !world.leaves_out_component(name) => {
                    return Some(format!("writes `{name}`; read it, or mark it `#[component(view)]`"));
                }
                Use::WriteBit => return Some(format!("switches `{name}`; insert and remove view data instead")),
                _ => {}
            }
        }
        let written = self.resources.iter().filter(|(one, mode)| *mode == Mode::Write && !self.hosts.contains(one));
        if let Some((resource, _)) = written.into_iter().find(|(resource, _)| !world.leaves_out_resource(resource.id()))
        {
            return Some(format!("writes `{}`; read it, or call `World::leave_out_resource` for it", resource.name()));
        }
        if let Some(queue) = self.events.written_queues().find(|queue| !world.copy_rules.leaves_out(queue)) {
            return Some(format!("sends `{}`; call `World::leave_out_events` for those", (queue.event_name)()));
        }
        let point = self.recorders.iter().find_map(|recorder| recorder.point);
        point.map(|(_, point)| format!("records commands for `{point}`, which is the game's; take plain `Commands`"))
    }
}

impl Runner {
    /// A group's conditions count, for they decide what its systems do.
    pub(crate) fn may_change_game(&self, world: &World) -> bool {
        self.kind != SystemKind::Job
            || matches!(self.body, Body::Empty)
            || !self.params.recorders.is_empty()
            || self.params.change_to_game(world).is_some()
    }

    /// Whether it or a condition can read the values of `data`. One that writes a value can read it too, but one that sends
    /// events cannot.
    pub(crate) fn can_read(&self, data: Data) -> bool {
        self.conditions.iter().chain([self]).any(|Runner { params, .. }| {
            params
                .descriptions()
                .flat_map(|query| query.values_used())
                .any(|term| Data::Component(term.component) == data)
                || params.watches.iter().any(|slot| slot.watch.data() == data)
                || params.resources.iter().any(|&(resource, _)| Data::Resource(resource) == data)
        })
    }

    /// Fails if it or a condition names what only a view has.
    pub(crate) fn check_for_game(&self) -> Result {
        let named = self.conditions.iter().chain([self]).find_map(|runner| runner.params.named_view_data());
        named.map_or(Ok(()), |name| Err(view_data_in_game(name).in_system(&self.name)))
    }

    /// Fails if it could change the game, or asks for a verdict that cannot be given.
    pub(crate) fn check_for_view(&self, world: &World) -> Result {
        let whole = |name| format!("takes `&mut {name}`, and so all of the game; take queries and resources instead");
        let change = match self.kind {
            SystemKind::World => Some(whole("World")),
            SystemKind::SystemState => Some(whole("SystemState")),
            SystemKind::Job | SystemKind::Playback(_) => self.params.change_to_game(world),
        };
        let readers = self.conditions.iter().chain([self]).flat_map(|runner| &runner.params.events.readers);
        let mut sources =
            readers.filter(|reader| reader.declared.is_verdict).map(|reader| (reader.declared.outlet)().source);
        let is_of_view = |source: &QueueType| world.copy_rules.is_sent_by_views(source);
        let (kind, message) = match (change, sources.find(|source| !(source.can_clone)() || is_of_view(source))) {
            (Some(change), _) => (ErrorKind::View, format!("a view cannot change the game, but this system {change}")),
            (None, Some(source)) if is_of_view(source) => (
                ErrorKind::View,
                format!(
                    "a view sends `{}`, so those are never confirmed or cancelled; give the game an event type of its own",
                    (source.event_name)()
                ),
            ),
            (None, Some(source)) => (
                ErrorKind::NotCopyable,
                format!(
                    "only a copy of `{}` can be confirmed or cancelled; add `#[derive(Clone)]` to it",
                    (source.event_name)()
                ),
            ),
            (None, None) => return Ok(()),
        };
        Err(Error::new(kind, message).in_system(&self.name))
    }

    /// Notes the left-out events that it sends in a view. Those are no predictions, so views read their queue itself.
    pub(crate) fn note_view_events(&self, world: &mut World) {
        for queue in self.params.events.written_queues() {
            if world.copy_rules.leaves_out(queue) {
                world.copy_rules.sent_by_views.insert(queue.resource.id());
            }
        }
    }

    /// Lets its readers follow the game's queues or, in a view, those that hear each event once. No job is in flight.
    pub(crate) fn choose_queues(&mut self, world: &mut World, is_view: bool) {
        self.conditions.iter_mut().for_each(|condition| condition.choose_queues(world, is_view));
        let Params { events, resources, .. } = &mut self.params;
        for reader in &mut events.readers {
            let declared: &QueueType = reader.declared;
            let hears_game = is_view && !world.copy_rules.is_sent_by_views(declared);
            let outlet = (hears_game && (declared.is_verdict || (declared.can_clone)())).then(declared.outlet);
            let queue = outlet.map_or(declared, |outlet| outlet.queue);
            let old = resources.iter_mut().find(|(resource, _)| *resource == reader.queue.resource);
            old.into_iter().for_each(|(resource, _)| *resource = queue.resource);
            // Without copies, a view reads the game's own queue, which must not keep events for it.
            let is_passive = hears_game && outlet.is_none() && !world.copy_rules.leaves_out(declared);
            reader.position.take_if(|at| at.queue.resource != queue.resource || at.is_passive() != is_passive);
            reader.queue = queue;
            if let Some(outlet) = outlet {
                debug_assert!((outlet.verdict != Verdict::Predicted) == declared.is_verdict);
                world.open_outlet(outlet);
            } else if is_passive && reader.position.is_none() {
                reader.position = Some(world.readers().add(queue, world.first_for_view(queue), ReaderKind::Passive));
            }
        }
    }

    /// Follows a view. It has seen all writes up to `settled`, and later versions will be used again.
    pub(crate) fn leave_view(&mut self, settled: Version) {
        self.conditions.iter_mut().for_each(|condition| condition.leave_view(settled));
        let skip = self.skip.take().filter(|(since, _)| *since == self.since);
        self.since = self.since.min(settled);
        self.skip = skip.map(|(_, reason)| (self.since, reason));
    }
}
