//! A random game: its schedule, its rules, its first entities and its input.

use ecs_core::app::App;
use ecs_core::prelude::{Rng, *};
use ecs_core::save::Format;
use ecs_core::state::State;
use ecs_core::{Result, RunOptions};
use proptest::array::{uniform2, uniform4};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::entries::{Entry, any_entry, schedule};
use crate::systems::data::*;
use crate::systems::notes::Notes;
use crate::systems::{gameplay, links, mix, storage};

pub fn populate(world: &mut World, sizes: [u64; 4]) {
    let values = |row: u64| (Value::<0>(mix(row, 1)), Value::<1>(mix(row, 2)), Value::<2>(mix(row, 3)));
    let targets = world.spawn_batch((0..=sizes[0]).map(values));
    let link = |row: u64| Link(targets[mix(row, 4) as usize % targets.len()]);
    world.spawn_batch((0..sizes[1]).map(|row| (values(row + 1000), Tag, link(row))));
    world.spawn_batch((0..sizes[2]).map(|row| (values(row + 2000), Switch)));
    world.spawn_batch((0..sizes[3]).map(|row| (Value::<0>(row), Value::<2>(row), link(row))));
    world.insert_resource(Total::<0>(0));
    world.insert_resource(Total::<1>(1));
    world.time_mut().set_delta(millis(25));
}

/// Gives each feature something to work on from the first frame, and leaves the tables large enough to have chunks.
fn furnish(world: &mut World, mut rng: Rng) -> Result {
    let all = Vec::from_iter(world.query::<Entity>().iter());
    for (place, &entity) in all.iter().enumerate() {
        world.insert(entity, (Calm(rng.range(0..4)), Inherited(0), Ball(1, rng.f32())))?;
        let earlier = all[rng.range(0..=place)];
        match rng.range(0..40) {
            0..3 => world.insert(entity, Rail)?,
            3..5 => world.insert(entity, Motor)?,
            5..8 => world.insert(entity, Chases(earlier))?,
            8..11 if earlier != entity => world.insert(entity, Parent(earlier))?,
            11..14 => world.insert(entity, Grave(rng.range(0..3)))?,
            _ => {}
        }
        match rng.range(0..10) {
            0 | 1 => world.insert(entity, Spark(rng.u64()))?,
            2 => world.insert(entity, Tether(earlier))?,
            3 => world.link(entity, earlier, Likes(rng.u64()))?,
            4 => world.link(entity, all[0], Likes(rng.u64()))?,
            _ => {}
        }
    }
    Ok(())
}

/// How `Rail` stands to another member.
#[derive(Clone, Copy, Debug)]
enum Rule {
    Wins,
    Loses,
    Shares,
    OtherWinsOverAll,
    OtherWritesWithAll,
}

impl Rule {
    fn set<Other: Component>(self, world: &mut World) {
        match self {
            Self::Wins => world.precedence::<Rail>().wins_over::<Other>(),
            Self::Loses => world.precedence::<Other>().wins_over::<Rail>(),
            Self::Shares => world.precedence::<Rail>().writes_with::<Other>(),
            Self::OtherWinsOverAll => world.precedence::<Other>().wins_over_all(),
            Self::OtherWritesWithAll => world.precedence::<Other>().writes_with_all(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Game {
    entries: Vec<Entry>,
    sizes: [u64; 4],
    rules: [Rule; 2],
    /// That of the save that is compared. One is enough, for saves take much of the test's time.
    pub last_format: Format,
    pub seed: u64,
}

pub fn game() -> impl Strategy<Value = Game> {
    let rule = select(&[Rule::Wins, Rule::Loses, Rule::Shares, Rule::OtherWinsOverAll, Rule::OtherWritesWithAll][..]);
    // Most schedules are long, so that the features meet. Options let those shrink to a few systems all the same.
    let long =
        vec(proptest::option::weighted(0.9, any_entry()), 90).prop_map(|all| all.into_iter().flatten().collect());
    let entries = prop_oneof![1 => vec(any_entry(), 1..30), 3 => long];
    // Some tables have several chunks of 128 rows.
    let sizes = uniform4(prop_oneof![7 => 0..30u64, 1 => 160..300u64]);
    let last_format = prop_oneof![1 => Just(Format::Json), 2 => Just(Format::Binary)];
    (entries, sizes, uniform2(rule), last_format, any::<u64>().no_shrink())
        .prop_map(|(entries, sizes, rules, last_format, seed)| Game { entries, sizes, rules, last_format, seed })
}

impl Game {
    /// The program alone. All else has to come from [`start`](Self::start), a save or a snapshot.
    pub fn set_up(&self, threads: usize, options: RunOptions, notes: &Notes) -> App {
        let mut app = App::new(World::with_threads(threads));
        *app.world.options_mut() = options;
        app.name_types(|_| TYPES.clone());
        app.world.insert_resource(notes.clone());
        app.world.leave_out_resource::<Notes>();
        self.rules[0].set::<Tag>(&mut app.world);
        self.rules[1].set::<Switch>(&mut app.world);
        app.schedule = schedule(&self.entries);
        app.schedule.add_state(Mode::Day);
        storage::observe(&mut app.world);
        links::install(&mut app.world, &mut app.schedule);
        gameplay::install(&mut app.world, &mut app.schedule);
        app
    }

    pub fn start(&self, world: &mut World) -> Result {
        world.set_seed(self.seed);
        world.insert_resource(Input { frame: 0, keys: 0 });
        // The first frame would insert it, but a view may run before that.
        world.insert_resource(State::new(Mode::Day));
        // So few that queues drop events within a short game.
        world.keep_events::<Ping>(1, 1);
        populate(world, self.sizes);
        furnish(world, Rng::new(self.seed))
    }
}

/// What the host does before a frame. The frame may have no fixed step or several.
pub fn give_input(world: &mut World, frame: usize, seed: u64) {
    let mut rng = Rng::new(seed).fork(frame as u64);
    world.insert_resource(Input { frame, keys: rng.u64() });
    if rng.chance(0.4) {
        world.send_event(Order(rng.u64()));
    }
    let time = world.time_mut();
    time.set_delta(millis(rng.range(5..40)));
    time.set_paused(rng.chance(0.1));
    time.set_scale(if rng.chance(0.2) { 1.5 } else { 1.0 });
}
