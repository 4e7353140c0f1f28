//! Members of one write group that meet on an entity: the error, its cure, and what the graph foresees.

use ecs_core::hierarchy::Propagate;
use ecs_core::inspect::WaitCause;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{ErrorKind, IntoSystems, Result};
use ecs_tests::{assert_error, each_world};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

/// Each writer appends its digit, so the value shows who wrote, and in which order.
#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Position(u64);
#[derive(Component, Clone)]
struct Health(i32);

#[derive(Component, Clone, Serialize, Deserialize)]
#[write_group(Position)]
struct Rails;
#[derive(Component, Clone, Serialize, Deserialize)]
#[write_group(Position)]
struct Wings;
#[derive(Component, Clone)]
#[component(enableable)]
#[write_group(Position)]
struct Chill;
#[derive(Component, Clone)]
#[component(enableable)]
#[write_group(Position)]
struct Haste;

trait Member: Component {
    const DIGIT: u64;
}
impl Member for Rails {
    const DIGIT: u64 = 2;
}
impl Member for Wings {
    const DIGIT: u64 = 3;
}
impl Member for Chill {
    const DIGIT: u64 = 4;
}
impl Member for Haste {
    const DIGIT: u64 = 5;
}

impl Position {
    fn append(&mut self, digit: u64) {
        self.0 = self.0 % 1_000_000 * 10 + digit;
    }
}

#[system(for_each, filter = FilterWriteGroup)]
fn walk(position: &mut Position) {
    position.append(1);
}

#[system(for_each, filter = (FilterWriteGroup, With<M>))]
fn steer<M: Member>(position: &mut Position) {
    position.append(M::DIGIT);
}

#[system(for_each)]
fn stroll(_: &mut Position) {}

#[system]
fn steer_in_a_job<M: Member>(state: &mut SystemState) -> Result {
    let query = state.query(QueryDesc::new().write::<Position>().with::<M>().filter_write_group())?;
    state.schedule_parallel(&query, state.write_handle::<Position>(), state.dependency(), |_, positions| {
        positions.iter_mut().for_each(|position| position.append(M::DIGIT));
    })?;
    Ok(())
}

fn schedule_of(systems: impl IntoSystems) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(systems);
    schedule
}

fn all() -> Schedule {
    schedule_of((walk, steer::<Rails>, steer::<Wings>, steer::<Chill>, steer::<Haste>))
}

fn position(world: &World, entity: Entity) -> u64 {
    world.get::<Position>(entity).unwrap().0
}

fn short(text: impl ToString) -> String {
    text.to_string().replace("frames::clashes::", "")
}

fn warnings(schedule: &mut Schedule, world: &mut World) -> Vec<String> {
    schedule.graph(world).unwrap().warnings().iter().map(short).collect()
}

fn clashes(schedule: &mut Schedule, world: &mut World) -> Vec<String> {
    schedule.graph(world).unwrap().clashes().iter().map(|clash| short(format!("{:?}", clash.members()))).collect()
}

#[test]
fn a_clash_fails_the_frame_and_names_entity_members_systems_and_cure() {
    for mut world in each_world() {
        let train = world.spawn((Position(0), Rails));
        let frozen = world.spawn_batch(vec![(Position(0), Rails, Wings); 300]);
        let error = all().run(&mut world).unwrap_err();
        let expected = format!(
            "on entity {} and 299 more, `Rails` and `Wings` turn each other's writers away: `Wings` stops \
             `steer<Rails>`, `Rails` stops `steer<Wings>`; say which writes, as in \
             `world.precedence::<Rails>().wins_over::<Wings>()` or `.writes_with::<Wings>()`, or add a system that \
             names both",
            frozen[0]
        );
        assert_eq!((error.kind(), short(&error)), (ErrorKind::Clash, expected));
        assert_eq!([train, frozen[0]].map(|entity| position(&world, entity)), [2, 0]);
    }
}

#[test]
fn an_unfiltered_writer_does_not_hide_a_clash() {
    #[system(for_each)]
    fn clamp(position: &mut Position) {
        position.0 = position.0.min(500);
    }
    let mut world = World::new();
    world.spawn((Position(0), Rails, Wings));
    assert_error(all().add(clamp).run(&mut world), ErrorKind::Clash, &["Rails", "Wings"]);
}

