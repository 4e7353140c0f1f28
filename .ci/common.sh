# Shared by the scripts in this folder. Sourced, not run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
repository=$PWD
target_dir=${CARGO_TARGET_DIR:-$repository/target}

fail() {
    echo "error: $*" >&2
    exit 1
}

# step COMMAND...: names it in the log, and runs it.
step() {
    printf '\n[%4d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# Lets `cargo -Zbuild-std` work on the stable toolchain, and installs the standard library's source for it.
enable_build_std() {
    export RUSTC_BOOTSTRAP=1
    local library=lib/rustlib/src/rust/library version prefix
    [[ -d $(rustc --print sysroot)/$library ]] && return
    version=$(rustc --version | cut -d' ' -f2)
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/ecs-core/rust-src-$version
    if [[ ! -f $prefix/$library/Cargo.lock ]]; then
        rustup component add rust-src && return
        command -v micromamba >/dev/null || fail "this needs Rust's source: install rustup's rust-src, or micromamba"
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --no-deps "rust-src=$version"
    fi
    export __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
}
