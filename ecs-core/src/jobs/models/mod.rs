//! Loom models of the executor, run by `.ci/loom` on the source that ships: only `jobs/sync.rs` is swapped.

mod rig;

use loom::sync::mpsc;

use super::sync::{POOL_IS_BUSY, thread};
use super::{Affinity, Executor, FrameId};
use crate::error::{Error, ErrorKind};
use rig::{Plain, bump_each_in_a_loop, check};

#[test]
fn a_job_sees_the_writes_of_all_its_predecessors() {
    check(2, |rig| {
        let [left, right, sum] = Plain::zeros();
        let first = rig.submit(Affinity::Pool, &[], left.bump(&[]));
        let second = rig.submit(Affinity::Pool, &[], right.bump(&[]));
        rig.submit(Affinity::Pool, &[&first, &second], sum.bump(&[&left, &right]));
        rig.finish();
        assert_eq!(sum.get(), 3);
    });
}

#[test]
fn jobs_of_one_batch_wait_for_each_other_and_for_earlier_ones() {
    check(1, |rig| {
        let [first, second, third] = Plain::zeros();
        let earlier = rig.submit(Affinity::Pool, &[], first.bump(&[]));
        let mut batch = rig.executor.batch(2);
        let leader = batch.add(rig.origin(), Affinity::Cheap, [earlier].into_iter().collect(), second.bump(&[&first]));
        batch.add(rig.origin(), Affinity::Pool, [leader].into_iter().collect(), third.bump(&[&second]));
        drop(batch);
        rig.finish();
        assert_eq!(third.get(), 3);
    });
}

#[test]
fn who_sees_a_job_finished_sees_its_writes() {
    check(1, |rig| {
        let [cell] = Plain::zeros();
        let job = rig.submit(Affinity::Pool, &[], cell.bump(&[]));
        // Gives the worker a turn, without taking the lock.
        thread::yield_now();
        if job.is_finished() {
            assert_eq!(cell.get(), 1);
        }
        rig.finish();
    });
}

#[test]
fn every_waiter_is_woken() {
    check(1, |rig| {
        let [cell] = Plain::zeros();
        let job = rig.submit(Affinity::Pool, &[], cell.bump(&[]));
        let (executor, seen) = (rig.executor.clone(), cell.clone());
        let other = thread::spawn(move || {
            executor.wait(&job);
            seen.get()
        });
        rig.finish();
        assert_eq!((cell.get(), other.join().unwrap()), (1, 1));
    });
}

#[test]
fn a_leaving_worker_strands_no_job() {
    check(1, |rig| {
        let (sender, receiver) = mpsc::channel();
        for affinity in [Affinity::Pool, Affinity::Cheap, Affinity::Pool] {
            let sender = sender.clone();
            rig.submit(affinity, &[], move || sender.send(()).map_err(Error::other));
        }
        // This thread does not help, so the pool has to run them all.
        (0..3).for_each(|_| receiver.recv().unwrap());
    });
}

#[test]
fn a_job_that_a_leaving_waiter_released_goes_to_the_pool() {
    check(1, |rig| {
        let (sender, receiver) = mpsc::channel();
        let first = rig.submit(Affinity::this_thread(), &[], || Ok(()));
        rig.submit(Affinity::Cheap, &[&first], move || sender.send(()).map_err(Error::other));
        rig.executor.wait(&first);
        receiver.recv().unwrap();
    });
}

#[test]
fn a_targeted_wait_runs_only_what_it_waits_for() {
    check(1, |rig| {
        let [input, output] = Plain::zeros();
        let waiter = thread::current().id();
        let (sender, receiver) = mpsc::channel();
        rig.submit(Affinity::Pool, &[], move || sender.send(thread::current().id()).map_err(Error::other));
        let first = rig.submit(Affinity::Pool, &[], input.bump(&[]));
        let second = rig.submit(Affinity::Cheap, &[&first], output.bump(&[&input]));
        rig.executor.wait(&second);
        assert_eq!(output.get(), 2);
        assert_ne!(receiver.recv().unwrap(), waiter);
    });
}

#[test]
fn a_waiter_needs_no_thread_of_the_pool() {
    POOL_IS_BUSY.set(true);
    check(1, |rig| {
        let [input, output] = Plain::zeros();
        let first = rig.submit(Affinity::Pool, &[], input.bump(&[]));
        let second = rig.submit(Affinity::Pool, &[&first], output.bump(&[&input]));
        let executor = rig.executor.clone();
        let other = thread::spawn(move || executor.wait(&first));
        rig.executor.wait(&second);
        assert_eq!(output.get(), 2);
        other.join().unwrap();
    });
    POOL_IS_BUSY.set(false);
}

#[test]
fn a_failure_skips_the_dependents_of_its_own_frame() {
    check(1, |rig| {
        let [skipped, later] = Plain::zeros();
        let failed = rig.submit(Affinity::Pool, &[], || Err(Error::other("planted")));
        let child = rig.submit(Affinity::Pool, &[&failed], skipped.bump(&[]));
        let grandchild = rig.submit(Affinity::Cheap, &[&child], skipped.bump(&[]));
        rig.frame = FrameId(1);
        rig.submit(Affinity::Pool, &[&grandchild], later.bump(&[]));
        rig.executor.wait_for_all();

        assert_eq!((skipped.get(), later.get()), (0, 1));
        assert_eq!(grandchild.outcome().unwrap_err().kind(), ErrorKind::Skipped);
        assert_eq!(rig.executor.take_failures().unwrap_err().kind(), ErrorKind::Other);
        assert!(rig.executor.has_failed_in(FrameId(0)) && !rig.executor.has_failed_in(FrameId(1)));
    });
}

#[test]
fn failures_are_kept_in_order_whichever_comes_first() {
    check(1, |rig| {
        rig.submit(Affinity::Pool, &[], || Err(Error::other("first")));
        rig.submit(Affinity::Pool, &[], || Err(Error::other("second")));
        rig.executor.wait_for_all();
        let text = rig.executor.take_failures().unwrap_err().to_string();
        assert_eq!(text, "system `model`: first\nalso: system `model`: second");
    });
}

#[test]
fn a_pinned_job_runs_on_its_thread_between_pooled_ones() {
    check(1, |rig| {
        let [input, middle, output] = Plain::zeros();
        let (owner, bump) = (thread::current().id(), middle.bump(&[&input]));
        let first = rig.submit(Affinity::Pool, &[], input.bump(&[]));
        let pinned = rig.submit(Affinity::this_thread(), &[&first], move || {
            assert_eq!(thread::current().id(), owner);
            bump()
        });
        rig.submit(Affinity::Pool, &[&pinned], output.bump(&[&middle]));
        rig.finish();
        assert_eq!(output.get(), 3);
    });
}

#[test]
fn a_loop_runs_each_piece_once_and_its_owner_outlasts_its_helpers() {
    check(2, |rig| bump_each_in_a_loop(&rig.executor, &Plain::zeros::<3>()));
}

#[test]
fn a_loop_inside_a_job_has_ended_when_a_wait_for_the_job_returns() {
    check(1, |rig| {
        let cells = Plain::zeros::<2>();
        let (executor, pieces) = (rig.executor.clone(), cells.clone());
        let job = rig.submit(Affinity::Pool, &[], move || {
            bump_each_in_a_loop(&executor, &pieces);
            Ok(())
        });
        rig.executor.wait(&job);
        job.outcome().unwrap();
        assert_eq!(cells.map(|cell| cell.get()), [1, 1]);
        assert_eq!(Executor::running(), None);
    });
}