#[test]
fn a_member_with_no_writer_is_a_block_with_no_error_and_no_warning() -> Result {
    let (mut world, mut schedule) = (World::new(), schedule_of((walk, steer::<Rails>, steer::<Chill>)));
    let blocked = [
        world.spawn((Position(0), Wings)),
        world.spawn((Position(0), Wings, Rails)),
        world.spawn((Position(0), Wings, Rails, Chill)),
    ];
    schedule.run(&mut world)?;
    assert_eq!(blocked.map(|entity| position(&world, entity)), [0; 3]);
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
    Ok(())
}

#[test]
fn a_writer_that_is_disabled_or_lacks_its_data_makes_no_clash() -> Result {
    #[system(for_each, filter = FilterWriteGroup)]
    fn fly(_: &mut Position, _: &Wings, _: &Health) {}
    let (mut world, mut schedule) = (World::new(), schedule_of((steer::<Rails>, fly)));
    let entity = world.spawn((Position(0), Rails, Wings));
    schedule.run(&mut world)?;
    world.insert(entity, Health(1))?;
    assert_error(schedule.run(&mut world), ErrorKind::Clash, &["fly"]);
    schedule.set_enabled(fly, false)?;
    schedule.run(&mut world)
}

#[test]
fn a_system_that_names_both_settles_it_where_it_matches() -> Result {
    #[system(for_each, filter = (With<Rails>, With<Wings>))]
    fn glide(position: &mut Position, _: &Health) {
        position.append(9);
    }
    let (mut world, mut schedule) = (World::new(), all());
    let glider = world.spawn((Position(0), Rails, Wings, Health(1)));
    schedule.add(glide).run(&mut world)?;
    assert_eq!(position(&world, glider), 9);
    world.remove::<Health>(glider)?;
    assert_error(schedule.run(&mut world), ErrorKind::Clash, &[]);
    Ok(())
}

#[test]
fn a_member_that_is_switched_on_later_is_seen_in_that_frame() -> Result {
    #[system(first)]
    fn freeze(#[arg] victim: Entity, mut units: Query<EnabledMut<Chill>>, time: Time) {
        units.get_mut(victim).unwrap().set(time.tick() == 3);
    }
    for (mut world, detached) in each_world().flat_map(|world| [(world, false), (ecs_tests::forced_world(3), true)]) {
        let units = world.spawn_batch(vec![(Position(0), Wings, Chill); 1000]);
        units.iter().try_for_each(|&unit| world.set_enabled::<Chill>(unit, false))?;
        let mut schedule = all();
        schedule.add(freeze(units[777]));
        let mut frame = || if detached { schedule.dispatch(&mut world) } else { schedule.run(&mut world) };
        frame().and(frame())?;
        assert_error(frame(), ErrorKind::Clash, &[&format!("on entity {}, ", units[777])]);
        frame()?;
    }
    Ok(())
}

#[test]
fn members_that_meet_only_between_their_writers_turns_are_no_clash() -> Result {
    #[system(for_each, last, filter = With<Rails>)]
    fn enchant(entity: Entity, mut commands: Commands) {
        commands.insert(entity, Wings);
    }
    #[system(for_each, group = Initialization, filter = With<Wings>)]
    fn derail(entity: Entity, mut commands: Commands) {
        commands.remove::<Rails>(entity);
    }
    let (mut world, mut schedule) = (World::new(), all());
    let entity = world.spawn((Position(0), Rails));
    schedule.add((enchant, derail)).run(&mut world)?;
    schedule.run(&mut world)?;
    assert_eq!(position(&world, entity), 23);
    Ok(())
}

#[test]
fn a_clash_that_is_gone_by_the_end_of_the_frame_still_fails_it() {
    #[system(group = Initialization)]
    fn hatch(mut commands: Commands) {
        commands.spawn((Position(0), Rails, Wings));
    }
    #[system(for_each, last, filter = With<Position>)]
    fn expire(entity: Entity, mut commands: Commands) {
        commands.despawn(entity);
    }
    assert_error(all().add((hatch, expire)).run(&mut World::new()), ErrorKind::Clash, &[]);
}

