#!/usr/bin/env bash
# Checks and times a prebuilt trex on the first CUDA device, or with --vulkan the first Vulkan one,
# and prints JSON lines. It needs no network and no cargo, and exits with 1 if anything fails.
#
# Give it a large text file. Without one it makes 256 MB of log lines. It needs room in TMPDIR for
# twice the file.
set -euo pipefail

gpu=cuda levels=(5 8 9)
if [[ ${1-} == --vulkan ]]; then
    gpu=vulkan levels=(9)
    shift
fi
[[ $# == [12] ]] || { echo "usage: $0 [--vulkan] TREX [FILE]" >&2; exit 2; }
trex=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

make_sample() {
    awk 'BEGIN {
        count = split("lane wave block table learns codes reads frame index from into the a of", words)
        for (line = 0; bytes < 256e6; line++) {
            text = sprintf("%d host%d", line, rand() * 40)
            for (left = 4 + int(rand() * 9); left > 0; left--)
                text = text " " words[1 + int(rand() * rand() * count)]
            print text
            bytes += length(text) + 1
        }
    }'
}

# Times one run of trex from INPUT to OUTPUT, which must then equal EXPECTED unless that is empty.
measure() {
    local step=$1 level=$2 device=$3 input=$4 output=$5 expected=$6 passed=true start end
    start=$(date +%s%N)
    "$trex" "$step" "-$level" --plan wide --device "$device" <"$input" >"$output" || passed=false
    end=$(date +%s%N)
    [[ -z $expected ]] || cmp -s "$output" "$expected" || passed=false
    $passed || status=1
    local microseconds=$(((end - start) / 1000 + 1))
    printf '{"step":"%s","level":%d,"device":"%s","passed":%s,' "$step" "$level" "$device" "$passed"
    printf '"bytes":%d,"output_bytes":%d,"milliseconds":%d,"mb_per_second":%d}\n' \
        "$bytes" "$(wc -c <"$output")" $((microseconds / 1000)) $((bytes / microseconds))
}

# The selftest also fills the driver's cache of compiled kernels, so the timings leave that out.
"$trex" devices --json
"$trex" selftest --json --device "$gpu" || status=1

file=${2:-$scratch/sample}
[[ $# == 2 ]] || make_sample >"$file"

# A small file means a quick run, so it is tuned briefly and for its own few lanes.
bytes=$(wc -c <"$file")
tuning=(--seconds 40)
((bytes >= 32000000)) || tuning=(--seconds $((bytes / 1000000)) --lanes $((bytes / 32000 + 2)))
export TREX_CACHE=$scratch/cache
"$trex" tune --json --device "$gpu" "${tuning[@]}" || status=1

for level in "${levels[@]}"; do
    # The CPU would take hours over a large file at this level.
    if ((level == 9)); then
        head -c 32000000 "$file" >"$scratch/start"
        file=$scratch/start
    fi
    bytes=$(wc -c <"$file")
    measure compress "$level" cpu "$file" "$scratch/cpu.trex" ""
    measure compress "$level" "$gpu" "$file" "$scratch/output" "$scratch/cpu.trex"
    measure decompress "$level" "$gpu" "$scratch/cpu.trex" "$scratch/output" "$file"
done
exit $status
