#!/usr/bin/env bash
# Runs a command with Mesa's software device, lavapipe, as the only Vulkan device. The validation
# layer is there to be asked for, and python3 has the gguf package.
#
# All are installed in the user's cache, with micromamba and pip.
set -euo pipefail

(($#)) || { echo "usage: $0 COMMAND [ARGUMENT]..." >&2; exit 2; }

mesa=26.2.3
gguf=0.19.0
tools=${XDG_CACHE_HOME:-$HOME/.cache}/trex/lavapipe-$mesa-gguf-$gguf

if [[ ! -e $tools/installed ]]; then
    rm -rf "$tools"
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
        "mesa-lavapipe=$mesa" libvulkan-loader vulkan-validation-layers >&2
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check "gguf==$gguf" >&2
    # Only the loader goes on the library path: the other libraries there would shadow the system's.
    mkdir "$tools/loader" "$tools/layers"
    ln -s ../lib/libvulkan.so.1 "$tools/loader"
    sed "s|\"libVkLayer|\"$tools/lib/libVkLayer|" \
        "$tools/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" >"$tools/layers/validation.json"
    touch "$tools/installed"
fi

export VK_DRIVER_FILES=$tools/share/vulkan/icd.d/lvp_icd.$(uname -m).json
export VK_LAYER_PATH=$tools/layers
export FAULTY_VULKAN_LOADER=$tools/lib/libvulkan.so.1
export LD_LIBRARY_PATH=$tools/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PATH=$tools/python/bin:$PATH
exec "$@"
