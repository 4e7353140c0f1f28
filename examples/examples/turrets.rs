//! Teams of turrets shoot at the nearest enemy until one team is left.
//!
//! It shows a shared component, an enabled bit, events sent from a parallel loop, and a parallel sum.

use ecs_core::prelude::*;
use glam::Vec2;

const TEAMS: u8 = 3;
const TURRETS_IN_A_TEAM: usize = 200;
const FULL_HEALTH: f32 = 100.0;
const STUN_FRAMES: u32 = 12;
const MOST_FRAMES: u64 = 3000;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
struct Team(u8);

#[derive(Component)]
struct Position(Vec2);

#[derive(Component)]
struct Health(f32);

/// Switched off while its turret is stunned, so that `fire` passes it by.
#[derive(Component)]
#[component(enableable)]
struct Gun {
    frames_to_reload: u32,
}

#[derive(Component, Default)]
struct Stun {
    frames_left: u32,
}

/// The damage that a turret has dealt. It stays on the wreck.
#[derive(Component, Default)]
struct Points(f32);

#[derive(Event)]
struct Damage {
    attacker: Entity,
    victim: Entity,
    amount: f32,
    stuns: bool,
}

#[derive(Resource, Default)]
struct Score(Vec<f32>);

#[system]
fn fire(
    mut turrets: Query<(Entity, &Position, &mut Gun)>,
    targets: Query<(Entity, &Position, &Team), With<Health>>,
    mut damage: EventWriter<Damage>,
    rng: Rng,
) {
    for team in targets.shared_values::<Team>() {
        let enemies: Vec<_> = targets.iter().filter(|&(.., side)| side != team).collect();
        let mut own = turrets.reborrow().with_shared(team);
        own.par().with(&mut damage).for_each(|((attacker, position, gun), mut damage)| {
            gun.frames_to_reload = gun.frames_to_reload.saturating_sub(1);
            let distance = |enemy: &Position| enemy.0.distance_squared(position.0);
            if gun.frames_to_reload == 0
                && let Some(&(victim, ..)) = enemies.iter().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))
            {
                let mut rng = rng.fork(attacker.to_bits());
                damage.send(Damage { attacker, victim, amount: rng.range(5.0..15.0), stuns: rng.chance(0.2) });
                gun.frames_to_reload = rng.range(4..=8);
            }
        });
    }
}

#[system]
fn suffer(
    mut damage: EventReader<Damage>,
    mut victims: Query<(&mut Health, &mut Stun)>,
    mut points: Query<&mut Points>,
) {
    for hit in damage.read() {
        if let Some((health, stun)) = victims.get_mut(hit.victim)
            && let Some(points) = points.get_mut(hit.attacker)
        {
            let dealt = hit.amount.min(health.0);
            health.0 -= dealt;
            points.0 += dealt;
            if hit.stuns {
                stun.frames_left = STUN_FRAMES;
            }
        }
    }
}

#[system(for_each)]
fn switch_guns(stun: &mut Stun, mut gun: EnabledMut<Gun>) {
    stun.frames_left = stun.frames_left.saturating_sub(1);
    gun.set(stun.frames_left == 0);
}

#[system(for_each)]
fn collapse(turret: Entity, health: &Health, mut commands: Commands) {
    if health.0 <= 0.0 {
        commands.remove::<(Health, Gun, Stun)>(turret);
    }
}

#[system]
fn add_up(points: Query<&Points>, mut score: ResMut<Score>) {
    let of = |team| points.clone().with_shared(&Team(team)).par_fold(|| 0.0, |sum, own| sum + own.0, |a, b| a + b);
    score.0 = (0..TEAMS).map(of).collect();
}

fn teams_standing(world: &World) -> Vec<&Team> {
    world.query::<&Health>().shared_values()
}

/// Gives the world once the battle is over, and how many turns were lost to stuns.
fn play(mut world: World) -> ecs_core::Result<(World, usize)> {
    let mut rng = Rng::new(world.seed());
    world.insert_resource(Score::default());
    for team in (0..TEAMS).map(Team) {
        world.spawn_batch((0..TURRETS_IN_A_TEAM).map(|_| {
            let (position, gun) = (Vec2::new(rng.f32(), rng.f32()), Gun { frames_to_reload: rng.range(1..=8) });
            (team, Position(position), Health(FULL_HEALTH), gun, Stun::default(), Points::default())
        }));
    }

    let (mut schedule, mut shots, mut lost_turns) = (Schedule::new(), EventCursor::<Damage>::new(), 0);
    schedule.add((fire, suffer, switch_guns, collapse, add_up));
    while teams_standing(&world).len() > 1 {
        assert!(world.time().tick() < MOST_FRAMES, "the battle should be over by now");
        let stunned: Vec<Entity> = world.query_filtered::<Entity, Off<Gun>>().iter().collect();
        lost_turns += stunned.len();
        schedule.run(&mut world)?;
        for shot in world.events(&mut shots).read() {
            assert!(!stunned.contains(&shot.attacker), "a stunned turret should not fire");
            assert_ne!(world.get::<Team>(shot.attacker), world.get::<Team>(shot.victim), "teammates should be safe");
        }
    }
    Ok((world, lost_turns))
}

fn main() -> ecs_core::Result {
    let (world, lost_turns) = play(World::new())?;
    let Score(score) = world.resource().expect("the score is set up");
    let survivors = world.query::<&Health>();
    println!(
        "after {} frames {} turrets of {:?} stand",
        world.time().tick(),
        survivors.count(),
        teams_standing(&world)
    );
    println!("the teams scored {score:?}, and lost {lost_turns} turns to stuns");

    let health_lost = world.len() as f32 * FULL_HEALTH - survivors.iter().map(|health| health.0).sum::<f32>();
    assert!((score.iter().sum::<f32>() - health_lost).abs() < 1.0, "the score should equal {health_lost}");
    assert!(lost_turns > 0, "some turrets should have been stunned");

    let checksum = world.checksum()?;
    assert_eq!(checksum, play(World::with_threads(1))?.0.checksum()?, "one thread should give the same result");
    println!("checksum: {checksum:016x}");
    Ok(())
}
