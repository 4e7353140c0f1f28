//! The update order within one group, and the constraints that cannot hold.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, IntoSystems};
use ecs_tests::{Log, assert_error};

#[system(first)]
fn early<const NAME: char>(log: Res<Log>) {
    log.push(NAME);
}

#[system]
fn mid<const NAME: char>(log: Res<Log>) {
    log.push(NAME);
}

#[system(last)]
fn late<const NAME: char>(log: Res<Log>) {
    log.push(NAME);
}

/// The letters of the systems that a text names.
fn letters(text: &str) -> Vec<&str> {
    text.split("<'").skip(1).map(|rest| &rest[..1]).collect()
}

/// The order in which they run and, after a `?` each, the systems that a warning names. Or `!`, and those that the
/// error names.
fn outcome(systems: impl IntoSystems) -> String {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    let log = Log::of(&mut world);
    let ran = schedule.add(systems).run(&mut world);
    match schedule.graph(&mut world) {
        Ok(graph) => {
            ran.unwrap();
            let order = graph.order().concat();
            assert_eq!(log.take(), letters(&order).join(" "));
            let warnings =
                graph.warnings().iter().map(|warning| format!("?{}", letters(&warning.to_string()).concat()));
            letters(&order).concat() + &warnings.collect::<String>()
        }
        Err(error) => {
            assert_eq!((error.kind(), ran.unwrap_err().kind()), (ErrorKind::Order, ErrorKind::Order));
            assert_eq!((log.take().as_str(), world.time().tick()), ("", 0), "nothing may run");
            let text = error.to_string();
            let named: std::collections::BTreeSet<_> = letters(&text).into_iter().collect();
            ["!"].into_iter().chain(named).collect()
        }
    }
}

macro_rules! cases {
    ($($name:ident: $($band:ident $letter:literal $($side:ident $other_band:ident $other:literal)*),+ => $expected:literal;)+) => {$(
        #[test]
        fn $name() {
            assert_eq!(outcome(($($band::<$letter>$(.$side($other_band::<$other>))*,)+)), $expected);
        }
    )+};
}

cases! {
    ties_follow_the_order_of_adding: mid 'C', mid 'A', mid 'B' => "CAB";
    after_beats_the_order_of_adding: mid 'A' after mid 'B', mid 'B' => "BA";
    before_beats_the_order_of_adding: mid 'A', mid 'B' before mid 'A' => "BA";
    both_ends_may_state_one_constraint: mid 'B' after mid 'A', mid 'A' before mid 'B' => "AB";
    first_and_last_need_no_constraint: late 'C', mid 'B', early 'A' => "ABC";
    constraints_sort_within_first_and_last:
        late 'E' after late 'D', late 'D', mid 'C', early 'B' after early 'A', early 'A' => "ABCDE";
    constraint_may_agree_with_first_and_last: late 'B' after early 'A', early 'A' => "AB";

    absent_target_is_a_warning: mid 'A' after mid 'X' => "A?AX";
    absent_target_orders_nothing: mid 'B' after mid 'X', mid 'A' before mid 'X' => "BA?BX?AX";
    absent_target_leaves_other_constraints: mid 'B' after mid 'X' after mid 'A', mid 'A' => "AB?BX";
    repeated_system_runs_once_with_a_warning: mid 'A', mid 'B', mid 'A' => "AB?A";

    cycle_names_only_its_own_systems:
        mid 'C' after mid 'E', mid 'F' after mid 'E', mid 'B' before mid 'C',
        mid 'D' after mid 'C', mid 'A' before mid 'B', mid 'E' after mid 'D' => "!CDE";
    mutual_before_is_a_cycle: mid 'A' before mid 'B', mid 'B' before mid 'A' => "!AB";
    before_and_after_one_system_is_a_cycle: mid 'A' before mid 'B' after mid 'B', mid 'B' => "!AB";
    first_systems_can_form_a_cycle: early 'A' before early 'B', early 'B' before early 'A', mid 'C' => "!AB";
    after_itself_is_an_error: mid 'A' after mid 'A' => "!A";
    before_itself_is_an_error: mid 'A' before mid 'A' => "!A";
    first_after_last_is_an_error: late 'B', early 'A' after late 'B' => "!AB";
    ordinary_before_first_is_an_error: mid 'B' before early 'A', early 'A' => "!AB";
    ordinary_after_last_is_an_error: late 'B', mid 'A' after late 'B' => "!AB";
}

