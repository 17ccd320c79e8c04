#!/usr/bin/env bash
# Runs the C++ tests under the sanitizers of a preset, sanitize or threads. Further arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh libclang-rt-14-dev
cmake --preset "$1" --log-level=WARNING
cmake --build --preset "$1" --parallel "$(nproc)" --target smidge_tests
SMIDGE_SEEDS=1 ctest --preset "$@" --parallel "$(nproc)" --label-exclude script
