#!/usr/bin/env bash
# Builds each kernels/vulkan/*.comp to SPIR-V in kernels/built, and validates that. With --check,
# it instead fails if the committed SPIR-V is stale.
#
# The compiler is installed with micromamba, in the user's cache.
set -euo pipefail

[[ $* == "" || $* == --check ]] || { echo "usage: $0 [--check]" >&2; exit 2; }

# The SPIR-V is reproducible only with this exact compiler.
compiler=16.6.0
tools=${XDG_CACHE_HOME:-$HOME/.cache}/trex/glslang-$compiler
[[ -x $tools/bin/glslang ]] ||
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
        "glslang=$compiler" spirv-tools

cd "$(dirname "$0")"
built=$(mktemp)
trap 'rm -f "$built"' EXIT

status=0
for source in *.comp; do
    module=built/${source%.comp}.spv
    "$tools/bin/glslang" --quiet --target-env vulkan1.3 -g0 "$source" -o "$built"
    "$tools/bin/spirv-val" --target-env vulkan1.3 "$built"
    if [[ $* != --check ]]; then
        cat "$built" >"../$module"
    elif ! cmp -s "$built" "../$module"; then
        echo "kernels/$module is stale: run kernels/vulkan/build.sh" >&2
        status=1
    fi
done
exit $status
