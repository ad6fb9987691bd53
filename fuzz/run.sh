#!/usr/bin/env bash
# With a target and a number of seconds, fuzzes it and keeps what it learns in fuzz/corpus. With
# --short, runs each target briefly, from fresh seeds and with a fixed random seed.
#
# Needs cargo-fuzz and a C++ compiler. An input that fails is saved in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"

# A panic names its line without debug information, which only slows the build.
export RUSTFLAGS="--cfg trex_skip_checksums -C debuginfo=0"
TREX_FUZZ_SEEDS=$(mktemp -d)
export TREX_FUZZ_SEEDS
trap 'rm -rf "$TREX_FUZZ_SEEDS"' EXIT

# Sanitizers need nightly Rust. Tracing every comparison makes the coder several times slower, and
# the dictionary has the marks that tracing would find.
build=(--sanitizer none --no-trace-compares --codegen-units 16)

# Takes a target, then libFuzzer's own arguments. New inputs go into the first folder.
fuzz() {
    rm -f "$TREX_FUZZ_SEEDS"/*
    cargo fuzz run "${build[@]}" "$@" "$TREX_FUZZ_SEEDS" -- \
        -dict=marks.dict -max_len="$([[ $1 == weights ]] && echo 20000 || echo 4096)" -timeout=120 -print_final_stats=1 "${limits[@]}"
}

if [[ $* == --short ]]; then
    for job in frame:2000 index:10000 prior:2000 simd:300 weights:1000; do
        limits=(-seed=1 -verbosity=0 -max_total_time=10 "-runs=${job#*:}")
        fuzz "${job%:*}"
    done
elif [[ $# == 2 ]]; then
    limits=("-max_total_time=$2")
    mkdir -p "corpus/$1"
    fuzz "$1" "corpus/$1"
else
    echo "usage: $0 frame|index|prior|simd|weights SECONDS, or $0 --short" >&2
    exit 2
fi
