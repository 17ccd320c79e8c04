#!/usr/bin/env bash
# A folder may include only those above it in the table of docs/architecture.md.
set -euo pipefail
cd "$(dirname "$0")/.."

grep -rn '^#include "[a-z_]*/' src runtime --include='*.h' --include='*.cpp' | awk -F '[`/"]' '
  FILENAME == "docs/architecture.md" { if (/^\| `src\//) rank[$3] = FNR; next }
  {
    own = $1 == "src" ? $2 : "runtime"
    match($0, /"[a-z_]*\//)
    other = substr($0, RSTART + 1, RLENGTH - 2)
    if (own != "runtime" && !(own in rank)) faults = faults "src/" own " is not in the table of docs/architecture.md\n"
    else if (other in rank && (own == "runtime" || rank[other] > rank[own])) faults = faults $0 " reaches down the table of folders\n"
  }
  END { printf "%s", faults; exit faults != "" }' docs/architecture.md -
