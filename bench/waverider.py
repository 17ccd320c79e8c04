"""Holds `smidge analyze waves` against a Waverider's own figures: waverider.py SMIDGE FOLDER

The folder has the buoy's half-hourly .raw files, which must follow one another, and its .his file.
"""
import csv
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import median

RATE = 1.28
BUOY_SECONDS = 1600  # behind each of its own rows
smidge, folder = sys.argv[1], Path(sys.argv[2])


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def analyze(logs):
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([smidge, "analyze", "waves", logs, "-o", out], check=True, capture_output=True)
        return list(csv.DictReader(open(f"{out}/waves.csv")))


def show(title, pairs):
    print(f"{title}: {len(pairs)} pairs")
    for name, column in (("hm0", 2), ("tp", 1)):
        ours, theirs = [float(row[name]) for row, _ in pairs], [own[column] for _, own in pairs]
        print(f"  {name}: medians {median(ours):.3f} and {median(theirs):.3f}; median difference "
              f"{median(abs(a - b) for a, b in zip(ours, theirs)):.3f}, "
              f"or {median(abs(a / b - 1) for a, b in zip(ours, theirs)):.2%}")


# A row holds the time, Tp, two directions, Tz and Hm0 in centimetres.
buoy = [(seconds(row[0]), float(row[1]), float(row[5]) / 100) for row in csv.reader(open(next(folder.glob("*.his"))))]
rows = analyze(folder)
show("Each file against the row written during it",
     [(row, own) for row in rows for own in buoy if 0 <= own[0] - seconds(row["time"]) < 1800])

samples = [(seconds(row["time"]) + i / RATE, line) for row in rows for i, line in enumerate(open(folder / row["file"]))]
covered = [own for own in buoy if samples[0][0] + BUOY_SECONDS <= own[0] <= samples[-1][0]]
with tempfile.TemporaryDirectory() as cuts:
    for i, (end, _, _) in enumerate(covered):
        Path(cuts, f"{i}.raw").write_text("".join(line for time, line in samples if end - BUOY_SECONDS <= time < end))
    show(f"The {BUOY_SECONDS} s before each row", list(zip(analyze(cuts), covered)))
