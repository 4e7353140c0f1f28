//! A random game that changes its world in every way, and checks it against maps after each change.

mod changes;
mod kinds;
mod listeners;
mod naive_world;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use ecs_core::QueryFilter;
use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use ecs_tests::{Log, forced_world};

use self::changes::{Change, Errand, Maker, Verb, Way, maker};
use self::kinds::*;
use self::listeners::Listeners;
use self::naive_world::{Row, Rows, read};
use crate::naive::{
    Histories, History, Known, Watched, check_changes, check_filters, check_index, check_lone_filters, look,
};
use crate::{FORMATS, order};

const SEEDS: u64 = 2;
const STEPS: u64 = 30;

fn types() -> SaveTypes {
    component_types()
        .component::<Errand>("errand")
        .resource::<Histories>("histories")
        .local::<Known>("known")
        .local::<History>("history")
}

#[system(for_each, filter = Without<Note>)]
fn stir(mark: &mut Mark, plain: Option<&Plain>) {
    mark.0.0 = (mark.0.0 + plain.map_or(0, |plain| plain.0.0 % 2)) % 30;
}

/// Logs what may be too much, but must be the same in every run.
#[system]
fn list_chunks(
    marked: Query<Entity, ChunkChanged<Mark>>,
    plain: Query<Entity, (ChunkChanged<Plain>, Without<Note>)>,
    log: Res<Log>,
) {
    log.push(format!("chunks{:?}", [marked.iter().collect::<Vec<_>>(), plain.iter().collect()]));
}

struct Game {
    world: World,
    schedule: Schedule,
    /// It is given to no snapshot and no save.
    view: Schedule,
    log: Log,
    rows: Rows,
    makers: Vec<Maker>,
    listeners: Listeners,
    /// The seed that chose the observers.
    audience: Option<u64>,
}

impl Game {
    fn new(threads: usize, makers: &[Maker]) -> Self {
        let (mut world, schedule, view) = (forced_world(threads), Schedule::new(), Schedule::new());
        world.leave_out_resource::<Log>();
        world.insert_resource(Histories::default());
        let (log, rows, makers, listeners) = (Log::of(&mut world), Rows::new(), makers.to_vec(), Listeners::default());
        let mut game = Self { world, schedule, view, log, rows, makers, listeners, audience: None };
        game.schedule.add((stir, list_chunks));
        game.watch::<Plain>();
        game.watch::<Mark>();
        game.watch::<Trace>();
        game
    }

    fn watch<T: Watched>(&mut self) {
        self.schedule.add((look::<T>(), check_filters::<T>(), check_changes::<T>(), check_index::<T>()));
        self.view.add((check_lone_filters::<T>(), check_changes::<T>()));
    }

    fn choose_change(&self, rng: &mut Rng, kinds: Vec<Kind>) -> Change {
        use Verb::*;
        let (all, number) = (Vec::from_iter(self.rows.keys().copied()), rng.range(0..4));
        if self.rows.values().filter(|row| !row.is_despawned).count() < 12 {
            // Now and then more than a chunk, in one table.
            let targets = vec![Entity::DANGLING; *rng.pick(&[5, 10, 20, 140]).unwrap()];
            return Change { verb: Spawn, way: Way::Batch, kinds, number, targets };
        }
        let matching = Way::Matching(*rng.pick(&[Kind::Plain, Kind::Mark]).unwrap(), rng.range(0..2) == 0);
        let way = *rng.pick(&[Way::Direct, Way::Hook, Way::Batch, Way::Command, matching]).unwrap();
        let count = if matches!(way, Way::Direct | Way::Hook) { 1 } else { rng.range(1..12) };
        let targets: Vec<_> =
            all.iter().copied().skip(rng.range(0..all.len())).step_by(rng.range(1..9)).take(count).collect();
        let verb = match *rng.pick(&[Spawn, Insert, Insert, Insert, Remove, Remove, Remove, Despawn, Copy]).unwrap() {
            Spawn | Copy if way == matching => Remove,
            Copy if self.rows[&targets[0]].is_despawned => Remove,
            verb => verb,
        };
        Change { verb, way, kinds, number, targets }
    }

