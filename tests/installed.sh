#!/usr/bin/env bash
# Installs the build in $1, and unpacks its Debian package. Moves both, and uses them as a stranger would.
set -euxo pipefail
build=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix first >/dev/null
mv first moved
if grep -rlF "$checkout/" moved; then exit 1; fi

cpack --config "$build/CPackConfig.cmake" -B debs -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
dpkg-deb --field debs/smidge_*.deb Depends | grep 'gcc-arm-none-eabi.*libunicorn'
dpkg-deb --extract debs/smidge_*.deb unpacked
PATH=$work/unpacked/usr/bin:$PATH
smidge new motion
if smidge new motion; then exit 1; fi
smidge build motion -o out
test -s out/firmware/model.cpp

# shellcheck source=packaging/completion/smidge.bash
source unpacked/usr/share/bash-completion/completions/smidge
offers() {
  COMP_WORDS=(smidge "$@")
  COMP_CWORD=$#
  _smidge smidge
  echo "${COMPREPLY[*]}"
}
[ "$(offers b)" = "build boards" ]
[ "$(offers new mo)" = motion ]
[ "$(offers fleet deploy --dry)" = --dry-run ]
[ "$(offers compile a.onnx --core m0)" = m0plus ]
[ "$(offers compile "")" = "" ]

cmake -S "$checkout/tests/consumer" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" --log-level=WARNING
cmake --build consumer
consumer/consumer motion/project.toml again
cmp out/model.smidge again/model.smidge
