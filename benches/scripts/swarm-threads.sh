#!/usr/bin/env bash
# Times the swarm's frames on one thread and on more, in turns, and checks that all runs end in the same state.
# Usage: swarm-threads.sh [THREADS [FRAMES]]     (default: 2 threads, 150 frames)
# SWARM may name a binary that is already built.
set -euo pipefail
cd "$(dirname "$0")/../.."
threads=${1:-2} frames=${2:-150} rounds=3

swarm() {
    if [[ ${SWARM:-} ]]; then "$SWARM" "$@"; else cargo run --release --quiet -- "$@"; fi
}

for _ in $(seq $rounds); do
    for count in 1 "$threads"; do
        echo "threads: $count"
        swarm --threads "$count" --frames "$frames"
    done
done | awk -v many="$threads" '
    $1 == "threads:" { count = $2 }
    $1 == "frame" && (!(count in best) || $4 < best[count]) { best[count] = $4 }
    $1 == "checksum:" && !seen[$2]++ { checksums++ }
    END {
        if (checksums != 1) { print "the runs failed, or their checksums differ" > "/dev/stderr"; exit 1 }
        print "| Threads | Mean frame |\n| --- | --- |"
        printf "| 1 | %.2f ms |\n| %d | %.2f ms |\n\n", best[1], many, best[many]
        printf "%.2f times as fast. Target: 1.6 on 2 threads.\n", best[1] / best[many]
    }'