    /// Makes one random change, and checks the world and the observers.
    fn change(&mut self, rng: &mut Rng) {
        let (before, old_order) = (self.rows.clone(), order(&self.world));
        let (kinds, make) = rng.pick(&self.makers).unwrap().clone();
        let (change, mut given) = (self.choose_change(rng, kinds), Vec::new());
        let what = match rng.range(0..50) {
            0 => {
                self.world.clear();
                self.rows.values_mut().for_each(Row::despawn);
                "clear".into()
            }
            1 => {
                self.world.shrink_to_fit();
                "shrink".into()
            }
            2..6 => {
                let living = |entity: &Entity| before.get(entity).is_some_and(|row| !row.is_despawned);
                let saved: Vec<_> = change.targets.iter().copied().filter(living).collect();
                let save = self.world.save_entities(&saved, &types(), *rng.pick(&FORMATS).unwrap()).unwrap();
                let ids = self.world.load_entities(&types(), &save).unwrap();
                self.rows.extend(saved.iter().map(|old| (ids[old], before[old].clone())));
                format!("loading {saved:?}")
            }
            _ => {
                let outcome = make(&change, &mut self.world);
                let (born, old): (Vec<_>, Vec<_>) = order(&self.world).iter().partition(|id| !before.contains_key(id));
                let error;
                (given, error) = change.expect(&mut self.rows, &born);
                assert_eq!(outcome.as_ref().err().map(|error| error.kind()), error, "{change:?}: {outcome:?}");
                if change.verb != Verb::Despawn && change.kinds.iter().all(|kind| kind.is_only_sparse()) {
                    let living = |entity: &&Entity| !before[entity].is_despawned;
                    assert!(old.iter().filter(living).eq(old_order.iter().filter(living)), "{change:?} moved a row");
                }
                format!("{change:?}")
            }
        };
        self.rows.retain(|_, row| !(row.is_despawned && row.values.is_empty()));
        self.check(&what);
        let mut heard = self.listeners.take();
        heard.iter().for_each(|heard| self.log.push(format!("heard{heard:?}")));
        heard.sort_by_key(|&(entity, place, ..)| (entity, place));
        let expected = self.listeners.expect([&before, &self.rows], &given, &change.kinds);
        let place = (0..heard.len().max(expected.len())).find(|&place| heard.get(place) != expected.get(place));
        assert_eq!(place.map(|place| (heard.get(place), expected.get(place))), None, "after {what}");
    }

    fn check(&self, what: &str) {
        let found = read(&self.world);
        for entity in found.keys().chain(self.rows.keys()) {
            assert_eq!(found.get(entity), self.rows.get(entity), "{entity} after {what}");
        }
        assert_eq!(self.world.len(), self.rows.len());
    }

    fn check_filter<F: QueryFilter + 'static>(&self, passes: fn(&Row) -> bool) {
        let query = self.world.query_filtered::<(Entity, Option<&Mark>, Has<Note>), F>();
        let mut expected = Vec::new();
        for entity in order(&self.world) {
            let row = &self.rows[&entity];
            let item = (entity, row.values.get(&Kind::Mark).copied(), row.has(Kind::Note));
            expected.extend((passes(row) && !row.is_hidden()).then_some(item));
            assert_eq!(query.contains(entity), expected.last() == Some(&item));
        }
        let found = query.iter().map(|(entity, mark, has_note)| (entity, mark.map(Mark::number), has_note));
        assert_eq!((query.count(), found.collect::<Vec<_>>()), (expected.len(), expected));
    }

    /// Gives what the observers heard, in order, and then what the systems were told, in any order.
    fn step(&mut self, input: u64, audience: Option<u64>) -> [Vec<String>; 2] {
        if let Some(seed) = audience.filter(|_| std::mem::replace(&mut self.audience, audience) != audience) {
            self.listeners.choose(&mut self.world, &mut Rng::new(seed));
        }
        let mut rng = Rng::new(input);
        (0..rng.range(1..7)).for_each(|_| self.change(&mut rng));
        let heard = vec![self.log.take()];

        self.schedule.run(&mut self.world).unwrap();
        for row in self.rows.values_mut().filter(|row| !row.is_hidden() && !row.has(Kind::Note)) {
            let plain = row.values.get(&Kind::Plain).map_or(0, |plain| plain % 2);
            row.values.entry(Kind::Mark).and_modify(|mark| *mark = (*mark + plain) % 30);
        }
        self.check("a frame");
        self.check_filter::<()>(|_| true);
        self.check_filter::<With<Mark>>(|row| row.has(Kind::Mark));
        self.check_filter::<(With<Plain>, Without<Mark>)>(|row| row.has(Kind::Plain) && !row.has(Kind::Mark));
        self.check_filter::<Or<(With<Trace>, With<Team>, Absent<Note>)>>(|row| {
            row.has(Kind::Trace) || row.has(Kind::Team) || !row.has(Kind::Note)
        });
        let mut told: Vec<_> = self.log.take().replace(", ", ",").split(' ').map(String::from).collect();
        told.sort_unstable();
        [heard, told]
    }

    fn draw(&mut self) {
        self.view.run(&mut self.world).unwrap();
        self.log.take();
    }

    /// Goes astray, and comes back by a snapshot or a save, perhaps in a new world.
    fn interrupt(&mut self, threads: usize, has_view: bool, rng: &mut Rng) {
        let (rows, checksum, format) =
            (self.rows.clone(), self.world.checksum().unwrap(), *rng.pick(&FORMATS).unwrap());
        let save = (rng.range(0..2) == 0).then(|| self.world.save(&mut self.schedule, &types(), format).unwrap());
        let snapshot = save.is_none().then(|| self.world.snapshot(&mut self.schedule).unwrap());
        (0..rng.range(0..3)).for_each(|_| _ = self.step(rng.u64(), self.audience));
        if rng.range(0..4) == 0 {
            *self = Self::new(threads, &self.makers);
        } else if has_view {
            self.draw();
        }
        match snapshot {
            Some(snapshot) => self.world.restore(&mut self.schedule, &snapshot).unwrap(),
            None => self.world.load(&mut self.schedule, &types(), &save.unwrap()).unwrap(),
        }
        self.rows = rows;
        self.check("coming back");
        assert_eq!((self.world.checksum().unwrap(), self.listeners.take()), (checksum, vec![]));
    }

    fn outcome(&mut self) -> (u64, serde_json::Value) {
        let save = self.world.save(&mut self.schedule, &types(), FORMATS[1]).unwrap();
        (self.world.checksum().unwrap(), serde_json::from_slice(&save).unwrap())
    }
}

