#!/usr/bin/env bash
# Runs cargo for 64-bit Arm Linux, with qemu for the CPU: `tests/arm.sh test --test backends`.
#
# Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross. A compiler with the
# Arm standard library is installed in the user's cache, with micromamba.
set -euo pipefail

(($#)) || { echo "usage: $0 CARGO_COMMAND [ARGUMENT]..." >&2; exit 2; }

rust=1.94.0
export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
tools=${XDG_CACHE_HOME:-$HOME/.cache}/trex/rust-arm-$rust

if [[ ! -e $tools/installed ]]; then
    rm -rf "$tools"
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
        "rust=$rust" "rust-std-$CARGO_BUILD_TARGET=$rust" >&2
    touch "$tools/installed"
fi

export RUSTC=$tools/bin/rustc
# What another compiler builds for the host would replace the usual one's.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$(dirname "$0")/../target}/arm
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
exec "$tools/bin/cargo" "$@"
