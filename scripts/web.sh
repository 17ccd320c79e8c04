#!/usr/bin/env bash
# Runs one of web/package.json's scripts (lint, format or test), with the tools that its lock file pins.
set -euo pipefail
cd "$(dirname "$0")/../web"

[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
npm run --silent "$1" -- "${@:2}"
