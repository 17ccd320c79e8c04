#!/usr/bin/env bash
# Builds and runs the tests. Any arguments go to ctest, such as -R Splitting; without any, the studio is tested too.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh --tests
scripts/install_packages.sh iverilog yosys chromium fonts-inter python3 dpkg-dev file
[ -d ../shared ] || echo "There is no ../shared folder, so the tests on real data and models will be skipped."
ctest --preset release --parallel "$(nproc)" "$@"
[ $# -gt 0 ] || scripts/web.sh test