#[test]
fn a_closed_group_or_a_false_condition_does_not_hide_a_clash() -> Result {
    #[derive(SystemGroup)]
    struct Weather;
    fn at_first(time: Time) -> bool {
        time.tick() == 1
    }
    let mut schedules = [
        schedule_of((steer::<Rails>, steer::<Wings>.in_group::<Weather>())),
        schedule_of((steer::<Rails>, steer_in_a_job::<Wings>.in_group::<Weather>())),
        schedule_of((steer::<Rails>, steer_in_a_job::<Wings>.run_if(at_first))),
        schedule_of((steer_in_a_job::<Wings>.run_if(at_first), steer::<Rails>)),
    ];
    for schedule in &mut schedules[..2] {
        schedule.run_group_if::<Weather, _>(at_first);
    }
    for schedule in &mut schedules {
        let mut world = World::new();
        schedule.run(&mut world)?;
        world.spawn((Position(0), Rails, Wings));
        assert_error(schedule.run(&mut world), ErrorKind::Clash, &["Rails", "Wings"]);
    }
    Ok(())
}

#[test]
fn a_system_that_names_both_but_writes_another_target_is_no_cure() {
    #[derive(Component)]
    #[write_group(Position, Health)]
    struct Frost;
    impl Member for Frost {
        const DIGIT: u64 = 6;
    }
    #[system(for_each, filter = With<Frost>)]
    fn bite(_: &mut Health, _: Option<&Wings>) {}
    let mut world = World::new();
    world.spawn((Position(0), Health(0), Wings, Frost));
    let outcome = schedule_of((steer::<Wings>, steer::<Frost>, bite)).run(&mut world);
    assert_error(outcome, ErrorKind::Clash, &["Frost", "Wings"]);
}

#[test]
fn several_fixed_steps_report_a_clash_once() {
    let mut world = World::new();
    world.spawn((Position(0), Rails, Wings));
    world.time_mut().set_delta(std::time::Duration::from_millis(100));
    let mut schedule = schedule_of((steer::<Rails>.in_group::<FixedStep>(), steer::<Wings>.in_group::<FixedStep>()));
    let error = schedule.run(&mut world).unwrap_err();
    assert!(error.others().is_empty() && !error.to_string().contains("more"), "{error}");
}

#[test]
fn fused_systems_are_checked_too() -> Result {
    #[system(for_each)]
    fn heal(health: &mut Health) {
        health.0 += 1;
    }
    let mut world = World::with_threads(1);
    let units = world.spawn_batch(vec![(Position(0), Wings, Chill, Health(0)); 10_000]);
    units.iter().try_for_each(|&unit| world.set_enabled::<Chill>(unit, false))?;
    let mut schedule = schedule_of((steer::<Chill>, steer::<Wings>, heal));
    (0..30).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!(schedule.graph(&mut world)?.fusion_obstacle(steer::<Wings>, heal), None);
    world.set_enabled::<Chill>(units[9999], true)?;
    assert_error(schedule.run(&mut world), ErrorKind::Clash, &[]);
    Ok(())
}

#[test]
fn explicit_jobs_clash_and_are_cured_as_systems_are() -> Result {
    for mut world in each_world() {
        let entity = world.spawn((Position(0), Rails, Wings));
        let mut schedule = schedule_of((steer_in_a_job::<Rails>, steer_in_a_job::<Wings>));
        assert_error(schedule.run(&mut world), ErrorKind::Clash, &["steer_in_a_job"]);
        world.precedence::<Wings>().wins_over::<Rails>();
        schedule.run(&mut world)?;
        assert_eq!(position(&world, entity), 3);
    }
    Ok(())
}

#[test]
fn a_later_job_that_names_both_counts_in_its_first_frame() -> Result {
    #[system]
    fn glide(state: &mut SystemState) -> Result {
        let query = state.query(QueryDesc::new().write::<Position>().with::<Rails>().with::<Wings>())?;
        state.schedule_chunks(&query, state.write_handle::<Position>(), state.dependency(), |_, _| ()).map(drop)
    }
    let mut world = World::new();
    world.spawn((Position(0), Rails, Wings));
    all().add(glide).run(&mut world)
}

