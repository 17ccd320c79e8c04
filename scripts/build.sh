#!/usr/bin/env bash
# Installs what is missing and builds build/bin/smidge. With --tests, it builds the tests and benchmarks too.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  g++ cmake ninja-build pkg-config
  libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libxxhash-dev
  libflatbuffers-dev flatbuffers-compiler libcsv-dev libfast-float-dev libhowardhinnant-date-dev
  libsndfile1-dev libsoxr-dev libmatio-dev libutf8proc-dev libzip-dev
  libonnx-dev libprotobuf-dev libeigen3-dev libtbb-dev libgemmlowp-dev
  libasound2-dev libmosquitto-dev libsodium-dev libsqlite3-dev mosquitto
  libcpp-httplib-dev ca-certificates
  libunicorn-dev gcc-arm-none-eabi libnewlib-arm-none-eabi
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
