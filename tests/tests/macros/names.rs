//! The user's names never change what generated code means.

use ecs_core::prelude::*;

use crate::{Position, Score, Velocity, positions, score, two_movers};

#[test]
fn query_data_may_have_methods_named_like_those_of_the_trait() {
    #[derive(QueryData)]
    struct Order<'w> {
        pizza: &'w Position,
    }

    impl Order<'_> {
        const WIDTH: i32 = 30;

        fn slices(&self) -> i32 {
            self.pizza.0
        }

        fn read_item(&self) -> i32 {
            self.slices() * Self::WIDTH
        }
    }
    let mut world = World::new();
    world.spawn(Position(8));
    assert_eq!(world.query::<Order>().single().unwrap().read_item(), 240);
}

#[test]
fn a_trait_in_scope_captures_no_call() {
    macro_rules! greedy {
        ($($name:ident)*) => {
            #[expect(dead_code, reason = "only wrong code would call these")]
            trait Greedy: Sized {
                $(fn $name(self) {})*
            }
            impl<T> Greedy for T {}
        };
    }
    greedy!(
        before cloner first get hash_field hash_whole local_facts map_field own_item param read_only row
        row_param side_by_side with written
    );

    #[derive(Component, Clone)]
    #[component(enableable)]
    struct Follows(Entity);

    #[derive(Bundle)]
    struct Follower(Position, Follows);

    #[derive(QueryData)]
    struct Leader<'w>(&'w Follows);

    #[system(first, before = follow)]
    fn recruit(world: &mut World, _: Time, #[arg] ref at: i32) {
        let leader = world.spawn(Velocity(5));
        world.spawn(Follower(Position(*at), Follows(leader)));
    }

    #[system(for_each)]
    fn follow(position: &mut Position, leader: Leader, speeds: Query<&Velocity>, #[arg] factor: i32) {
        position.0 += Query::get(&speeds, leader.0.0).unwrap().0 * factor;
    }
    let mut world = World::new();
    Schedule::new().add((recruit(1), follow(2))).run(&mut world).unwrap();
    assert_eq!(positions(&world), [11]);
}

#[expect(dead_code, non_camel_case_types, reason = "the decoys")]
mod among_constants {
    use ecs_core::prelude::*;

    use crate::{Position, Score, Velocity};

    macro_rules! decoys {
        ($($name:ident)*) => { $(struct $name;)* };
    }
    decoys!(__base __blank __body __builder __columns __condition0 __context __data __field0 __hasher __index __input0);
    decoys!(__items __len __map __other __params __pointers __row __start __state __visit __whole);
    decoys!(argument1 condition0 input0);

    #[derive(Component, PartialEq)]
    #[component(shared)]
    pub struct Team(pub i32);

    #[derive(Bundle)]
    pub struct Player(pub Position, pub Velocity, pub Team);

    #[derive(QueryData)]
    struct Side<'w>(&'w Team);

    #[derive(QueryData)]
    #[query_data(mutable)]
    struct Runner<'w>(&'w mut Position, Side<'w>);

    #[derive(SystemParam)]
    struct Pitch<'w>(Query<'w, Runner<'static>>, ResMut<'w, Score>);

    #[system(run_if = || true)]
    pub fn play(mut pitch: Pitch, #[arg] (goals, _): (i32, i32)) {
        pitch.0.for_each(|runner| runner.0.0 += runner.1.0.0);
        pitch.1.0 = goals;
    }
}

#[test]
fn a_unit_struct_may_have_the_name_of_a_generated_variable() {
    use among_constants::{Player, Team, play};

    let mut world = two_movers();
    world.spawn(Player(Position(3), Velocity(0), Team(4)));
    world.run_system(play((9, 0))).unwrap();
    assert_eq!((positions(&world), score(&world)), (vec![1, 2, 7], 9));
}

#[test]
fn a_bundle_keeps_its_offsets_where_another_macro_is_named_offset_of() {
    mod facade {
        pub use ecs_core::*;

        pub mod __private {
            pub use ecs_core::__private::*;

            pub mod core {
                pub use std::*;

                pub mod mem {
                    #[expect(unused_imports, reason = "only wrong code would use it")]
                    pub use std::compile_error as offset_of;
                }
            }
        }
    }

    #[derive(Bundle)]
    #[bundle(crate = facade)]
    struct Body(Position, Velocity);

    let mut world = World::new();
    let entity = world.spawn(Body(Position(1), Velocity(2)));
    assert_eq!((positions(&world), world.get::<Velocity>(entity)), (vec![1], Some(&Velocity(2))));
}

#[test]
fn a_macro_as_a_field_type_means_what_it_means_in_the_struct() {
    macro_rules! by_lifetime {
        ('static) => { &'static Position };
        ($lifetime:lifetime) => { &$lifetime mut Position };
    }

    #[derive(QueryData)]
    #[query_data(mutable)]
    struct Place<'w>(by_lifetime!('w));

    let mut world = two_movers();
    world.query_mut::<Place>().for_each(|place| place.0.0 += 1);
    assert_eq!(positions(&world), [2, 3]);
}

#[test]
fn a_macro_as_a_field_type_may_name_a_type_parameter() {
    macro_rules! hidden {
        ($lifetime:lifetime) => { Res<$lifetime, R> };
    }

    #[derive(SystemParam)]
    struct Shared<'w, R: Resource>(hidden!('w));

    #[system]
    fn place(shared: Shared<Score>, mut all: Query<&mut Position>) {
        all.for_each(|position| position.0 = shared.0.0);
    }
    let mut world = two_movers();
    world.run_system(place.run_if(|shared: Shared<Score>| shared.0.0 == 0)).unwrap();
    assert_eq!(positions(&world), [0, 0]);
}

#[test]
fn self_in_a_field_type_is_the_struct() {
    trait Tracks {
        type Target;
    }

    #[derive(QueryData)]
    struct Tracker<'w>(&'w <Self as Tracks>::Target);

    impl Tracks for Tracker<'_> {
        type Target = Velocity;
    }
    assert_eq!(two_movers().query::<Tracker>().iter().map(|tracker| tracker.0.0).sum::<i32>(), 30);
}

#[test]
fn a_macro_may_supply_the_type_of_a_field_that_holds_entities() {
    macro_rules! link {
        ($($ty:tt)*) => { declare!(struct Link(#[entities] $($ty)*);); };
    }
    macro_rules! declare {
        ($($item:tt)*) => { #[derive(Component)] $($item)* };
    }
    link!(Entity);

    let mut world = World::new();
    let target = world.spawn(Position(4));
    world.spawn(Link(target));
    assert_eq!(world.get::<Position>(world.query::<&Link>().single().unwrap().0), Some(&Position(4)));
}