/// Plays each game steadily on one thread, and again with interruptions.
fn play_games(makers: &[Maker], is_observed: bool) {
    // All games share the count of living numbers.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let alive = ALIVE.load(Relaxed);
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let root = Rng::new(seed).fork(makers.len() as u64);
        let input = |step: u64| root.fork(step).u64();
        let audience = |step: u64| is_observed.then(|| input(STEPS + step / 8));
        let mut steady = Game::new(1, makers);
        let told: Vec<_> = (0..STEPS).map(|step| steady.step(input(step), audience(step))).collect();
        for (threads, has_view) in [(4, false), (1, true)] {
            let (mut game, mut rng) = (Game::new(threads, makers), root.fork(2 * STEPS + threads as u64));
            for step in 0..STEPS {
                if rng.range(0..5) == 0 {
                    game.interrupt(threads, has_view, &mut rng);
                }
                if has_view && rng.range(0..3) == 0 {
                    game.draw();
                }
                assert!(
                    game.step(input(step), audience(step)) == told[step as usize],
                    "step {step}, {threads} threads"
                );
            }
            // A view's frames count as ticks.
            assert!(has_view || game.outcome() == steady.outcome(), "the outcomes differ");
        }
        if is_observed {
            let mut unheard = Game::new(1, makers);
            (0..STEPS).for_each(|step| _ = unheard.step(input(step), None));
            assert_eq!(unheard.world.diff(&steady.world).unwrap(), None, "listening changed the game");
        }
    }
    assert_eq!(ALIVE.load(Relaxed), alive, "a value has leaked, or was dropped twice");
}

fn plain_makers() -> Vec<Maker> {
    vec![maker::<Plain>(), maker::<Mark>(), maker::<Kept>(), maker::<Disabled>(), maker::<Prefab>()]
}

fn sparse_makers() -> Vec<Maker> {
    let mixed = [maker::<(Plain, Mark)>(), maker::<(Note, Team)>(), maker::<(Switched, Plain)>()];
    [vec![maker::<Note>(), maker::<Trace>(), maker::<(Mark, Note)>()], mixed.into()].concat()
}

fn requiring_makers() -> Vec<Maker> {
    let mixed = [maker::<(Body, Plain)>(), maker::<(Aura, Body)>(), maker::<(Boss, Ship)>()];
    [vec![maker::<Body>(), maker::<Ship>(), maker::<Aura>(), maker::<Boss>(), maker::<Echo>()], mixed.into()].concat()
}

#[test]
fn sparse_components_agree_with_maps_through_every_way_in() {
    play_games(&[plain_makers(), sparse_makers()].concat(), false);
}

#[test]
fn required_components_agree_with_maps_through_every_way_in() {
    play_games(&[plain_makers(), requiring_makers()].concat(), false);
}

#[test]
fn observers_hear_each_change_once_through_every_way_in() {
    let with_tag = vec![maker::<(Prefab, Plain)>(), maker::<(Mark, Prefab)>()];
    play_games(&[plain_makers(), sparse_makers(), requiring_makers(), with_tag].concat(), true);
}
