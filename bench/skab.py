"""Scores a detector on SKAB as its authors do: one for each file, learnt from its first 400 rows and judged on the rest,
row by row, with F1 over all files together.

Usage: python skab.py SMIDGE FOLDER WINDOW [LINES OF THE MODEL TABLE ...]
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

LEARNT_ROWS = 400

smidge, folder, window, *settings = sys.argv[1:]
outcomes: Counter[tuple[bool, bool]] = Counter()
for path in sorted(Path(folder).glob("[ov]*/*.csv")):
    rows = list(csv.reader(path.open(), delimiter=";"))[1:]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # A build must have something to test on. Its own score is not used.
        parts = {"data/train/normal": rows[:LEARNT_ROWS], "data/test/normal": rows[LEARNT_ROWS:], "whole": rows}
        for part, own in parts.items():
            (scratch / part).mkdir(parents=True)
            (scratch / part / "log.csv").write_text("".join(",".join(row[1:9]) + "\n" for row in own))
        project = [f"[data]\npath = 'data'\nwindow = {window}\nhop = 1\n[model]\ntask = 'anomaly'", *settings]
        (scratch / "project.toml").write_text("\n".join(project))
        subprocess.run([smidge, "build", scratch / "project.toml", "-o", scratch / "out"], check=True, capture_output=True)
        answer = subprocess.check_output([smidge, "run", scratch / "out/model.smidge", scratch / "whole", "--json"])
    # A window speaks for its last row.
    for decision in json.loads(answer)["decisions"]:
        if (row := int(decision["end"]) - 1) >= LEARNT_ROWS:
            outcomes[float(rows[row][9]) > 0, decision["label"] == "anomaly"] += 1

found, missed, false, quiet = (outcomes[key] for key in [(True, True), (True, False), (False, True), (False, False)])
print(f"F1 {2 * found / (2 * found + missed + false):.3f}, false alarms {false / (false + quiet):.1%},", end=" ")
print(f"missed {missed / (missed + found):.1%}; always raising the alarm gives F1", end=" ")
print(f"{2 * (found + missed) / (2 * (found + missed) + false + quiet):.3f}")
