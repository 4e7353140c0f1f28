#!/usr/bin/env bash
# Times the build of a crate of `for_each` systems, without its dependencies, in debug and in
# release, with and without the feature `tuned-loop`.
# Usage: many-systems.sh [SYSTEMS]     (default: 200)
source "$(dirname "$0")/common.sh"

systems=${1:-200}
[[ $systems =~ ^[1-9][0-9]*$ ]] || { echo "'$systems' is not a number of systems" >&2; exit 2; }
components=20

# Four kinds of body, each with a constant of its own, so that the compiler cannot merge any two.
print_system() {
    local a="a: &mut C$(($1 % components))" b="b: &C$((($1 + 1) % components))" c="c: &C$((($1 + 7) % components))"
    echo "#[system(for_each)]"
    case $(($1 % 4)) in
    0) echo "fn s$1($a, $b, time: Time) { a.0 += b.0 * time.delta_secs() * $1.5; }" ;;
    1) echo "fn s$1($a) { a.0 = a.0.clamp(Vec3::splat(-$1.5), Vec3::splat($1.5)); }" ;;
    2) echo "fn s$1($a, $b, $c) { a.0 += (b.0 - c.0).normalize_or_zero() * $1.5; }" ;;
    3) echo "fn s$1($a, $b) { if a.0.y < $1.5 { a.0 = a.0.cross(b.0); } }" ;;
    esac
}

print_program() {
    echo "use ecs_core::prelude::*;"
    echo "use glam::Vec3;"
    for ((i = 0; i < components; i++)); do echo "#[derive(Component)] pub struct C$i(pub Vec3);"; done
    for ((i = 0; i < systems; i++)); do print_system $i; done
    echo "fn main() -> ecs_core::Result {"
    echo "let mut world = World::new();"
    echo "let entity = world.spawn(());"
    for ((i = 0; i < components; i++)); do echo "world.insert(entity, C$i(Vec3::ONE))?;"; done
    echo "let mut schedule = Schedule::new();"
    for ((i = 0; i < systems; i++)); do echo "schedule.add(s$i);"; done
    echo "schedule.run(&mut world)"
    echo "}"
}

new_crate systems "ecs-core = { path = \"$repository/ecs-core\", default-features = false }
glam = { version = \"0.34\", default-features = false, features = [\"std\"] }" < <(print_program)

echo "| $systems systems | Tuned loop | Build | Binary |"
echo "| --- | --- | --- | --- |"
for profile in debug release; do
    for tuned in off on; do
        flags=(--offline --quiet --profile "${profile/debug/dev}")
        [[ $tuned == off ]] || flags+=(--features ecs-core/tuned-loop)
        cargo build "${flags[@]}"
        touch src/main.rs
        elapsed=$(seconds cargo build "${flags[@]}")
        "target/$profile/timed"
        echo "| $profile | $tuned | $elapsed s | $(($(wc -c <"target/$profile/timed") / 1000)) kB |"
    done
done
