//! What the trace records.

use ecs_core::inspect::{JobKind, LoopVersion, Wait, WaitCause};
use ecs_tests::Rendezvous;

use super::*;

/// Repeats `provoke` until it has had to wait for that cause.
fn first_wait(cause: WaitCause, mut provoke: impl FnMut(&mut World)) -> Wait {
    let mut world = kitchen(2);
    for _ in 0..50 {
        provoke(&mut world);
        if let Some(wait) =
            world.trace().waits().iter().find(|wait| wait.cause() == cause && !wait.holdups().is_empty())
        {
            return wait.clone();
        }
    }
    panic!("no wait for {cause}");
}

fn wait_in_frame(cause: WaitCause, schedule: &mut Schedule) -> Wait {
    first_wait(cause, |world| run(schedule, world, 1))
}

fn holdups(wait: &Wait) -> Vec<(&str, Option<&str>)> {
    wait.holdups().iter().map(|holdup| (holdup.system(), holdup.data())).collect()
}

#[test]
fn nothing_is_recorded_before_the_start_or_after_the_stop() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add(warm);
    run(&mut schedule, &mut world, 1);
    assert!(world.trace().jobs().is_empty());
    world.start_trace(10);
    run(&mut schedule, &mut world, 1);
    assert_eq!(world.stop_trace().frames().iter().map(|frame| frame.frame()).collect::<Vec<_>>(), [2]);
    run(&mut schedule, &mut world, 1);
    assert!(world.trace().jobs().is_empty() && world.trace().frames().is_empty());
}

#[test]
fn a_job_has_its_system_thread_time_rows_and_loop() {
    let mut world = kitchen(1);
    world.options_mut().tuned_loop = false;
    run(Schedule::new().add(warm), &mut world, 1);
    let trace = world.trace();
    let ([job], [frame]) = (trace.jobs(), trace.frames()) else { panic!("{trace:?}") };
    assert_eq!((job.system(), job.kind(), job.thread()), ("inspect::warm", JobKind::InPlace, 0));
    assert_eq!((job.rows(), job.loop_version(), job.fused().len()), (Some(3), Some(LoopVersion::Baseline), 0));
    assert!(frame.time().start <= job.time().start && job.time().end <= frame.time().end);
}

#[test]
fn a_system_whose_condition_is_false_has_no_rows() {
    let mut world = kitchen(1);
    run(Schedule::new().add(warm.run_if(|| false)), &mut world, 1);
    assert_eq!(world.trace().jobs()[0].rows(), None);
}

#[test]
fn fused_systems_share_a_job_and_its_time() {
    for threads in [1, 2] {
        let (mut world, mut schedule) = (kitchen(threads), Schedule::new());
        world.spawn_batch([(Heat(0.0), Glow(0.0)); 9_997]);
        schedule.add((warm, shine));
        // They are fused once both have been measured to be light.
        let fused = (0..200).find_map(|_| {
            world.start_trace(1);
            run(&mut schedule, &mut world, 1);
            let jobs: Vec<_> = world.trace().jobs().iter().filter(|job| job.kind() != JobKind::Help).cloned().collect();
            Some(jobs).filter(|jobs| jobs[0].fused().len() > 0)
        });
        let Some([first, second]) = fused.as_deref() else { panic!("{fused:?}") };
        assert!(first.fused().eq([first.system(), second.system()]) && second.system() == "inspect::shine");
        assert_eq!((first.time(), first.rows(), second.rows()), (second.time(), Some(10_000), Some(10_000)));
        let length = first.time().end - first.time().start;
        assert!((first.own_time() + second.own_time()).abs_diff(length) < length / 1000);
    }
}

#[test]
fn a_long_trace_keeps_only_the_latest_frames() {
    let mut world = kitchen(1);
    world.start_trace(3);
    run(Schedule::new().add((warm, take_stock)), &mut world, 50);
    let trace = world.trace();
    assert_eq!(trace.frames().iter().map(|frame| frame.frame()).collect::<Vec<_>>(), [48, 49, 50]);
    assert_eq!((trace.jobs().len(), trace.waits().len()), (6, 3));
}

#[test]
fn a_split_loop_shows_on_each_thread_that_helped() {
    #[system(for_each)]
    fn meet(_: &Heat, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
    }
    let mut world = kitchen(2);
    world.insert_resource(Rendezvous::new(2));
    run(Schedule::new().add(meet), &mut world, 1);
    let trace = world.trace();
    let of_kind = |kind| trace.jobs().iter().find(|job| job.kind() == kind).unwrap();
    let (owner, helper) = (of_kind(JobKind::Queued), of_kind(JobKind::Help));
    assert!(owner.system() == helper.system() && owner.thread() != helper.thread());
    assert!(trace.threads().contains(&"ecs-worker-0".to_owned()));
}

#[test]
fn explicit_jobs_are_told_apart_by_their_step() {
    #[system]
    fn two_jobs(state: &mut SystemState) -> ecs_core::Result {
        let query = state.query(QueryDesc::new().read::<Heat>())?;
        state.schedule((), state.dependency(), |()| ())?;
        state.schedule_chunks(&query, state.read_handle::<Heat>(), state.dependency(), |_, _| ())?;
        Ok(())
    }
    for (threads, kind) in [(1, JobKind::InPlace), (2, JobKind::Queued)] {
        let mut world = kitchen(threads);
        run(Schedule::new().add(two_jobs), &mut world, 1);
        let mut jobs: Vec<_> = world.trace().jobs().iter().map(|job| (job.step(), job.kind(), job.rows())).collect();
        jobs.sort_by_key(|job| job.0);
        assert_eq!(jobs, [(None, JobKind::Body, None), (Some(0), kind, None), (Some(1), kind, Some(3))]);
    }
}