#[test]
fn the_check_waits_for_nothing_once_a_rule_has_settled_the_pair() -> Result {
    #[system(first)]
    fn slow_switch(_: Query<EnabledMut<Chill>>) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let (mut world, mut schedule) = (ecs_tests::forced_world(2), all());
    let entity = world.spawn((Position(0), Wings, Chill));
    world.set_enabled::<Chill>(entity, false)?;
    schedule.add(slow_switch);
    let mut has_waited = |world: &mut World| {
        world.start_trace(10);
        (0..5).for_each(|_| schedule.run(world).unwrap());
        world.stop_trace().waits().iter().any(|wait| wait.cause() == WaitCause::ClashCheck)
    };
    assert!(has_waited(&mut world));
    world.precedence::<Chill>().wins_over_all();
    assert!(!has_waited(&mut world));
    Ok(())
}

#[test]
fn each_cure_says_who_writes() -> Result {
    let cures: [(fn(&mut World), u64); 8] = [
        (|world| world.precedence::<Rails>().wins_over::<Wings>(), 2),
        (|world| world.precedence::<Wings>().wins_over::<Rails>(), 3),
        (|world| world.precedence::<Wings>().wins_over_all(), 3),
        (|world| world.precedence::<Wings>().writes_with::<Rails>(), 23),
        (|world| world.precedence::<Rails>().writes_with_all(), 23),
        (
            |world| {
                [World::precedence::<Rails>(world).wins_over_all(), World::precedence::<Wings>(world).writes_with_all()]
                    [0]
            },
            2,
        ),
        (
            |world| {
                [
                    World::precedence::<Wings>(world).wins_over::<Rails>(),
                    World::precedence::<Rails>(world).wins_over_all(),
                ][0]
            },
            3,
        ),
        (
            |world| {
                [
                    World::precedence::<Wings>(world).wins_over::<Rails>(),
                    World::precedence::<Rails>(world).wins_over::<Wings>(),
                ][0]
            },
            2,
        ),
    ];
    for (cure, expected) in cures {
        let (mut world, mut schedule) = (World::new(), all());
        let entities = [world.spawn(Position(0)), world.spawn((Position(0), Rails, Wings))];
        cure(&mut world);
        schedule.run(&mut world)?;
        assert_eq!(entities.map(|entity| position(&world, entity)), [1, expected]);
        assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
    }
    Ok(())
}

#[test]
fn two_that_each_win_over_all_still_clash() {
    let mut world = World::new();
    world.spawn((Position(0), Rails, Wings));
    world.precedence::<Rails>().wins_over_all();
    world.precedence::<Wings>().wins_over_all();
    assert_error(all().run(&mut world), ErrorKind::Clash, &["Rails", "Wings"]);
}

#[test]
fn rules_that_go_round_in_a_circle_clash_and_are_foreseen() {
    let (mut world, mut schedule) = (World::new(), schedule_of((steer::<Rails>, steer::<Wings>, steer::<Chill>)));
    world.precedence::<Rails>().wins_over::<Wings>();
    world.precedence::<Wings>().wins_over::<Chill>();
    world.precedence::<Chill>().wins_over::<Rails>();
    assert_eq!(clashes(&mut schedule, &mut world), ["[Rails, Chill, Wings]"]);
    world.spawn((Position(0), Rails, Wings, Chill));
    assert_error(schedule.run(&mut world), ErrorKind::Clash, &["Rails", "Wings", "Chill"]);
    // The cure that the error spells out.
    world.precedence::<Rails>().wins_over::<Chill>();
    schedule.run(&mut world).unwrap();
}

#[test]
fn a_winner_that_is_off_or_missing_leaves_the_other_in_charge() -> Result {
    #[system(for_each, filter = FilterWriteGroup)]
    fn wade(position: &mut Position, chill: Option<&Chill>) {
        position.append(if chill.is_some() { 4 } else { 1 });
    }
    let mut world = World::new();
    world.precedence::<Chill>().wins_over::<Wings>();
    let [on, off] = [(); 2].map(|()| world.spawn((Position(0), Wings, Chill)));
    let missing = world.spawn((Position(0), Wings));
    world.set_enabled::<Chill>(off, false)?;
    schedule_of((wade, steer::<Wings>)).run(&mut world)?;
    assert_eq!([on, off, missing].map(|entity| position(&world, entity)), [4, 3, 3]);
    Ok(())
}

