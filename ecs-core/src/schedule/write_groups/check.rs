//! Fails a frame in which an entity has a clash.
//!
//! The frame looks at the turn of the last system that the clash stops, so two members may meet between such turns. The
//! systems of the world's other schedules count as earlier ones.

use std::sync::{Arc, Weak};

use hashbrown::HashMap;

use super::SystemQuery;
use super::clash::{self, Clash};
use super::kinds::{EntityKind, entities, held_with, kinds_in};
use crate::component::ComponentInfo;
use crate::entity::TableId;
use crate::error::{Error, ErrorKind};
use crate::query::Branch;
use crate::schedule::plan::Step;
use crate::schedule::slot::{Slot, SlotIndex};
use crate::storage::{LayoutEpoch, Tables};
use crate::system::Runner;
use crate::trace::WaitCause;
use crate::util::sort::sort_by_key;
use crate::world::{MemberWriters, World};

/// Up to this many enabled bits, trying every setting once is cheaper than reading them in each frame.
const MOST_SWITCHES_TRIED: usize = 6;

pub(crate) struct ClashCheck {
    /// The systems that are or may become writers of a member, in update order.
    order: Vec<SlotIndex>,
    /// Their queries that write for a member, in that order, behind those of other schedules, which have no slot.
    writers: Vec<SystemQuery>,
    /// What the world tells other schedules of this one, once that has looked for a clash.
    shared: Option<Arc<MemberWriters>>,
    /// The schedules that `writers` is from.
    schedules: Vec<Weak<MemberWriters>>,
    /// The layout that `candidates` is for, and how many of its tables were looked at.
    seen: (LayoutEpoch, usize),
    /// For the turn of each system, the tables in which a clash could stop it.
    candidates: HashMap<SlotIndex, Vec<Arc<Candidate>>>,
    /// What this frame has found, with the turn at which it did.
    found: Vec<(SlotIndex, TableId, EntityKind)>,
}

/// A table whose rows could have a clash.
struct Candidate {
    table: TableId,
    /// A row with a clash has two of these on.
    members: Vec<&'static ComponentInfo>,
    /// The enabled bits that decide it.
    switches: Vec<&'static ComponentInfo>,
}

impl ClashCheck {
    pub(crate) fn new(steps: &[Step], slots: &mut [Slot]) -> Self {
        let (mut order, mut writers) = (Vec::new(), Vec::new());
        Step::for_each_system(steps, &mut |index| {
            let slot = &mut slots[index.get()];
            if slot.has_extras && slot.runner().may_write_for_a_member() {
                writers.extend(SystemQuery::all_of(index, slot.runner(), Branch::writes_for_a_member));
                order.push(index);
            }
        });
        let (shared, schedules, candidates, found) = Default::default();
        Self { order, writers, shared, schedules, seen: (LayoutEpoch::NONE, 0), candidates, found }
    }

    /// Follows the body of a system that schedules jobs.
    #[cold]
    pub(crate) fn update_queries(&mut self, slot: SlotIndex, runner: &Runner) {
        let new = || SystemQuery::all_of(slot, runner, Branch::writes_for_a_member);
        let identity = |query: &SystemQuery| (Arc::as_ptr(&query.query), query.branch);
        let old = self.writers.iter().filter(|writer| writer.slot == slot);
        if self.order.contains(&slot) && !old.map(identity).eq(new().map(|query| identity(&query))) {
            self.writers.retain(|writer| writer.slot != slot);
            self.writers.extend(new());
            sort_by_key(&mut self.writers, |writer| self.order.iter().position(|&slot| slot == writer.slot));
            (self.shared, self.seen) = (None, (LayoutEpoch::NONE, 0));
        }
    }

    fn meet_other_schedules(&mut self, world: &World) {
        let is_own = |writer: &SystemQuery| writer.slot != SlotIndex::NONE;
        let own = self.shared.get_or_insert_with(|| {
            let own = self.writers.iter().filter(|writer| is_own(writer));
            own.map(|writer| (writer.system.clone(), writer.query.clone(), writer.branch)).collect()
        });
        if world.share_writers(own, &mut self.schedules) {
            self.writers.retain(is_own);
            let others = self.schedules.iter().filter_map(Weak::upgrade).filter(|other| !Arc::ptr_eq(other, own));
            let without_slot = |(system, query, branch)| SystemQuery { slot: SlotIndex::NONE, system, query, branch };
            self.writers.splice(..0, others.flat_map(|other| other.to_vec()).map(without_slot));
            self.seen = (LayoutEpoch::NONE, 0);
        }
    }

