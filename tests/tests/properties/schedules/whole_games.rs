//! Random games with all features together, played plainly and with detours.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::detours::{Client, Detour, FRAMES, Truth, Way, detour};
use super::game::{Game, game};
use crate::seeded;
use crate::systems::notes::{FACTS, Fact};

const THREADS: [usize; 3] = [1, 2, 8];

/// A way to run, and the detours with the frame after which each is taken.
#[derive(Clone, Debug)]
struct Route(Way, Vec<(usize, Detour)>);

fn route(threads: usize) -> impl Strategy<Value = Route> {
    let shuffle = proptest::option::weighted(0.7, any::<u64>().no_shrink());
    let way = (shuffle, any::<bool>(), proptest::bool::weighted(0.7))
        .prop_map(move |(shuffle, dispatch, checks_each_frame)| Way { threads, shuffle, dispatch, checks_each_frame });
    (way, vec((0..=FRAMES, detour()), 0..16)).prop_map(|(way, detours)| Route(way, detours))
}

/// What the games have exercised, so that the test cannot go blind unnoticed.
#[derive(Default)]
struct Coverage {
    /// The facts that were seen in the three frames after a kind of detour.
    after: BTreeMap<&'static str, BTreeSet<Fact>>,
    /// The kinds of detour that were taken on a number of threads.
    taken: BTreeSet<(&'static str, usize)>,
    most_facts_in_a_game: usize,
    has_drawn: bool,
}

const KINDS: [&str; 4] = ["view", "rollback", "load", "recording"];

fn kind(detour: Detour) -> Option<&'static str> {
    match detour {
        Detour::View => Some("view"),
        Detour::Mispredict(..) | Detour::Rewind { .. } | Detour::Transplant => Some("rollback"),
        Detour::Load(_) | Detour::LoadBack(_) => Some("load"),
        Detour::Record(_) => Some("recording"),
        Detour::Keep | Detour::Step => None,
    }
}

fn facts(truth: &Truth, frames: impl IntoIterator<Item = usize>) -> BTreeSet<Fact> {
    let played = frames.into_iter().filter(|&frame| frame <= FRAMES);
    played.flat_map(|frame| truth.notes.of_frame(frame)).map(|(fact, _)| fact).collect()
}

impl Coverage {
    fn assert_whole(&self) {
        for kind in KINDS {
            let seen = &self.after[kind];
            let missing = Vec::from_iter(FACTS.iter().filter(|fact| !seen.contains(fact)));
            assert!(missing.is_empty(), "no frame soon after a {kind} had {missing:?}");
            for threads in THREADS {
                assert!(self.taken.contains(&(kind, threads)), "no {kind} on {threads} threads");
            }
        }
        assert!(self.most_facts_in_a_game >= FACTS.len() - 3, "at most {} facts met", self.most_facts_in_a_game);
        assert!(self.has_drawn, "no view wrote anything");
    }
}

fn follow(game: &Game, truth: &Truth, Route(way, detours): &Route, coverage: &mut Coverage) -> TestCaseResult {
    let mut client = Client::start(game, truth, *way)?;
    for frame in 0..=FRAMES {
        client.play_to(frame)?;
        for &(_, detour) in detours.iter().filter(|&&(after, _)| after == frame) {
            let place = |error| TestCaseError::fail(format!("{detour:?} after frame {frame}: {error}"));
            client.take(detour).map_err(place)?;
            // In the first frame, everything is new to every reader.
            if let Some(kind) = kind(detour).filter(|_| frame > 0) {
                coverage.after.entry(kind).or_default().extend(facts(truth, frame + 1..=frame + 3));
                coverage.taken.insert((kind, way.threads));
            }
        }
    }
    coverage.has_drawn |= client.has_drawn;
    client.finish()
}

#[test]
fn rollbacks_views_loads_and_recordings_on_any_threads_leave_a_game_as_its_plain_run() {
    let coverage = RefCell::new(Coverage::default());
    proptest!(seeded(if cfg!(debug_assertions) { 7 } else { 70 }), |(game in game(), routes in THREADS.map(route))| {
        let (truth, coverage) = (Truth::of(&game)?, &mut *coverage.borrow_mut());
        for route in &routes {
            follow(&game, &truth, route, coverage)
                .map_err(|error| TestCaseError::fail(format!("on {} threads: {error}", route.0.threads)))?;
        }
        coverage.most_facts_in_a_game = coverage.most_facts_in_a_game.max(facts(&truth, 1..=FRAMES).len());
    });
    coverage.into_inner().assert_whole();
}
