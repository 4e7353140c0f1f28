#!/usr/bin/env bash
# Times ordinary loop bodies in a default build of ecs-core, beside the peers built for this processor.
# Usage: bodies.sh [BODY...] [--rounds N]
set -euo pipefail
cd "$(dirname "$0")/.."

native=${CARGO_TARGET_DIR:-target}/native
RUSTFLAGS="-C target-cpu=native" cargo build --release --package bodies --features peers --target-dir "$native"
cargo run --release --package bodies -- --peers "$native/release/bodies" "$@"
