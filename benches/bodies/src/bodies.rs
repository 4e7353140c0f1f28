//! The loop bodies. Each writes one component of an entity and reads another, and none settles at zero, where denormal
//! numbers would be timed.

use bench_harness::glam::{Vec2, Vec3};

const DT: f32 = 1.0 / 60.0;

/// # Safety
/// It is nothing but 4-byte words, and any bits are a value.
pub unsafe trait Words: Copy + Send + Sync + 'static {}

pub trait Body: Send + Sync + 'static {
    type Written: Words;
    type Read: Words;

    fn run(written: &mut Self::Written, read: &Self::Read);
}

/// Declares structs of fields that are `Words`.
macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name { $($field: $type),* }

        // SAFETY: its fields are, and leave no padding.
        unsafe impl Words for $name where $($type: Words),* {}
    )*};
}

// SAFETY: these are 32-bit numbers, and groups of them.
unsafe impl Words for f32 {}
unsafe impl Words for u32 {}
unsafe impl Words for Vec2 {}
unsafe impl Words for Vec3 {}
unsafe impl<T: Words, const N: usize> Words for [T; N] {}

structs! {
    Motion { position: Vec3, velocity: Vec3 }
    Rotation { x: f32, y: f32, z: f32, w: f32 }
    Pose { position: Vec3, rotation: Rotation, scale: f32 }
    Health { now: f32, most: f32, regeneration: f32, shield: f32, timer: f32 }
    Anchor { position: Vec3, stiffness: f32, damping: f32 }
    Particle { position: Vec3, velocity: Vec3, age: f32, size: f32 }
    Sphere { centre: Vec3, radius: f32 }
    Sprite { position: Vec2, half: Vec2, facing: Vec2 }
    Animation { time: f32, frame: u32, loops: u32 }
    Point { now: Vec2, before: Vec2 }
    Weapon { heat: f32, cooldown: f32, rounds: u32, is_ready: u32 }
}

macro_rules! bodies {
    ($($id:literal $name:ident($written:ident: $Written:ty, $read:ident: $Read:ty) $block:block)*) => {
        $(
            struct $name;

            impl Body for $name {
                type Written = $Written;
                type Read = $Read;

                #[inline(always)]
                fn run($written: &mut $Written, $read: &$Read) $block
            }
        )*

        pub const BODIES: &[crate::Row] = &[$(crate::Row { id: $id, cases: crate::cases::<$name> }),*];
    };
}

