#!/usr/bin/env python3
"""Lays out the Bluetooth recordings of Paulino and Pessoa (doi:10.21227/92ba-e365) as i and q samples with a labels.csv.

    ble_layout.py SOURCE TARGET

SOURCE holds mapSmall_x?y?.csv, and an angles.csv with the columns file, beacon and azimuth_deg.
"""
import cmath
import csv
import itertools
import math
import sys
from pathlib import Path

ANTENNAS = 8
SNAPSHOTS = 4  # the whole rounds of the antennas in a packet
SAMPLE_TURN = cmath.exp(1j * math.pi / 4)  # the tone advances this far between the three samples of a slot


def slot_phasor(stored: list[int]) -> complex:
    """Phases are radians times 64, and those from 128 up wrapped round, so some of the low ones have two readings."""
    readings = [(value, value + 256) if -128 <= value <= -55 else (value,) for value in stored]
    sums = (
        sum(cmath.exp(1j * value / 64) / SAMPLE_TURN**i for i, value in enumerate(triple))
        for triple in itertools.product(*readings)
    )
    best = max(sums, key=abs)
    return best / abs(best)


def packet_rows(stored: list[int]) -> list[str]:
    """The antennas take turns, so the carrier's offset is found from slots a round apart, and taken off."""
    slots = [slot_phasor(stored[i : i + 3]) for i in range(0, len(stored), 3)]
    in_a_round = cmath.phase(sum(later / earlier for earlier, later in zip(slots, slots[ANTENNAS:]))) % math.tau
    steady = [1000 * slot * cmath.exp(-1j * in_a_round * i / ANTENNAS) for i, slot in enumerate(slots)]
    rounds = (steady[i * ANTENNAS : (i + 1) * ANTENNAS] for i in range(SNAPSHOTS))
    return [",".join(f"{round(value.real)},{round(value.imag)}" for value in one) for one in rounds]


def main(source: Path, target: Path) -> None:
    with open(source / "angles.csv", newline="") as file:
        angles = {(row["file"], row["beacon"]): row["azimuth_deg"] for row in csv.DictReader(file)}
    target.mkdir(parents=True)
    labels = ["file,label,first_row,last_row,group"]
    for path in sorted(source.glob("mapSmall_*.csv")):
        rows: list[str] = []
        with open(path, newline="") as file:
            for _time, beacon, *stored in csv.reader(file):
                rows += packet_rows([int(value) for value in stored])
                labels.append(f"{path.name},{angles[path.name, beacon]},{len(rows) - SNAPSHOTS + 1},{len(rows)},{path.stem}")
        header = ",".join(f"i{k},q{k}" for k in range(1, ANTENNAS + 1))
        (target / path.name).write_text("\n".join([header, *rows, ""]))
    (target / "labels.csv").write_text("\n".join([*labels, ""]))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
