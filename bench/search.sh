#!/usr/bin/env bash
# Times a search and the exhaustive one of the same grid, in CPU seconds with all child processes, and compares what
# they found. Usage: bench/search.sh [PROJECT [OPTION...]]
set -euo pipefail
root=$(dirname "$0")/..
[ $# -gt 0 ] || set -- "$root/bench/search.toml"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

TIMEFORMAT='%U %S'
for way in search exhaustive; do
  [ $way = search ] || set -- "$@" --exhaustive
  { time "${SMIDGE:-$root/build/bin/smidge}" search "$@" -o "$folder/$way" >/dev/null 2>&3; } 3>&2 2>"$folder/time"
  python3 - "$folder" $way <<'END'
import json, sys

folder, way = sys.argv[1:]
seconds = sum(map(float, open(f"{folder}/time").read().split()))
report = json.load(open(f"{folder}/{way}/search.json"))
score = report["score"]
chosen = report["recommended"]
repeated = [one for one in report["candidates"] if len(one.get("repeats", [])) == len(chosen["repeats"])]
means = [one["validation"][score]["mean"] for one in repeated]
print(f"{way}: {seconds:.1f} CPU s; best mean {score} {(min if score == 'rmse' else max)(means):.4f};"
      f" recommends number {chosen['number']}: {chosen['validation'][score]['mean']:.4f}, test {report['test'][score]:.4f}")
END
done