#[test]
fn attributes_may_repeat_and_name_each_other() {
    #[system(after = one::<'A'>, after = mid::<'B'>, before = mid::<'D'>)]
    fn two<const NAME: char>(log: Res<Log>) {
        log.push(NAME);
    }
    #[system(before = two::<'C'>)]
    fn one<const NAME: char>(log: Res<Log>) {
        log.push(NAME);
    }

    assert_eq!(outcome((mid::<'D'>, two::<'C'>, one::<'A'>, mid::<'B'>)), "ABCD");
}

#[test]
fn constraint_across_groups_holds_only_if_it_agrees_with_them() {
    let draw = || mid::<'B'>.in_group::<Presentation>();
    assert_eq!(outcome((draw().after(mid::<'A'>), mid::<'A'>)), "AB");
    assert_eq!(outcome((draw().before(mid::<'A'>), mid::<'A'>)), "!AB");
}

#[test]
fn system_can_be_ordered_against_a_group() {
    #[derive(SystemGroup)]
    struct Physics;

    let inside = || mid::<'B'>.in_group::<Physics>();
    assert_eq!(outcome((mid::<'C'>.after_group::<Physics>(), inside(), mid::<'A'>.before_group::<Physics>())), "ABC");
    assert_eq!(outcome(inside().before_group::<Physics>()), "!B");
}

fn assert_refused(systems: impl IntoSystems, words: &[&str]) {
    assert_error(Schedule::new().add(systems).graph(&mut World::new()), ErrorKind::Order, words);
}

#[test]
fn order_against_a_fixed_step_system_advises_a_group() {
    let (step, steer) = (|| mid::<'B'>.in_group::<FixedStep>(), || mid::<'A'>.before(mid::<'B'>));
    let cures = ["fixed step, give it `group = FixedStep`", "give it `group = Initialization`"];
    assert_refused((step(), steer()), &cures);
    assert_refused((step().after(mid::<'A'>), mid::<'A'>), &cures);
    assert_eq!(outcome((step(), steer().in_group::<FixedStep>())), "AB");
    assert_eq!(outcome((step(), steer().in_group::<Initialization>())), "AB");

    let tardy = || late::<'A'>.before(mid::<'B'>);
    assert_refused((step(), tardy()), &["drop its `last` and give it `group = FixedStep`"]);
    assert_eq!(outcome((step(), tardy().in_group::<Initialization>())), "AB");

    // Joining the group is no cure for an order against all of it.
    let ahead = || mid::<'A'>.before_group::<FixedStep>();
    assert_refused((step(), ahead()), &["`Simulation`; to run `frames::ordering::mid<'A'>` once before"]);
    assert_eq!(outcome((step(), ahead().in_group::<Initialization>())), "AB");
}

#[test]
fn order_against_first_or_last_advises_what_either_side_can_do() {
    assert_refused((mid::<'A'>.before(early::<'B'>), early::<'B'>), &["is `first`", "mark both or neither"]);
    assert_refused((late::<'A'>.before(mid::<'B'>), mid::<'B'>), &["is `last`", "mark both or neither"]);
    assert_refused((late::<'A'>.before(early::<'B'>), early::<'B'>), &["is `last`", "is `first`", "mark both alike"]);
}

#[test]
fn many_systems_after_a_large_group_wait_for_all_of_it_and_are_skipped_for_its_failure() -> ecs_core::Result {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    #[derive(SystemGroup)]
    struct Early;
    #[derive(Resource, Default)]
    struct Runs([AtomicU64; 2]);
    #[system(group = Early)]
    fn early(#[arg] fails: bool, runs: Res<Runs>, time: Time) {
        assert!(!fails || time.frame() != 4, "out of luck");
        std::thread::yield_now();
        runs.0[0].fetch_add(1, Relaxed);
    }
    #[system]
    fn late(runs: Res<Runs>, time: Time) {
        assert_eq!(runs.0[0].load(Relaxed), 40 * time.frame());
        runs.0[1].fetch_add(1, Relaxed);
    }

    for mut world in ecs_tests::each_world() {
        let mut schedule = Schedule::new();
        world.insert_resource(Runs::default());
        for number in 0..40 {
            schedule.add(late.named(format!("late {number}")).after_group::<Early>());
            schedule.add(early(number == 17).named(format!("early {number}")));
        }
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        let error = schedule.run(&mut world).unwrap_err();
        assert_eq!((error.system(), error.others().len()), (Some("early 17"), 0));
        assert_eq!(world.resource::<Runs>().unwrap().0[1].load(Relaxed), 3 * 40);
        let reason = schedule.why_skipped(late.named("late 39"))?.expect("it was skipped");
        assert!(reason.to_string().contains("early 17"), "{reason}");
    }
    Ok(())
}