#[test]
fn a_winner_and_a_loser_stay_disjoint_and_two_that_share_take_turns() -> Result {
    let (mut world, mut schedule) = (World::new(), all());
    world.spawn((Position(0), Rails));
    world.spawn((Position(0), Wings));
    world.spawn((Position(0), Rails, Wings));
    world.precedence::<Rails>().wins_over::<Wings>();
    assert!(!schedule.graph(&mut world)?.waits_for(steer::<Wings>, steer::<Rails>));
    world.precedence::<Rails>().writes_with::<Wings>();
    let graph = schedule.graph(&mut world)?;
    assert!(graph.waits_for(steer::<Wings>, steer::<Rails>) && !graph.waits_for(steer::<Wings>, walk));
    Ok(())
}

#[test]
fn a_rule_that_lets_two_queries_of_one_system_meet_stops_that_system() -> Result {
    type Riders<'w, M, D> = Query<'w, D, (FilterWriteGroup, With<M>)>;
    #[system]
    fn both(trains: Riders<Rails, &mut Position>, birds: Riders<Wings, &mut Position>) {
        assert_eq!((trains.count(), birds.count()), (1, 0));
    }
    #[system(first)]
    fn share_in_frame_three(world: &mut World) {
        if world.time().tick() == 3 {
            world.precedence::<Rails>().writes_with::<Wings>();
        }
    }
    for mut world in each_world() {
        world.spawn((Position(0), Rails, Wings));
        world.precedence::<Rails>().wins_over::<Wings>();
        let mut schedule = schedule_of((both, share_in_frame_three));
        (0..2).try_for_each(|_| schedule.run(&mut world))?;
        assert_error(schedule.run(&mut world), ErrorKind::Conflict, &["both", "Position", "World::precedence"]);
        assert!(warnings(&mut schedule, &mut world).iter().any(|text| text.contains("lets two members both write")));
        assert_error(world.run_system(both), ErrorKind::Conflict, &["both", "Position"]);
    }
    Ok(())
}

#[test]
fn a_row_that_a_new_rule_hands_to_a_writer_counts_as_changed() -> Result {
    #[system(for_each, filter = (FilterWriteGroup, With<Rails>, ChunkChanged<Health>))]
    fn limp(position: &mut Position) {
        position.append(7);
    }
    let (mut world, mut schedule) = (World::new(), schedule_of(limp));
    let entity = world.spawn((Position(0), Health(1), Rails, Wings));
    schedule.run(&mut world)?;
    let before_the_rule = world.snapshot(&mut schedule)?;
    world.precedence::<Rails>().wins_over_all();
    for _ in 0..2 {
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(position(&world, entity), 7);
        world.restore(&mut schedule, &before_the_rule)?;
    }
    Ok(())
}

#[test]
fn rules_outlast_a_load() -> Result {
    let types =
        SaveTypes::new().component::<Position>("position").component::<Rails>("rails").component::<Wings>("wings");
    let (mut world, mut schedule) = (World::new(), all());
    let entity = world.spawn((Position(0), Rails, Wings));
    world.precedence::<Wings>().wins_over_all();
    let save = world.save(&mut schedule, &types, Format::Binary)?;
    world.load(&mut schedule, &types, &save)?;
    schedule.run(&mut world)?;
    assert_eq!(position(&world, entity), 3);
    Ok(())
}

#[test]
fn rules_outlast_a_restore() -> Result {
    let (mut world, mut schedule) = (World::new(), all());
    let entity = world.spawn((Position(0), Rails, Wings));
    let snapshot = world.snapshot(&mut schedule)?;
    world.precedence::<Wings>().wins_over_all();
    world.spawn(Health(0));
    world.restore(&mut schedule, &snapshot)?;
    schedule.run(&mut world)?;
    assert_eq!(position(&world, entity), 3);

    // A world that gets its tables from a snapshot alone is checked too.
    let mut other = World::new();
    other.restore(&mut schedule, &snapshot)?;
    assert_error(schedule.run(&mut other), ErrorKind::Clash, &[]);
    Ok(())
}

