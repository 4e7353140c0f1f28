//! The forms of type that the other derives accept.

use std::marker::PhantomData;

use ecs_core::prelude::*;

use crate::{Position, Velocity, positions};

#[derive(Component, Resource, Event, Clone, Debug, PartialEq)]
#[component(clone)]
struct Samples<T = u8, const N: usize = 2>([T; N])
where
    T: Copy;

#[test]
fn each_instance_of_a_generic_type_is_a_type_of_its_own() {
    let mut world = World::new();
    let entity = world.spawn((Samples([1_u8, 2]), Samples([3_u8]), Samples(["four"])));
    world.insert_resource(Samples([5_u8, 6]));
    assert_eq!(world.get::<Samples>(entity), Some(&Samples([1, 2])));
    assert_eq!(world.get::<Samples<u8, 1>>(entity), Some(&Samples([3])));
    assert_eq!(world.resource::<Samples>(), Some(&Samples([5, 6])));
}

#[test]
fn a_type_parameter_needs_no_bounds_that_the_type_does_not() {
    #[derive(Component)]
    struct Tag<T: ?Sized>(PhantomData<fn(&T)>);

    #[derive(Component)]
    struct Label<'a>(&'a str);

    let mut world = World::new();
    let entity = world.spawn((Tag::<std::rc::Rc<str>>(PhantomData), Tag::<str>(PhantomData), Label("here")));
    assert_eq!(world.get::<Label>(entity).unwrap().0, "here");
}

#[test]
fn a_generic_member_may_name_a_generic_target() {
    #[derive(Component)]
    #[write_group(T, Samples)]
    struct Override<T: Component>(PhantomData<T>);

    let mut world = World::new();
    world.spawn((Position(1), Override::<Position>(PhantomData)));
    world.spawn((Position(2), Override::<Velocity>(PhantomData)));
    assert_eq!(world.query_filtered_mut::<&mut Position, FilterWriteGroup>().single().unwrap(), &Position(2));
}

#[test]
fn enums_unions_and_packed_structs_may_be_components() {
    #[derive(Component)]
    union Bits {
        _byte: u8,
    }

    #[derive(Component)]
    enum Never {}

    #[derive(Component, Debug, PartialEq)]
    enum Order {
        Follow {
            leader: Entity,
        },
        Wait(u8),
        #[cfg(not(test))]
        Missing(NoSuchType),
    }

    #[derive(Component)]
    #[repr(C, packed)]
    struct Packed(u8, u64);

    let mut world = World::new();
    let leader = world.spawn((Order::Wait(1), Packed(2, 3)));
    let follower = world.spawn(Order::Follow { leader });
    assert_eq!(world.get::<Order>(follower), Some(&Order::Follow { leader }));
    assert_eq!(world.get::<Packed>(leader).map(|packed| (packed.0, packed.1)), Some((2, 3)));
    assert!(world.query::<&Never>().is_empty() && world.query::<&Bits>().is_empty());
}

#[test]
fn a_bundle_may_be_generic_nested_and_conditional() {
    #[derive(Bundle)]
    struct Empty;

    #[derive(Bundle)]
    struct Placed<Extra = ()> {
        position: Position,
        extra: Extra,
        #[cfg(not(test))]
        missing: NoSuchType,
    }

    let mut world = World::new();
    let entity = world.spawn(Placed { position: Position(1), extra: (Velocity(2), Empty) });
    assert_eq!((positions(&world), world.get::<Velocity>(entity)), (vec![1], Some(&Velocity(2))));
}

#[test]
fn groups_and_playback_points_may_be_generic() {
    #[derive(SystemGroup)]
    struct Stage<const N: u8>;

    #[derive(SystemGroup)]
    #[system_group(before = G)]
    struct Before<G: SystemGroup>(PhantomData<G>);

    #[derive(PlaybackPoint)]
    struct After<T>(PhantomData<T>);

    #[system(group = G)]
    fn spawn<G: SystemGroup>(#[arg] at: i32, mut commands: Commands<After<u8>>) {
        commands.spawn(Position(at));
    }
    let mut world = World::new();
    let systems =
        (spawn::<Stage<1>>(2), spawn::<Before<Stage<1>>>(1), playback::<After<u8>>().in_group::<Presentation>());
    Schedule::new().add(systems).run(&mut world).unwrap();
    assert_eq!(positions(&world), [1, 2]);
}