bodies! {
    "integrate" Integrate(position: Vec3, velocity: Vec3) {
        *position += *velocity * DT;
    }
    "steer" Steer(velocity: Vec3, goal: Vec3) {
        *velocity = (*velocity + (*goal - *velocity).normalize_or_zero() * DT).clamp_length_max(5.0);
    }
    "seek" Seek(position: Vec2, goal: Vec2) {
        let way = *goal - *position;
        if way.length() > 0.5 {
            *position += way.normalize() * 1e-6;
        }
    }
    "bounce" Bounce(motion: Motion, gravity: Vec3) {
        motion.velocity -= *gravity * DT;
        motion.position += motion.velocity * DT;
        if motion.position.y < 0.0 {
            (motion.position.y, motion.velocity.y) = (-motion.position.y, -motion.velocity.y);
        }
    }
    "spin" Spin(rotation: Rotation, rate: Vec3) {
        let (half, Rotation { x, y, z, w }) = (*rate * (0.5 * DT), *rotation);
        let (x, y, z, w) = (
            x + half.x * w + half.y * z - half.z * y,
            y + half.y * w + half.z * x - half.x * z,
            z + half.z * w + half.x * y - half.y * x,
            w - half.x * x - half.y * y - half.z * z,
        );
        let scale = 1.0 / (x * x + y * y + z * z + w * w).sqrt();
        *rotation = Rotation { x: x * scale, y: y * scale, z: z * scale, w: w * scale };
    }
    "matrix" Matrix(matrix: [f32; 12], pose: Pose) {
        let Pose { position, rotation: Rotation { x, y, z, w }, scale } = *pose;
        let (x2, y2, z2) = (x + x, y + y, z + z);
        *matrix = [
            (1.0 - y * y2 - z * z2) * scale, (x * y2 + w * z2) * scale, (x * z2 - w * y2) * scale,
            (x * y2 - w * z2) * scale, (1.0 - x * x2 - z * z2) * scale, (y * z2 + w * x2) * scale,
            (x * z2 + w * y2) * scale, (y * z2 - w * x2) * scale, (1.0 - x * x2 - y * y2) * scale,
            position.x, position.y, position.z,
        ];
    }
    "heal" Heal(health: Health, hit: f32) {
        if *hit > 1.5 {
            let soaked = health.shield.min(*hit);
            health.shield -= soaked;
            health.now -= (*hit - soaked) * 1e-4;
            health.timer = 3.0;
        } else if health.timer > 0.0 {
            health.timer -= DT;
        } else {
            health.now = (health.now + health.regeneration * DT).min(health.most);
        }
    }
    "cull" Cull(nearest: f32, position: Vec3) {
        let mut least = f32::MAX;
        for plane in 0..6 {
            let plane = plane as f32;
            least = least.min(position.dot(Vec3::new(0.3 + plane * 0.1, 0.7 - plane * 0.3, 0.2 * plane + 0.1)) + plane);
        }
        *nearest = least;
    }
    "tick" Tick(health: Health, elapsed: f32) {
        health.timer -= *elapsed;
    }
    "spring" Spring(motion: Motion, anchor: Anchor) {
        let pull = (anchor.position - motion.position) * anchor.stiffness - motion.velocity * anchor.damping;
        motion.velocity += pull * DT;
        motion.position += motion.velocity * DT;
    }
    "orbit" Orbit(motion: Motion, sun: Sphere) {
        let way = sun.centre - motion.position;
        let squared = way.length_squared() + 0.01;
        motion.velocity += way * (sun.radius * DT / (squared * squared.sqrt()));
        motion.position += motion.velocity * DT;
    }
    "particle" Emit(particle: Particle, source: Motion) {
        particle.age += DT;
        if particle.age > 2.0 {
            *particle = Particle { position: source.position, velocity: source.velocity, age: 0.0, size: 1.0 };
        }
        particle.velocity.y -= 9.8 * DT;
        particle.position += particle.velocity * DT;
        particle.size = 1.0 - particle.age * 0.5;
    }
    "bounds" Enclose(bounds: [Vec3; 2], sphere: Sphere) {
        *bounds = [sphere.centre - sphere.radius, sphere.centre + sphere.radius];
    }
    "corners" Corners(corners: [Vec2; 4], sprite: Sprite) {
        let (along, across) = (sprite.facing * sprite.half.x, sprite.facing.perp() * sprite.half.y);
        let centre = sprite.position;
        *corners = [centre - along - across, centre + along - across, centre + along + across, centre - along + across];
    }
    "wrap" Wrap(position: Vec2, velocity: Vec2) {
        *position += (*velocity - 1.0) * DT;
        for coordinate in [&mut position.x, &mut position.y] {
            if *coordinate > 2.0 {
                *coordinate -= 2.0;
            } else if *coordinate < 0.0 {
                *coordinate += 2.0;
            }
        }
    }
    "fade" Fade(colour: [f32; 4], goal: Sphere) {
        let blend = |from: f32, to: f32| from + (to - from) * goal.radius * DT;
        *colour = [blend(colour[0], goal.centre.x), blend(colour[1], goal.centre.y), blend(colour[2], goal.centre.z), colour[3]];
    }
    "animate" Animate(animation: Animation, speed: f32) {
        animation.time += *speed * DT;
        if animation.time >= 0.1 {
            animation.time -= 0.1;
            animation.frame = (animation.frame + 1) % 8;
            if animation.frame == 0 {
                animation.loops = animation.loops.wrapping_add(1);
            }
        }
    }
    "verlet" Verlet(point: Point, pin: Vec2) {
        let next = point.now + (point.now - point.before) * 0.99 - Vec2::Y * (9.8 * DT * DT);
        *point = Point { now: *pin + (next - *pin).clamp_length_max(1.0), before: point.now };
    }
    "friction" Friction(velocity: Vec3, grip: f32) {
        let speed = velocity.length();
        if speed > 0.5 {
            *velocity *= (speed - *grip * DT).max(0.25) / speed;
        }
    }
    "cooldown" Cool(weapon: Weapon, rate: f32) {
        weapon.heat = (weapon.heat - *rate * DT).max(0.0);
        weapon.cooldown -= DT;
        weapon.is_ready = u32::from(weapon.cooldown <= 0.0 && weapon.heat < 1.0);
        if weapon.is_ready == 1 {
            (weapon.cooldown, weapon.heat, weapon.rounds) = (0.5, weapon.heat + 0.75, weapon.rounds.wrapping_sub(1));
        }
    }
    "detail" Detail(level: u32, sphere: Sphere) {
        let seen = sphere.radius / sphere.centre.distance(Vec3::new(1.0, 5.0, -3.0));
        *level = if seen > 0.25 { 0 } else if seen > 0.1 { 1 } else if seen > 0.02 { 2 } else { 3 };
    }
}
