// What is given where a system is wanted.
use ecs_core::prelude::*;

#[system] fn real() {}
#[system] fn counted(#[arg] _count: u32) {}
fn bare() {}
fn timed(_: Time) {}
fn fallible(_: &mut World, _: Time) -> ecs_core::Result { Ok(()) }

fn add_bare(schedule: &mut Schedule) { schedule.add(bare); } //~ [bare)] put `#[system]` on the function
fn add_timed(schedule: &mut Schedule) { schedule.add(timed); } //~ [timed)] put `#[system]` on the function
fn add_fallible(schedule: &mut Schedule) { schedule.add(fallible); } //~ [fallible)] put `#[system]` on the function
fn add_tuple(schedule: &mut Schedule) { schedule.add((real, timed)); } //~ [(real, timed)] put `#[system]` on the function
fn add_closure(schedule: &mut Schedule) { schedule.add(|_: Time| ()); } //~ [|_] put `#[system]` on the function
fn run_bare(world: &mut World) { _ = world.run_system(bare); } //~ [bare)] put `#[system]` on the function
fn run_timed(world: &mut World) { _ = world.run_system(timed); } //~ [timed)] put `#[system]` on the function
fn place_bare() { _ = bare.after(real); } //~ [after] put `#[system]` on the function
fn place_timed() { _ = timed.in_group::<Startup>(); } //~ [in_group] put `#[system]` on the function
fn hook() { _ = real.on_start(timed); } //~ [timed)] put `#[system]` on the function
fn neighbour() { _ = real.before(timed); } //~ [timed)] put `#[system]` on the function
#[system(after = timed)] fn in_attribute() {} //~ [timed)] put `#[system]` on the function

fn add_uncalled(schedule: &mut Schedule) { schedule.add(counted); } //~ [counted)] call it with their values
fn add_uncalled_tuple(schedule: &mut Schedule) { schedule.add((real, counted)); } //~ [(real, counted)] call it with their values
fn run_uncalled(world: &mut World) { _ = world.run_system(counted); } //~ [counted)] call it with their values
fn place_uncalled() { _ = counted.after(real); } //~ [after] call it with their values

fn run_tuple(world: &mut World) { _ = world.run_system((real, real)); } //~ [(real, real)] each of its systems alone
fn place_tuple() { _ = (real, real).after(real); } //~ [after] each of its systems alone
fn after_tuple() { _ = real.after((real, real)); } //~ [(real, real)] one system at a time

// The cures.
#[system] fn mended(_: Time) {}
fn cured(schedule: &mut Schedule) { schedule.add((mended.after(real).after(counted), counted(1).after(real))); }
