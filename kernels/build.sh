#!/usr/bin/env bash
# Writes common/model.cuh from the Rust model, then builds each kernels/*/NAME.cu to built/NAME.ptx.
# It fails if a kernel spills or has a stack frame. Otherwise it notes in built/NAME.txt the PTX's
# hash, and the registers and shared memory of each kernel.
#
# With --check, it instead fails if the committed PTX is stale, or is not the one that was noted.
# That spares it ptxas, which takes nearly half of the time. `cargo test` checks model.cuh.
#
# Sources that are named, as in `build.sh wide.cu`, are the only ones built, and model.cuh is left
# alone. One whose name ends in _sm80.cu is built for compute capability 8.0, and any other for 7.5.
#
# Needs g++. The CUDA tools are taken from TREX_CUDA_TOOLS, or from a folder in the user's cache,
# and installed there with micromamba if they are absent.
set -euo pipefail
shopt -s nullglob

check=false
if [[ ${1-} == --check ]]; then
    check=true
    shift
fi
folder=$(realpath "$(dirname "$0")")
sources=()
for name in "$@"; do
    found=("$folder"/*/"${name##*/}")
    if [[ $name != *.cu || ! -f ${found[0]-} ]]; then
        echo "usage: $0 [--check] [SOURCE.cu]..." >&2
        exit 2
    fi
    sources+=("${found[0]}")
done

# The PTX is reproducible only with this exact compiler.
compiler=12.4.131
runtime=12.4.127
tools=$(realpath -m "${TREX_CUDA_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/trex/cuda-$compiler}")

fail() {
    echo "$0: $*" >&2
    exit 1
}

install_tools() {
    command -v micromamba >/dev/null ||
        fail "install micromamba, or set TREX_CUDA_TOOLS to a folder with bin/nvcc $compiler"
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
        "cuda-version=${compiler%.*}" "cuda-nvcc-tools=$compiler" "cuda-crt-dev_linux-64=$compiler" \
        "cuda-cudart-dev_linux-64=$runtime" "cuda-cuobjdump=$runtime" "cuda-nvdisasm=$runtime"
}

# A driver refuses PTX of a later version than its own, and 7.0 has all that the kernels use
# but one hint about padding, which is dropped.
compile() {
    local target=75
    [[ $1 != *_sm80.cu ]] || target=80
    nvcc -ptx -O3 -std=c++17 "-arch=compute_$target" -Werror all-warnings "$1" -o "$scratch/raw.ptx"
    sed -e 's/^\.version .*/.version 7.0/' -e '/\.pragma "used_bytes_mask/d' "$scratch/raw.ptx" >"$2"
}

# Prints what each kernel uses, and fails if one keeps anything in local memory.
check_resources() {
    ptxas -v "-arch=$2" "$1" -o "$scratch/out.cubin" 2>&1 | awk -v arch="$2" '
        /Function properties for/ { kernel = $NF; next }
        /bytes stack frame/ {
            if ($1 + $5 + $9 > 0) { $1 = $1; print kernel " on " arch ": FAILS with " $0; bad = 1 }
            next
        }
        /: Used / { sub(/.*: Used /, ""); print kernel " on " arch ": " $0; next }
        !/^ptxas info/ { print }
        END { exit bad }'
}

[[ -x $tools/bin/nvcc ]] || install_tools
export PATH=$tools/bin:$PATH
[[ $(nvcc --version) == *"V$compiler"* ]] || fail "$tools/bin/nvcc is not version $compiler"

cd "$folder"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if (($# == 0)); then
    $check || TREX_WRITE_HEADER=1 cargo test --quiet --package trex-compress --lib the_kernels_header_is_current
    sources=(*/*.cu)
fi

status=0
for source in "${sources[@]}"; do
    name=built/$(basename "$source" .cu)
    compile "$source" "$scratch/built.ptx"
    heading="sha256 $(sha256sum <"$scratch/built.ptx" | cut -d ' ' -f 1)"
    if ! $check; then
        cp "$scratch/built.ptx" "$name.ptx"
        passed=true
        for arch in sm_80 sm_90; do
            check_resources "$name.ptx" "$arch" || passed=false
        done >"$scratch/resources"
        cat "$scratch/resources"
        if $passed; then
            { echo "$heading"; cat "$scratch/resources"; } >"$name.txt"
        else
            status=1
        fi
    elif ! cmp -s "$scratch/built.ptx" "$name.ptx"; then
        echo "kernels/$name.ptx is stale: run kernels/build.sh" >&2
        status=1
    elif ! grep -qsx "$heading" "$name.txt"; then
        echo "kernels/$name.ptx has not passed the check for spills: run kernels/build.sh" >&2
        status=1
    else
        tail -n +2 "$name.txt"
    fi
done
exit $status
