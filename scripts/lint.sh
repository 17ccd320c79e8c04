#!/usr/bin/env bash
# Checks the format, the shell scripts, the order of the folders, the web code, and all C++ with clang-tidy,
# whose compiler warnings count as errors.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh --tests # clang-tidy needs the compile commands and the generated headers
scripts/install_packages.sh git clang-format clang-tidy-22 shellcheck # older clang-tidys also search the libraries' headers, for three times as long
files() { git ls-files -z --cached --others --exclude-standard "$@"; }
files '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
scripts/check_includes.sh
scripts/web.sh lint
# What the build compiles: mostly files that include a whole folder's.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | sort -u | tr '\n' '\0' |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
