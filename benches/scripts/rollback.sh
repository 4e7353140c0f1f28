#!/usr/bin/env bash
# Times a rollback of 7 frames, and weighs a ring of 8 snapshots, in the working tree and at an earlier commit. The two
# take three turns each, and the best median counts.
# Usage: rollback.sh [COMMIT]     (default: c410b70)
source "$(dirname "$0")/common.sh"

commit=${1:-c410b70}
mkdir "$scratch/source"
git -C "$repository" archive "$commit" | tar -x -C "$scratch/source"
for side in then:"$scratch/source" now:"$repository"; do
    new_crate "${side%%:*}" "ecs-core = { path = \"${side#*:}/ecs-core\" }" <"$repository/benches/rollback/src/main.rs"
    CARGO_PROFILE_RELEASE_CODEGEN_UNITS=1 cargo build --offline --quiet --release
done

echo "| World | Threads | A rollback at $commit | Now | Speed-up | Ring at $commit | Now | Over one snapshot |"
echo "| --- | --- | --- | --- | --- | --- | --- | --- |"
for side in then now then now then now; do
    "$scratch/$side/target/release/timed" | sed "s/^/$side\t/"
done | awk -F '\t' '
    !(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }
    !($2 in seen) { seen[$2]; order[++rows] = $2 }
    { one[$1, $2] = $4; ring[$1, $2] = $5 }
    END {
        for (index_ = 1; index_ <= rows; index_++) {
            row = order[index_]
            printf "| %s | %.1f ms | %.2f ms | %.1f× | %.1f MB | %.1f MB | %.2f× |\n", row, best["then", row] / 1e6,
                best["now", row] / 1e6, best["then", row] / best["now", row], ring["then", row] / 1e6,
                ring["now", row] / 1e6, ring["now", row] / one["now", row]
        }
    }'
