//! What the report concludes.

use ecs_core::inspect::{Report, WaitCause};

use super::*;

#[system]
fn sow(mut commands: Commands) {
    commands.spawn(());
}

#[system]
fn harmless_stock(_: &mut World) {}

fn report(schedule: &mut Schedule, threads: usize) -> Report {
    let mut world = kitchen(threads);
    run(schedule, &mut world, 15);
    Report::new(schedule, &mut world).unwrap()
}

#[test]
fn a_needless_sync_point_is_ranked_first() {
    // Three sync points and the end of the frame. Only `take_stock` stands behind the slow job.
    let report = report(Schedule::new().add((harmless_stock, slow_warm, take_stock, sow, shine)), 2);
    let first = &report.sync_points()[0];
    assert_eq!(
        (first.system(), first.cause(), first.count()),
        (Some("inspect::take_stock"), WaitCause::WholeWorld, 15)
    );
    assert_eq!(first.holdups()[0].system(), "inspect::slow_warm");
    assert!(first.advice().contains("instead of `&mut World`"));
    assert!(report.sync_points().len() >= 3);
    assert!(report.to_string().contains("sync point: `inspect::take_stock`: takes `&mut World` costs"));
}

#[test]
fn a_needless_read_in_a_body_is_ranked_first_with_its_line() {
    const LINE: u32 = line!() + 3;
    #[system]
    fn peek(state: &mut SystemState) {
        assert!(state.world().resource::<Score>().is_some());
    }
    let report = report(Schedule::new().add((harmless_stock, slow_warm, peek, sow)), 2);
    let first = &report.sync_points()[0];
    assert!(first.system().unwrap().ends_with("peek"));
    assert_eq!((first.cause(), first.location().unwrap().line()), (WaitCause::DirectAccess, LINE));
}

#[test]
fn job_data_that_is_new_in_each_frame_is_listed_once() {
    let report = report(Schedule::new().add(impatient), 2);
    assert_eq!(report.sync_points()[0].holdups().len(), 1);
}

#[test]
fn the_end_of_the_frame_comes_last_however_long_it_is() {
    let report = report(Schedule::new().add((take_stock, slow_warm)), 2);
    let causes: Vec<_> = report.sync_points().iter().map(|point| point.cause()).collect();
    assert_eq!(causes, [WaitCause::WholeWorld, WaitCause::EndOfFrame]);
}

#[test]
fn the_critical_path_follows_the_slow_chain() {
    #[system]
    fn aside() {}
    let report = report(Schedule::new().add((aside, slow_warm, shine)), 1);
    let path = report.critical_path();
    assert_eq!(path.iter().map(|step| step.0).collect::<Vec<_>>(), ["inspect::slow_warm", "inspect::shine"]);
    assert!(path[0].1 >= NAP - Duration::from_micros(1));
}

#[test]
fn a_playback_with_commands_is_behind_every_job_on_the_critical_path() {
    let report = report(Schedule::new().add((slow_warm, sow)), 1);
    let path: Vec<_> = report.critical_path().iter().map(|step| step.0).collect();
    assert_eq!(path, ["inspect::slow_warm", "command playback"]);
}

#[test]
fn commands_that_hit_dead_entities_are_listed_by_system() {
    #[system(for_each)]
    fn smash_twice(stove: Entity, _: &Heat, mut commands: Commands) {
        commands.despawn(stove);
        commands.despawn(stove);
    }
    let report = report(Schedule::new().add(smash_twice), 1);
    assert!(report.to_string().contains("smash_twice` that hit dead entities: 3"), "{report}");
}

#[test]
fn what_keeps_two_loops_from_being_fused_is_listed() {
    let text = report(Schedule::new().add((warm, shine.after(warm), sow)), 1).to_string();
    let lines: Vec<_> = text.lines().filter(|line| line.starts_with("not fused")).collect();
    assert_eq!(lines, ["not fused: `inspect::warm` and `inspect::shine`: they have an explicit order"]);
}

#[test]
fn a_report_without_a_trace_has_no_times() {
    let report = Report::new(Schedule::new().add((warm, take_stock)), &mut World::new()).unwrap();
    assert!(report.sync_points().is_empty() && report.critical_path().is_empty());
    assert!(report.to_html().contains("take_stock"));
}

#[test]
fn a_table_knows_its_memory() {
    let mut world = World::new();
    world.reserve::<(Heat, Glow)>(10);
    world.spawn((Heat(0.0), Glow(0.0)));
    let table = world.tables().find(|table| table.rows() > 0).unwrap();
    assert_eq!((table.used_bytes(), table.allocated_bytes()), (16, 160));
}

#[test]
fn a_world_a_schedule_and_a_graph_display_as_lists() {
    let (mut world, mut schedule) = (kitchen(1), Schedule::new());
    assert_eq!(
        world.to_string(),
        "world at frame 0, entities: 3\n         3 x (inspect::Glow, inspect::Heat), 48 bytes\n  resource inspect::Score"
    );
    let graph = schedule.add((shine, warm.in_group::<FixedStep>().before(shine))).graph(&mut world).unwrap();
    assert_eq!(
        schedule.to_string(),
        "schedule, in update order\n  for each fixed step:\n    inspect::warm; writes inspect::Heat\n  \
         inspect::shine; writes inspect::Glow; reads inspect::Heat"
    );
    assert!(
        graph.to_string().contains("inspect::shine\n  waits for inspect::warm: it reads component `inspect::Heat`")
    );
}

#[test]
fn the_page_grows_with_the_systems_when_each_comes_after_a_group() {
    #[system]
    fn idle() {}

    let [small, large] = [30, 300].map(|pairs| {
        let mut schedule = Schedule::new();
        for index in 0..pairs {
            schedule.add(idle.named(format!("read {index}")).in_group::<Initialization>());
            schedule.add(idle.named(format!("act {index}")).after_group::<Initialization>());
        }
        Report::new(&mut schedule, &mut World::with_threads(1)).unwrap().to_html()
    });
    assert!(large.len() < 10 * small.len() && large.contains("ordered after 300 systems in all"));
}

#[test]
fn critical_path_counts_a_second_turn_once() {
    use std::time::Duration;

    #[derive(Resource)]
    struct Board;

    #[system]
    fn slow(_: ResMut<Board>) {
        std::thread::sleep(Duration::from_millis(5));
    }
    #[system]
    fn late(_: ResMut<Board>) {}

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.insert_resource(Board);
    schedule.add((slow.repeat_before_presentation(), late));
    world.start_trace(4);
    (0..4).for_each(|_| schedule.run(&mut world).unwrap());
    let report = Report::new(&mut schedule, &mut world).unwrap();
    let path: Duration = report.critical_path().iter().map(|node| node.1).sum();
    let frames: Duration = world.trace().frames().iter().map(|frame| frame.time().end - frame.time().start).sum();
    assert!(path <= frames / 4, "the path takes {path:?}, and a frame {:?}", frames / 4);
}
