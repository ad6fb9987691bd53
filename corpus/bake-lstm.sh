#!/usr/bin/env bash
# Trains baked.safetensors. Downloads and the checkpoint are kept in WORK_DIR, so a second run goes on
# from where the first stopped.
set -euo pipefail

[[ $# == 1 ]] || { echo "usage: $0 WORK_DIR" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
text=$(mktemp -d)
trap 'rm -rf "$text"' EXIT

# A network has use for more prose than a prior has room for.
"$here/gather.sh" "$text/all" "$1/downloads"
"$here/gather.sh" --manifest "$here/prose.tsv" "$text/more" "$1/downloads"
rm -r "$text/all/prose"
mv "$text/more/prose" "$text/all"

# The second round raises the learning rates again, and lets them fall a second time.
for bytes in 80000000 120000000; do
    cargo run --release --manifest-path "$here/../Cargo.toml" -- \
        train --lstm "$text/all" --bytes "$bytes" --checkpoint "$1/checkpoint.safetensors" \
        --force -o "$here/baked.safetensors"
done