#[test]
fn propagate_clashes_and_is_cured_and_the_children_follow() -> Result {
    #[system]
    fn inherit<M: Member>(mut walk: Propagate<&M, Position>) {
        walk.run(|_, _| Position(M::DIGIT));
    }
    #[system(last)]
    fn follow(mut walk: Propagate<&Health, Position>) {
        walk.run(|parent, _| Position(parent.map_or(0, |parent| parent.0) * 10 + 1));
    }
    let (mut world, mut schedule) = (World::new(), schedule_of((inherit::<Wings>, inherit::<Chill>, follow)));
    assert_eq!(clashes(&mut schedule, &mut world), ["[Wings, Chill]"]);
    let parent = world.spawn((Position(0), Wings, Chill));
    let child = world.spawn((Position(0), Health(0), Parent(parent)));
    assert_error(schedule.run(&mut world), ErrorKind::Clash, &["inherit"]);
    world.precedence::<Chill>().wins_over::<Wings>();
    for (is_on, expected) in [(true, [4, 41]), (false, [3, 31]), (true, [4, 41])] {
        world.set_enabled::<Chill>(parent, is_on)?;
        schedule.run(&mut world)?;
        assert_eq!([parent, child].map(|entity| position(&world, entity)), expected);
    }
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
    Ok(())
}

#[test]
fn the_graph_lists_the_clashes_before_any_entity_exists() {
    #[system(for_each, filter = (FilterWriteGroup, With<Chill>, Without<Health>))]
    fn chill_the_dead(_: &mut Position) {}
    #[system(for_each, filter = (FilterWriteGroup, With<Wings>, With<Health>))]
    fn fly_alive(_: &mut Position) {}
    #[system(for_each, filter = (With<Rails>, With<Chill>))]
    fn skid(_: &mut Position) {}

    let (mut world, mut schedule) = (World::new(), schedule_of((walk, steer::<Rails>, fly_alive, chill_the_dead)));
    assert_eq!(clashes(&mut schedule, &mut world), ["[Rails, Wings]", "[Rails, Chill]"]);
    assert!(schedule.graph(&mut world).unwrap().to_string().contains("could clash: "));
    assert_eq!(clashes(schedule.add(skid), &mut world), ["[Rails, Wings]"]);
    world.precedence::<Wings>().writes_with_all();
    assert_eq!(clashes(&mut schedule, &mut world), [""; 0]);
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
}

#[test]
fn a_member_that_turns_no_system_away_gets_a_warning() {
    let unfiltered = "`Rails` turns no system away from `Position`, so `stroll` will write that on its entities too; add the \
                      filter `FilterWriteGroup` there, or take `Position` out of the member's `write_group`";
    assert_eq!(warnings(&mut schedule_of((stroll, steer::<Rails>)), &mut World::new()), [unfiltered]);
    let alone = warnings(&mut schedule_of(steer::<Rails>), &mut World::new());
    assert!(alone.len() == 1 && alone[0].starts_with("`Rails` turns no system away, for only its own"), "{alone:?}");

    let mut schedule = schedule_of((walk, stroll, steer::<Rails>));
    schedule.set_enabled(walk, false).unwrap();
    assert_eq!(warnings(&mut schedule, &mut World::new()), [""; 0]);
}

#[test]
fn a_member_that_stops_a_systems_other_writes_gets_a_warning() {
    #[derive(Component)]
    #[write_group(Health)]
    struct Shield;
    #[derive(Component)]
    #[write_group(Health, Position)]
    struct Stasis;
    #[system(for_each, filter = FilterWriteGroup)]
    fn wade(_: &mut Position, _: &mut Health) {}
    #[system(for_each, filter = (FilterWriteGroup, With<M>))]
    fn protect<M: Component>(_: &mut Health) {}
    #[system(for_each, filter = With<Shield>)]
    fn carry(_: &mut Position, _: &mut Health) {}

    let found = warnings(&mut schedule_of((wade, protect::<Shield>)), &mut World::new());
    assert!(
        found.len() == 1 && found[0].contains("wade` away, which also stops its writes to `Position`"),
        "{found:?}"
    );
    assert_eq!(warnings(&mut schedule_of((wade, protect::<Stasis>)), &mut World::new()), [""; 0]);
    assert_eq!(warnings(&mut schedule_of((wade, carry)), &mut World::new()), [""; 0]);
}

