//! The arena. Only `Health` and `Transform` need change detection, so the loops over the rest bypass it.
//!
//! bevy_transform's systems always use the global task pool, so the tree form propagates on 2 threads in both cases.

use bench_harness::arena::{self, Flight, Form, Recruit};
use bench_harness::columns::each2;
use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest, Threads};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ContiguousQueryData, IterQueryData};
use bevy_ecs::system::RunSystemOnce;
use bevy_transform::components::{GlobalTransform, Transform};
use bevy_transform::systems::{
    StaticTransformOptimizations, mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms,
};

use crate::{Position, Velocity, schedule};

#[derive(Component)]
struct Seat(u32);

#[derive(Component)]
struct Health(i32);

#[derive(Component)]
struct Aim(Entity);

#[derive(Component)]
struct Cooldown(u32);

#[derive(Component)]
#[component(storage = "SparseSet")]
struct Burning(u32);

#[derive(Component)]
struct Tag<const NUMBER: u8>;

#[derive(Component)]
struct Shot {
    target: Entity,
    flight: Flight,
}

/// A unit's health bar.
#[derive(Component)]
struct Bar;

#[derive(Message)]
struct Hit {
    target: Entity,
    burns: bool,
}

#[derive(Resource)]
struct Roster(Vec<Entity>);

#[derive(Resource)]
struct Game {
    form: Form,
    threads: Threads,
    frame: u32,
}

fn each_table<D: ContiguousQueryData + IterQueryData>(
    mut query: Query<D>,
    threads: Threads,
    body: impl Fn(D::Contiguous<'_, '_>) + Send + Sync + Clone,
) {
    match threads {
        // In a debug build, one of bevy's own assertions fails when this cuts a table.
        Threads::Many if !cfg!(debug_assertions) => query.contiguous_par_iter_mut().unwrap().for_each(body),
        _ => query.contiguous_iter_mut().unwrap().for_each(body),
    }
}

fn steer(
    units: Query<(&Seat, &Position, &mut Aim, &mut Velocity)>,
    targets: Query<&Position>,
    roster: Res<Roster>,
    game: Res<Game>,
) {
    each_table(units, game.threads, |(seats, positions, mut aims, mut velocities)| {
        let written = aims.bypass_change_detection().iter_mut().zip(velocities.bypass_change_detection());
        for ((seat, position), (aim, velocity)) in seats.iter().zip(positions).zip(written) {
            match targets.get(aim.0) {
                Ok(target) => arena::steer(&mut velocity.0, position.0, target.0),
                Err(_) => aim.0 = roster.0[arena::next_target(seat.0, game.frame, roster.0.len())],
            }
        }
    });
}

fn advance(movers: Query<(&mut Position, &Velocity)>, game: Res<Game>) {
    each_table(movers, game.threads, |(mut positions, velocities)| {
        each2(positions.bypass_change_detection(), velocities, |at, velocity| arena::advance(&mut at.0, velocity.0));
    });
}

fn fire(mut units: Query<(&mut Cooldown, &Seat, &Aim, &Position, &Velocity)>, game: Res<Game>, mut commands: Commands) {
    for (mut cooldowns, seats, aims, positions, velocities) in units.contiguous_iter_mut().unwrap() {
        for (row, (cooldown, seat)) in cooldowns.bypass_change_detection().iter_mut().zip(seats).enumerate() {
            if let Some(flight) = arena::fire(&mut cooldown.0, seat.0, game.frame) {
                commands.spawn((positions[row], velocities[row], Shot { target: aims[row].0, flight }));
            }
        }
    }
}

fn land(mut shots: Query<(Entity, &mut Shot)>, mut hits: MessageWriter<Hit>, mut commands: Commands) {
    shots.iter_mut().for_each(|(entity, mut shot)| {
        if arena::counts_down(&mut shot.bypass_change_detection().flight.frames) {
            hits.write(Hit { target: shot.target, burns: shot.flight.burns });
            commands.entity(entity).despawn();
        }
    });
}

fn burn(mut units: Query<(Entity, &mut Burning)>, mut commands: Commands) {
    units.iter_mut().for_each(|(unit, mut burning)| {
        if arena::counts_down(&mut burning.bypass_change_detection().0) {
            commands.entity(unit).remove::<Burning>();
        }
    });
}

fn suffer(mut hits: ResMut<Messages<Hit>>, mut units: Query<&mut Health>, mut commands: Commands) {
    for hit in hits.drain() {
        if let Ok(mut health) = units.get_mut(hit.target) {
            health.0 -= arena::DAMAGE;
            if hit.burns {
                commands.entity(hit.target).insert(Burning(arena::BURNING_FRAMES));
            }
        }
    }
}

