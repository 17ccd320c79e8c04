"""Times pandas.read_csv on each file named. With --write DIR, it first writes three typical logs there."""
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

files = [Path(name) for name in sys.argv[1:] if name != "--write"]
if "--write" in sys.argv:
    folder, rows = files.pop(0), 1_000_000
    folder.mkdir(parents=True, exist_ok=True)
    values = np.random.default_rng(1).normal(size=(rows, 6))
    reals = pd.DataFrame(values.round(4), columns="ax ay az gx gy gz".split())
    (reals * 2000).astype(int).to_csv(folder / "counts.csv", index=False)
    reals.set_axis(pd.Index(np.arange(rows) / 100, name="time")).to_csv(folder / "reals.csv")
    reals.set_axis(pd.date_range("2024-01-01", periods=rows, freq="10ms", name="time")).to_csv(folder / "dated.csv")
    files += [folder / f"{name}.csv" for name in ("counts", "reals", "dated")]

for file in files:
    times = []
    for _ in range(5):
        start = time.process_time()
        pd.read_csv(file)
        times.append(time.process_time() - start)
    print(f"{file.stem}: {1000 * np.median(times):.1f} ms of processor time")