#[test]
fn a_loser_whose_system_has_no_filter_gets_a_warning() {
    #[system(for_each, filter = With<Wings>)]
    fn soar(_: &mut Position) {}
    let (mut world, mut schedule) = (World::new(), schedule_of((walk, steer::<Rails>, soar)));
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
    world.precedence::<Rails>().wins_over_all();
    let found = warnings(&mut schedule, &mut world);
    assert!(found.len() == 1 && found[0].starts_with("`Rails` wins over `Wings`, but"), "{found:?}");

    // Beside a writer that yields, it is a clamp.
    schedule.add(steer::<Wings>);
    assert_eq!(warnings(&mut schedule, &mut world), [""; 0]);
}

#[test]
fn a_member_that_a_filter_tolerates_gets_a_warning_if_both_then_write() {
    #[derive(Component)]
    #[write_group(Position, Health)]
    struct Stretcher;
    #[system(for_each, filter = FilterWriteGroup)]
    fn limp(_: &mut Position, _: &Health) {}
    #[system(for_each, filter = With<Stretcher>)]
    fn carry(_: &mut Position) {}
    #[system(for_each, filter = With<Stretcher>)]
    fn nurse(_: &mut Health) {}
    let found = warnings(&mut schedule_of((limp, carry)), &mut World::new());
    assert!(found.len() == 1 && found[0].contains("limp` away from `Position`, for the filter lets"), "{found:?}");
    assert_eq!(warnings(&mut schedule_of((limp, nurse)), &mut World::new()), [""; 0]);
}

#[test]
fn a_member_of_another_group_that_stops_a_members_writer_is_named() {
    #[derive(Component)]
    #[write_group(Health)]
    struct Shield;
    #[system(for_each, filter = (FilterWriteGroup, With<Wings>))]
    fn soar(_: &mut Position, _: &mut Health) {}
    let mut world = World::new();
    world.spawn((Position(0), Health(0), Wings, Shield));
    let found = warnings(&mut schedule_of((walk, soar)), &mut world);
    assert!(found.len() == 2 && found[0].contains("Shield` overrides something else"), "{found:?}");
    assert!(found[1].contains("soar` away, which also stops its writes to `Position`"), "{found:?}");
}

#[test]
fn a_rule_for_all_that_lifts_a_block_gets_a_warning_until_the_game_decides() -> Result {
    let (mut world, mut schedule) = (World::new(), schedule_of((walk, steer::<Wings>)));
    let entity = world.spawn((Position(0), Rails, Wings));
    world.precedence::<Wings>().writes_with_all();
    let found = warnings(&mut schedule, &mut world);
    assert!(found.len() == 1 && found[0].contains("`world.precedence::<Rails>().wins_over::<Wings>()`"), "{found:?}");
    world.precedence::<Rails>().wins_over::<Wings>();
    schedule.run(&mut world)?;
    assert_eq!((warnings(&mut schedule, &mut world), position(&world, entity)), (vec![], 0));
    Ok(())
}

#[test]
fn a_job_system_that_never_runs_hides_no_warning() -> Result {
    #[system(run_if = |_: Time| false)]
    fn find_paths(_: &mut SystemState) {}
    #[system(for_each, filter = (FilterWriteGroup, With<Wings>))]
    fn flap(_: &mut Position, _: &Health) {}
    let (mut world, mut schedule) = (World::new(), schedule_of((walk, flap, find_paths)));
    world.spawn((Position(0), Wings));
    schedule.run(&mut world)?;
    let found = warnings(&mut schedule, &mut world);
    assert!(
        found.len() == 1 && found[0].starts_with("no system writes") && found[0].contains("find_paths"),
        "{found:?}"
    );
    Ok(())
}

