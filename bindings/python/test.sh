#!/usr/bin/env bash
# Builds the wheel, installs it in a clean virtual environment, and runs mypy and the tests there.
# Arguments go to pytest. The tests compare with the command that `cargo test` has built.
set -euo pipefail
cd "$(dirname "$0")"
root=$(cd ../.. && pwd)
[[ -x $root/target/debug/trex ]] || (cd "$root" && cargo build --locked)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
export PATH=$work/venv/bin:$root/target/debug:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1

# The tests' inputs are small, so optimising would take longer than it saves.
CARGO_TARGET_DIR=$root/target/plain MATURIN_PEP517_ARGS="--profile dev --locked" \
    pip wheel --quiet --wheel-dir "$work" .
pip install --quiet --no-index "$work"/trex_compress-*-abi3-*.whl

# Before anything else is installed, to show that the wheel needs nothing.
python -I - "$root/README.md" "$work/README.md.trex" <<'END'
import pathlib, sys, trex
text = pathlib.Path(sys.argv[1]).read_bytes()
with trex.open(sys.argv[2], "wb") as archive:
    archive.write(text)
with trex.open(sys.argv[2]) as archive:
    assert archive.read() == text
END

pip install --quiet --no-compile --requirement tests/requirements.txt
mypy --cache-dir "$work/mypy"
mypy --cache-dir "$work/mypy" "$root/.ci/layers.py"
pytest -p no:cacheprovider tests "$@"
