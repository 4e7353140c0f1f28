# Shared by the scripts that time the compiler. Sourced, not run.
set -euo pipefail

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A cache or a shared target directory would hide the work that is being timed.
unset CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR
export RUSTC_WRAPPER= CARGO_INCREMENTAL=0

# new_crate NAME DEPENDENCIES: makes a binary crate, enters it, and downloads what it needs.
# Its main.rs is read from the standard input.
new_crate() {
    mkdir -p "$scratch/$1/src"
    cd "$scratch/$1"
    cat >src/main.rs
    printf '[package]\nname = "timed"\nedition = "2024"\n\n[workspace]\n\n[dependencies]\n%s\n' "$2" >Cargo.toml
    cargo fetch --quiet
}

# seconds COMMAND...: runs it and prints how long it took.
seconds() {
    local TIMEFORMAT=%1R
    { time "$@" >&3 2>&3; } 3>&2 2>&1
}