/// Says that member `ours` wins over, or shares with, member `theirs` or with `None` all.
fn set_rule(world: &mut World, ours: usize, theirs: Option<usize>, wins: bool) {
    fn of<M: Component>(world: &mut World, theirs: Option<usize>, wins: bool) {
        fn against<M: Component, Other: Component>(world: &mut World, wins: bool) {
            if wins {
                world.precedence::<M>().wins_over::<Other>()
            } else {
                world.precedence::<M>().writes_with::<Other>()
            }
        }
        match theirs {
            Some(theirs) => [against::<M, Rails>, against::<M, Wings>, against::<M, Chill>, against::<M, Haste>]
                [theirs](world, wins),
            None if wins => world.precedence::<M>().wins_over_all(),
            None => world.precedence::<M>().writes_with_all(),
        }
    }
    [of::<Rails>, of::<Wings>, of::<Chill>, of::<Haste>][ours](world, theirs, wins);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_rules_give_the_writers_of_a_model_and_no_entity_freezes_in_silence(
        rules in proptest::collection::vec((0..4usize, proptest::option::of(0..4usize), any::<bool>()), 0..8),
        (has, is_on) in (any::<[bool; 4]>(), any::<[bool; 2]>()),
        threads in 1..3usize,
    ) {
        let (mut world, mut schedule) = (ecs_tests::forced_world(threads), all());
        rules.iter().for_each(|&(ours, theirs, wins)| set_rule(&mut world, ours, theirs, wins));
        let foreseen = schedule.graph(&mut world).unwrap().clashes().len();
        let entity = world.spawn((Position(0), Rails, Wings, Chill, Haste));
        world.set_enabled::<Chill>(entity, is_on[0]).and(world.set_enabled::<Haste>(entity, is_on[1])).unwrap();
        (!has[0]).then(|| world.remove::<Rails>(entity));
        (!has[1]).then(|| world.remove::<Wings>(entity));
        (!has[2]).then(|| world.remove::<Chill>(entity));
        (!has[3]).then(|| world.remove::<Haste>(entity));

        let goes_on = |ours: usize, theirs: usize| {
            let pair = rules.iter().rfind(|rule| [(ours, Some(theirs)), (theirs, Some(ours))].contains(&(rule.0, rule.1)));
            let wins_all = |member| rules.iter().rfind(|rule| (rule.0, rule.1) == (member, None)).map(|rule| rule.2);
            match (pair, wins_all(ours), wins_all(theirs)) {
                (Some(&(member, _, wins)), ..) => member == ours || !wins,
                (None, _, Some(true)) | (None, None, None) => false,
                _ => true,
            }
        };
        let active: Vec<usize> = (0..4).filter(|&member| has[member] && (member < 2 || is_on[member - 2])).collect();
        let writers = active.iter().filter(|&&ours| active.iter().all(|&theirs| ours == theirs || goes_on(ours, theirs)));
        let expected = writers.fold(u64::from(active.is_empty()), |value, &member| value * 10 + member as u64 + 2);

        let outcome = schedule.run(&mut world);
        prop_assert_eq!(position(&world, entity), expected);
        prop_assert!(expected != 0 || outcome.is_err());
        prop_assert!(outcome.is_ok() || foreseen > 0);
        let is_settled = |&ours: &usize| active.iter().all(|&theirs| ours == theirs || goes_on(ours, theirs) || goes_on(theirs, ours));
        prop_assert!(outcome.is_ok() || active.len() > 2 || !active.iter().all(is_settled));
    }
}

#[test]
fn writers_in_two_schedules_clash_while_both_exist() -> Result {
    for in_a_job in [false, true] {
        let (mut world, mut first, mut second) = (World::new(), Schedule::new(), Schedule::new());
        let bat = world.spawn((Position(0), Rails, Wings));
        _ = if in_a_job { first.add(steer_in_a_job::<Rails>) } else { first.add(steer::<Rails>) };
        second.add(steer::<Wings>);
        first.run(&mut world)?;
        assert_error(second.run(&mut world), ErrorKind::Clash, &["steer", "Rails", "Wings", "precedence"]);
        assert_error(first.run(&mut world), ErrorKind::Clash, &["Rails", "Wings"]);

        // A member with no writer is a block.
        drop(second);
        first.run(&mut world)?;

        world.precedence::<Wings>().wins_over::<Rails>();
        Schedule::new().add(steer::<Wings>).run(&mut world)?;
        assert_eq!(world.get::<Position>(bat).unwrap().0, 3);
    }
    Ok(())
}

#[test]
fn writer_in_a_view_fails_no_frame() -> Result {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    world.leave_out_component(|| Position(0));
    world.spawn((Position(0), Rails, Wings));
    game.add(steer::<Rails>).run(&mut world)?;
    view.add(steer::<Wings>).run_view(&mut world)?;
    game.run(&mut world)
}
