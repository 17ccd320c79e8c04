#!/usr/bin/env bash
# Installs what is missing and builds build/bin/smidge. With --tests, it builds the tests and benchmarks too.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <packaging/library-packages.txt
packages+=(
  g++ cmake ninja-build ca-certificates flatbuffers-compiler
  libcli11-dev libflatbuffers-dev libfast-float-dev libgemmlowp-dev libunicorn-dev
  gcc-arm-none-eabi libnewlib-arm-none-eabi mosquitto
)
command -v npm >/dev/null || packages+=(nodejs npm)
tests=OFF
if [ "${1:-}" = --tests ]; then
  packages+=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev clang openssl xz-utils slurmctld slurmd slurm-client)
  packages+=(qemu-system-arm qemu-user gcc-riscv64-unknown-elf)
  tests=ON
fi

scripts/install_packages.sh "${packages[@]}"
cmake --preset release -DSMIDGE_TESTS=$tests --log-level=WARNING
cmake --build --preset release --parallel "$(nproc)"
