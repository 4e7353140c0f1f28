//! Whatever `Presentation` sees has this frame's matrix.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::transform::glam::Vec3;
use ecs_core::transform::{KeepWorldPose, LocalToWorld, LocalTransform, TransformGroup, propagate_transforms};
use ecs_tests::each_world;

#[derive(Resource, Default)]
struct Drawn(Vec<Vec3>);

#[system(group = Presentation, first)]
fn draw(things: Query<&LocalToWorld>, mut drawn: ResMut<Drawn>) {
    drawn.0 = things.iter().map(LocalToWorld::position).collect();
}

fn at(position: Vec3) -> (LocalTransform, LocalToWorld) {
    (LocalTransform::from_position(position), LocalToWorld::IDENTITY)
}

fn drawn(world: &mut World, schedule: &mut Schedule) -> Result<Vec<Vec3>> {
    world.insert_resource(Drawn::default());
    schedule.add(draw).run(world)?;
    Ok(world.remove_resource::<Drawn>().unwrap().0)
}

#[test]
fn new_entity_is_drawn_in_its_place() -> Result {
    #[system]
    fn fire(mut plain: Commands, mut late: Commands<BeginPresentation>) {
        plain.spawn(at(Vec3::X));
        late.spawn(at(Vec3::Y));
    }
    for mut world in each_world() {
        assert_eq!(drawn(&mut world, Schedule::new().add((fire, propagate_transforms)))?, [Vec3::X, Vec3::Y]);
    }
    Ok(())
}

#[test]
fn entity_that_moves_after_the_transforms_is_drawn_where_it_went() -> Result {
    #[system(for_each)]
    fn step(pose: &mut LocalTransform) {
        pose.position += Vec3::Y;
    }
    for mut world in each_world() {
        world.spawn(at(Vec3::X));
        assert_eq!(drawn(&mut world, Schedule::new().add((propagate_transforms, step)))?, [Vec3::X + Vec3::Y]);
    }
    Ok(())
}

#[test]
fn matrices_follow_while_the_simulation_is_paused_but_not_while_their_own_group_is() -> Result {
    let mut world = World::new();
    world.spawn(at(Vec3::X));
    let mut schedules = [Schedule::new(), Schedule::new()];
    schedules[0].add(propagate_transforms).run_group_if::<TransformGroup, _>(|| false);
    schedules[1].add(propagate_transforms).run_group_if::<Simulation, _>(|| false);
    assert_eq!(drawn(&mut world, &mut schedules[0])?, [Vec3::ZERO]);
    assert_eq!(drawn(&mut world, &mut schedules[1])?, [Vec3::X]);
    Ok(())
}

#[test]
fn second_turn_is_left_out_when_nothing_can_have_changed() -> Result {
    #[derive(Resource)]
    struct Turns(u32);
    #[system]
    fn derive(mut turns: ResMut<Turns>) {
        turns.0 += 1;
    }
    let mut world = World::new();
    world.insert_resource(Turns(0));
    Schedule::new().add(derive.repeat_before_presentation()).run(&mut world)?;
    assert_eq!(world.resource::<Turns>().unwrap().0, 1);
    Ok(())
}

#[test]
fn children_of_a_bare_transform_and_of_a_disabled_entity_follow_those() -> Result {
    for mut world in each_world() {
        let pivot = world.spawn(LocalTransform::from_position(Vec3::X));
        let hidden = world.spawn((at(Vec3::Y), Disabled, Parent(pivot)));
        world.spawn((at(Vec3::Z), Parent(hidden)));
        assert_eq!(drawn(&mut world, Schedule::new().add(propagate_transforms))?, [Vec3::X, Vec3::ONE]);
    }
    Ok(())
}

#[test]
fn world_pose_is_kept_under_a_parent_that_was_never_walked() -> Result {
    let mut world = World::new();
    let (pivot, door) = (world.spawn(LocalTransform::from_position(Vec3::X)), world.spawn(at(Vec3::Y)));
    world.set_parent_in_place(door, pivot)?;
    assert_eq!(drawn(&mut world, Schedule::new().add(propagate_transforms))?, [Vec3::X, Vec3::Y]);
    Ok(())
}

#[test]
fn presentation_and_its_hooks_see_moves_by_commands_and_hooks() {
    #[derive(Resource)]
    struct Seen(Vec<f32>);
    #[system(for_each, filter = With<LocalTransform>)]
    fn edit(entity: Entity, mut commands: Commands) {
        commands.edit(entity, |local: &mut LocalTransform| local.position.x += 1.0);
    }
    #[system(for_each)]
    fn nudge(local: &mut LocalTransform) {
        local.position.x += 1.0;
    }
    #[system]
    fn idle() {}
    #[system(group = Presentation)]
    fn look(matrix: Single<&LocalToWorld>, mut seen: ResMut<Seen>) {
        seen.0.push(matrix.position().x);
    }
    for (mover, expected) in [(edit(), [1.0, 1.0, 2.0]), (idle.on_start(nudge), [1.0; 3])] {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.insert_resource(Seen(Vec::new()));
        world.spawn((LocalTransform::IDENTITY, LocalToWorld::IDENTITY));
        schedule.add((propagate_transforms, mover.after_group::<ecs_core::transform::TransformGroup>(), look));
        schedule.on_group_start::<Presentation>(look);
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(world.resource::<Seen>().unwrap().0, expected);
    }
}