#[test]
fn a_queued_job_waits_until_its_blocker_ends() {
    let (mut schedule, mut ends) = (Schedule::new(), Vec::new());
    schedule.add((slow_warm, shine));
    let wait = first_wait(WaitCause::Dependency, |world| {
        run(&mut schedule, world, 1);
        ends.extend(
            world.trace().jobs().iter().filter(|job| job.system().ends_with("slow_warm")).map(|job| job.time().end),
        );
    });
    assert_eq!(wait.system(), Some("inspect::shine"));
    assert_eq!(holdups(&wait), [("inspect::slow_warm", Some("inspect::Heat"))]);
    assert!(ends.contains(&wait.time().end));
}

#[test]
fn a_direct_call_is_recorded_with_its_line() {
    macro_rules! check {
        ($cause:ident, $data:expr, |$world:ident, $stove:ident| $call:expr) => {{
            let wait = first_wait(WaitCause::$cause, |$world| {
                let $stove = $world.query::<Entity>().iter().next().unwrap();
                Schedule::new().add(slow_warm).dispatch($world).unwrap();
                let _ = ($stove, $call);
            });
            let place = wait.location().map(|location| (location.file(), location.line()));
            assert_eq!((place, wait.system()), (Some((file!(), line!())), None));
            assert_eq!(holdups(&wait), [("inspect::slow_warm", $data)]);
        }};
    }
    let (heat, score) = (Some("inspect::Heat"), Some("inspect::Score"));
    check!(DirectAccess, heat, |world, stove| world.get::<Heat>(stove));
    check!(DirectAccess, heat, |world, stove| world.get_mut::<Heat>(stove));
    check!(DirectAccess, heat, |world, stove| world.query::<&Heat>());
    check!(DirectAccess, heat, |world, stove| world.query_mut::<&mut Heat>());
    check!(DirectAccess, score, |world, stove| world.resource::<Score>());
    check!(DirectAccess, score, |world, stove| world.resource_mut::<Score>());
    check!(StructuralChange, None, |world, stove| world.spawn(()));
    check!(StructuralChange, None, |world, stove| world.spawn_batch([(), ()]));
    check!(StructuralChange, None, |world, stove| world.insert(stove, Glow(1.0)));
    check!(StructuralChange, None, |world, stove| world.remove::<Glow>(stove));
    check!(StructuralChange, None, |world, stove| world.despawn(stove));
    check!(StructuralChange, None, |world, stove| world.despawn_batch([stove]));
    check!(StructuralChange, None, |world, stove| world.remove_matching::<(), Glow>());
    check!(StructuralChange, None, |world, stove| world.insert_resource(Score(0)));
    check!(Completion, None, |world, stove| world.complete_all());
}

#[test]
fn a_wait_in_a_systems_body_names_that_system_and_the_data() {
    let wait = wait_in_frame(WaitCause::Completion, Schedule::new().add(impatient));
    assert!(wait.system().unwrap().ends_with("impatient"));
    assert_eq!(
        (wait.holdups()[0].data(), wait.location().unwrap().file()),
        (Some("u8"), &*file!().replace("trace.rs", "main.rs"))
    );
}

#[test]
fn a_playback_is_charged_to_the_system_that_recorded() {
    #[system]
    fn sow(mut commands: Commands) {
        commands.spawn(());
    }
    let mut schedule = Schedule::new();
    schedule.add((slow_warm, sow));
    let wait = wait_in_frame(WaitCause::Playback, &mut schedule);
    assert!(wait.system().unwrap().ends_with("sow") && wait.location().is_none());
}

#[test]
fn a_groups_condition_names_what_it_waited_for() {
    let mut schedule = Schedule::new();
    schedule.add(slow_warm).run_group_if::<Presentation, _>(|score: Res<Score>| score.0 > 0);
    let wait = wait_in_frame(WaitCause::Condition, &mut schedule);
    assert_eq!(holdups(&wait), [("inspect::slow_warm", Some("inspect::Score"))]);
}

#[test]
fn a_system_that_is_due_again_waits_for_its_previous_update() {
    let mut schedule = Schedule::new();
    schedule.add(slow_warm);
    let wait = first_wait(WaitCause::PreviousUpdate, |world| schedule.dispatch(world).unwrap());
    assert_eq!(wait.system(), Some("inspect::slow_warm"));
}

#[test]
fn a_system_that_panics_still_has_its_span() {
    #[system]
    fn explode(_: &mut World) {
        panic!("boom");
    }
    let mut world = kitchen(1);
    assert!(Schedule::new().add(explode).run(&mut world).is_err());
    run(Schedule::new().add(take_stock), &mut world, 1);
    let trace = world.trace();
    assert_eq!((trace.jobs().len(), trace.waits().len(), trace.frames().len()), (2, 2, 2));
}

#[test]
fn a_system_may_restart_the_trace_or_replace_the_world() {
    #[system]
    fn restart(world: &mut World) {
        world.start_trace(5);
    }
    #[system]
    fn replace(world: &mut World) {
        *world = kitchen(2);
    }
    for system in [restart(), replace()] {
        let mut world = kitchen(2);
        run(Schedule::new().add((take_stock, system, warm)), &mut world, 1);
        let trace = world.trace();
        assert!(!trace.jobs().is_empty() && trace.jobs().iter().all(|job| job.system() == "inspect::warm"));
    }
}