    /// Notes the entities with a clash whose last system has this turn.
    #[cold]
    pub(crate) fn look(&mut self, turn: SlotIndex, world: &World) {
        let tables = world.storage().tables();
        self.meet_other_schedules(world);
        self.refresh(tables);
        let Some(candidates) = self.candidates.get(&turn) else { return };
        let writer =
            self.writers.iter().find(|writer| writer.slot == turn).expect("a candidate is filed by its writers");
        for candidate in candidates.iter().filter(|candidate| tables[candidate.table].len() > 0) {
            let Candidate { table, members, switches } = &**candidate;
            let _span = world.job_tracker.tracer().stop(WaitCause::ClashCheck, Some(&writer.system));
            // Of several fixed steps, the first is enough.
            if self.found.iter().all(|found| (found.0, found.1) != (turn, *table)) {
                for kind in kinds_in(world, *table, switches, (2, members)) {
                    let cycle = clash::on_entity(&self.writers, &kind.held, tables.precedence());
                    let last = cycle.and_then(|cycle| cycle.iter().map(|link| link.writer).max());
                    if last.is_some_and(|last| self.writers[last].slot == turn) {
                        self.found.push((turn, *table, kind));
                    }
                }
            }
        }
    }

    /// Ends a frame, with an error for each clash that it has found.
    #[inline]
    pub(crate) fn report(&mut self, world: &World) {
        if !self.found.is_empty() {
            self.report_found(world);
        }
    }

    #[cold]
    fn report_found(&mut self, world: &World) {
        let mut clashes: Vec<(Clash, EntityKind)> = Vec::new();
        for (.., kind) in self.found.drain(..) {
            // A job that was scheduled since may name both members.
            let rules = world.storage().tables().precedence();
            let Some(cycle) = clash::on_entity(&self.writers, &kind.held, rules) else { continue };
            let clash = Clash::of(&cycle, &self.writers);
            match clashes.iter_mut().find(|(known, _)| *known == clash) {
                Some((_, known)) => known.count += kind.count,
                None => clashes.push((clash, kind)),
            }
        }
        for (clash, kind) in clashes {
            let message = format!("on {}, {clash}", entities(&kind.example, kind.count));
            world.keep_failure(Error::new(ErrorKind::Clash, message));
        }
    }

    fn refresh(&mut self, tables: &Tables) {
        if self.seen.0 != tables.layout_epoch() {
            self.candidates.clear();
            self.seen = (tables.layout_epoch(), 0);
        }
        for id in (self.seen.1..tables.as_slice().len()).map(TableId::new) {
            if tables[id].members().nth(1).is_some() {
                self.add_if_candidate(tables, id);
            }
        }
        self.seen.1 = tables.as_slice().len();
    }

    fn add_if_candidate(&mut self, tables: &Tables, id: TableId) {
        let (table, rules) = (&tables[id], tables.precedence());
        let mut members: Vec<_> = table.members().collect();
        let exclusions = clash::conceivable(&self.writers, &members, rules);
        members.retain(|&member| exclusions.iter().any(|link| link.member == member));
        if members.is_empty() {
            return;
        }
        let counts = |info: &&ComponentInfo| {
            info.is_enableable() && (info.is_member() || self.writers.iter().any(|writer| writer.branch().names(info)))
        };
        let switches: Vec<_> =
            table.components().filter(counts).chain(super::kinds::sparse_named_by(&self.writers)).collect();
        let has_clash = |setting: u32| {
            let held = held_with(table, &switches, |place| setting >> place & 1 == 0);
            clash::on_entity(&self.writers, &held, rules).is_some()
        };
        if switches.len() > MOST_SWITCHES_TRIED || (0..1 << switches.len()).any(has_clash) {
            let candidate = Arc::new(Candidate { table: id, members, switches });
            for link in exclusions {
                let filed = self.candidates.entry(self.writers[link.writer].slot).or_default();
                if filed.last().is_none_or(|last| last.table != id) {
                    filed.push(candidate.clone());
                }
            }
        }
    }
}
