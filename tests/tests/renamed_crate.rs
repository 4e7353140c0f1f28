//! Every macro works where `ecs_core` and `core` mean something else, and with no prelude at all.
#![forbid(unsafe_code)]
#![deny(warnings)]

extern crate ecs_core as engine;
// As in a crate that has renamed the dependency, `::ecs_core` leads nowhere.
#[expect(unused_extern_crates, reason = "only wrong code would use it")]
extern crate self as ecs_core;
// As in a crate whose dependency has that name, `::core` leads nowhere.
#[expect(unused_extern_crates, reason = "only wrong code would use it")]
extern crate self as core;

mod facade {
    pub(crate) use engine as ecs;
}

#[no_implicit_prelude]
#[expect(dead_code, non_camel_case_types, reason = "the decoys")]
mod game {
    use crate::facade::ecs;

    // Generated code must not reach these.
    struct bool;
    struct usize;
    struct Option;
    struct Result;
    mod core {}
    mod std {}

    #[derive(ecs::Component, ::std::cmp::PartialEq)]
    #[component(crate = ::engine, shared, on_add = ignore)]
    pub struct Team(pub u8);

    fn ignore(_: ecs::Hook<'_>) {}

    #[derive(ecs::Component)]
    #[component(crate = ecs, enableable)]
    #[write_group(Team)]
    pub struct Health(pub u8, #[entities] pub ::std::option::Option<ecs::Entity>);

    #[derive(ecs::Resource, ::std::clone::Clone)]
    #[resource(crate = ecs, clone)]
    pub struct Damage(pub u8);

    #[derive(ecs::Event)]
    #[event(crate = ecs)]
    pub struct Hit;

    #[derive(ecs::Bundle)]
    #[bundle(crate = ecs)]
    pub struct Unit(Team, Health);

    #[derive(ecs::SystemGroup)]
    #[system_group(crate = ecs, first)]
    pub struct Combat;

    #[derive(ecs::PlaybackPoint)]
    #[playback_point(crate = ecs)]
    pub struct Arrival;

    #[derive(ecs::QueryData)]
    #[query_data(crate = ecs)]
    pub struct Side<'w>(&'w Team);

    #[derive(ecs::QueryData)]
    #[query_data(crate = ecs, mutable)]
    pub struct Victim<'w> {
        health: &'w mut Health,
        side: Side<'w>,
    }

    #[derive(ecs::SystemParam)]
    #[system_param(crate = ecs)]
    pub struct Barracks<'w>(ecs::Commands<'w, Arrival>);

    #[ecs::system(crate = ecs, group = ecs::Startup, first, main_thread)]
    pub fn recruit(mut barracks: Barracks<'_>, #[arg] health: u8) {
        barracks.0.spawn(Unit(Team(1), Health(health, ::std::option::Option::None)));
    }

    macro_rules! through_a_facade {
        ($($function:tt)*) => {
            #[$crate::facade::ecs::system(crate = $crate::facade::ecs, for_each, group = Combat, after = recruit, run_if = || true)]
            $($function)*
        };
    }
    through_a_facade! {
        pub fn wound(victim: Victim<'_>, #[cfg(test)] damage: ecs::Res<'_, Damage>, _: ecs::EventWriter<'_, Hit>) {
            victim.health.0 -= damage.0 + victim.side.0.0;
        }
    }
}

#[test]
fn a_frame_runs_through_a_renamed_and_re_exported_crate() {
    use engine::{IntoSystem, Schedule, Startup, World, playback};

    let mut world = World::new();
    world.insert_resource(game::Damage(2));
    let arrival = playback::<game::Arrival>().in_group::<Startup>();
    Schedule::new().add((game::recruit(10), arrival, game::wound)).run(&mut world).unwrap();
    assert_eq!(world.query::<&game::Health>().single().unwrap().0, 7);
}