fn place(units: Query<(&mut Transform, &Position)>, game: Res<Game>) {
    each_table(units, game.threads, |(mut transforms, positions)| {
        each2(&mut transforms, positions, |transform, position| transform.translation = position.0.to_array().into());
    });
}

fn show_health(units: Query<(&Health, &Children), Changed<Health>>, mut bars: Query<&mut Transform, With<Bar>>) {
    units.iter().for_each(|(health, children)| {
        for &child in children {
            if let Ok(mut bar) = bars.get_mut(child) {
                bar.scale = [arena::bar_scale(health.0); 3].into();
            }
        }
    });
}

fn replace_the_dead(
    units: Query<(Entity, &Seat, &Health)>,
    mut roster: ResMut<Roster>,
    game: Res<Game>,
    mut commands: Commands,
) {
    units.iter().for_each(|(unit, seat, health)| {
        if health.0 <= 0 {
            commands.entity(unit).despawn();
            roster.0[seat.0 as usize] = recruit(&mut commands, &game, seat.0);
        }
    });
}

fn begin(In(units): In<u32>, game: Res<Game>, mut commands: Commands) {
    let roster = Roster((0..units).map(|seat| recruit(&mut commands, &game, seat)).collect());
    commands.insert_resource(roster);
    for (position, children) in arena::scenery(units).filter(|_| game.form == Form::Tree) {
        let root = commands.spawn(at(position)).id();
        children.for_each(|child| _ = commands.spawn((at(child), ChildOf(root))));
    }
}

/// bevy has its own version of glam.
fn at(position: Vec3) -> Transform {
    Transform::from_translation(position.to_array().into())
}

fn recruit(commands: &mut Commands, game: &Game, seat: u32) -> Entity {
    let Recruit { position, health, cooldown, tags } = Recruit::new(seat, game.frame);
    let aim = Aim(Entity::PLACEHOLDER);
    let bundle = (Seat(seat), Position(position), Velocity(Vec3::ZERO), aim, Health(health), Cooldown(cooldown));
    let mut unit = match game.form {
        Form::Flat => commands.spawn(bundle),
        Form::Tree => {
            let bar = at(arena::BAR_OFFSET).with_scale([arena::bar_scale(health); 3].into());
            commands.spawn((bundle, at(position), children![at(arena::TURRET_OFFSET), (bar, Bar)]))
        }
    };
    unit.insert_if(Tag::<0>, || tags[0]).insert_if(Tag::<1>, || tags[1]).insert_if(Tag::<2>, || tags[2]).id()
}

fn digest(world: &mut World) -> Digest {
    let mut units =
        world.query::<(&Seat, &Position, &Health, Option<&Burning>, (Has<Tag<0>>, Has<Tag<1>>, Has<Tag<2>>))>();
    let (mut shots, mut nodes) = (world.query::<(&Position, &Shot)>(), world.query::<&GlobalTransform>());
    let units = units.iter(world).map(|(seat, position, health, burning, tags)| {
        arena::unit_digest(seat.0, position.0, health.0, burning.map(|burning| burning.0), tags.into())
    });
    let shots = shots.iter(world).map(|(position, shot)| arena::shot_digest(position.0, shot.flight.frames));
    let nodes = nodes.iter(world).map(GlobalTransform::affine);
    let nodes = nodes.map(|node| arena::node_digest(node.translation.to_array().into(), node.x_axis.x));
    units.chain(shots).chain(nodes).sum()
}

pub fn case(units: u32, form: Form, threads: Threads) -> Case {
    let mut world = World::new();
    world.insert_resource(Game { form, threads, frame: 0 });
    world.init_resource::<Messages<Hit>>();
    // So much moves that marking the changed trees costs more than skipping the scenery saves.
    world.insert_resource(StaticTransformOptimizations::Disabled);
    world.run_system_once_with(begin, units).unwrap();
    let fight = (steer, advance, fire, land, burn, suffer).chain_ignore_deferred();
    let systems = match form {
        Form::Flat => (fight, replace_the_dead).chain_ignore_deferred(),
        Form::Tree => {
            let steps = (fight, place, show_health, replace_the_dead).chain_ignore_deferred();
            (steps, mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms).chain()
        }
    };
    // Most steps wait for the one before, so the threads share the loops, and the executor needs only one.
    let mut schedule = schedule(systems, Threads::One);
    let mut play = move |world: &mut World| {
        world.resource_mut::<Game>().frame += 1;
        schedule.run(world);
        world.clear_trackers();
    };
    (0..arena::WARM_UP_FRAMES).for_each(|_| play(&mut world));
    Case::repeated(world, play, digest)
}
