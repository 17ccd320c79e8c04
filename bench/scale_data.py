"""Times every command that takes data, on generated files: python3 bench/scale_data.py SMIDGE FOLDER [SCALE] [KIND...]

A scale of 1 is 10,000 small files of a kind, or 1 GB of sound. It needs GNU time, and 4 GB in FOLDER at a scale of 10.
Data that is already there is used again. Models come from a few files, so that they are the same at any scale.
"""
import datetime
import math
import random
import shutil
import subprocess
import sys
import wave
from pathlib import Path

CLASSES = 5
MINUTES_IN_GIGABYTE = 520


def write_sound(file: Path, samples: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(samples)


def write_table(file: Path, header: str, rows: list[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([header, *rows, ""]))


def make_tables(folder: Path, count: int) -> None:
    """128 rows of three axes each, in class folders. list.csv names them too."""
    rows = [",".join(f"{random.gauss(0, 1):.4f}" for _ in range(3)) for _ in range(5000)]
    names = [f"class{i % CLASSES}/{i}.csv" for i in range(count)]
    for name in names:
        write_table(folder / "all" / name, "x,y,z", random.choices(rows, k=128))
    write_table(folder / "list.csv", "file,label,group", [f"all/{name},{name[:6]},{i // 50}" for i, name in enumerate(names)])


def make_clips(folder: Path, count: int) -> None:
    """A quarter of a second each."""
    for i in range(count):
        write_sound(folder / "all" / f"class{i % CLASSES}" / f"{i}.wav", random.randbytes(8000))


def make_sound(folder: Path, count: int) -> None:
    """A minute each. After the first gigabyte they are links to it, so that the disk's speed does not count."""
    noise = random.randbytes(4_000_000)
    files = [folder / "all" / f"class{i % CLASSES}" / f"{i}.wav" for i in range(count)]
    for i, file in enumerate(files):
        if i < MINUTES_IN_GIGABYTE:
            write_sound(file, noise[2 * i : 2 * i + 1_920_000])
        else:
            file.hardlink_to(files[i % MINUTES_IN_GIGABYTE])


def make_days(folder: Path, count: int) -> None:
    """A day of hourly readings each, and 1,000 days at a station."""
    for i in range(count):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(i % 1000)
        rows = [f"{day} {hour:02}:00,{40 + hour + 9 * random.random():.1f},{random.random():.2f}" for hour in range(24)]
        write_table(folder / "all" / f"station{i // 1000}" / f"{day}.csv", "time,pm,wind", rows)


def make_seas(folder: Path, count: int) -> None:
    """Half an hour at 2.5 Hz each."""
    rows = [f"{math.sin(0.3 * i) + random.gauss(0, 0.2):.3f}" for i in range(4500 + count)]
    for i in range(count):
        write_table(folder / "all" / f"{i}.csv", "heave (m)", rows[i : i + 4500])


def jobs_on(kind: str, data: Path, model: Path, out: Path, scale: int) -> dict[str, list]:
    every = data / "all"
    usual = {"inspect": ["inspect", every], "build": ["build", every, "--epochs", 1, "-o", out],
             "eval": ["eval", model, every], "run": ["run", model, every, "-o", out / "run.csv"]}
    if kind == "tables":
        return {**usual, "inspect, by a list": ["inspect", data / "list.csv"],
                "simulate": ["simulate", "motion", "--recordings", 2000 * scale, "--seconds", 2, "-o", out / "simulated"]}
    if kind == "days":
        return {"learn": ["learn", every, "--forecast", "pm", "--horizon", 1]}
    if kind == "seas":
        return {"analyze waves": ["analyze", "waves", every, "--rate", 2.5, "-o", out]}
    return {**usual, "analyze soundscape": ["analyze", "soundscape", every, "-o", out / "indices.csv"],
            "analyze clusters": ["analyze", "clusters", model, every, "-o", out / "clusters.csv"]}


def time_command(smidge: str, title: str, arguments: list) -> None:
    result = subprocess.run(["time", "-f", "%U %S %M", smidge, *map(str, arguments)], capture_output=True, text=True)
    lines = result.stderr.splitlines()
    user, system, peak = map(float, lines[-1].split())
    refusal = "".join(line for line in lines if line.startswith("smidge:"))
    print(f"{title:<32}{user + system:8.2f} s{peak / 1024:7.0f} MB  {refusal}", flush=True)


KINDS = {"tables": (make_tables, 10_000), "clips": (make_clips, 10_000), "sound": (make_sound, MINUTES_IN_GIGABYTE),
         "days": (make_days, 10_000), "seas": (make_seas, 100)}


def time_kind(smidge: str, root: Path, kind: str, scale: int) -> None:
    make, count = KINDS[kind]
    data, few, out = root / f"{kind}{scale}", root / f"{kind}_few", root / "out"
    for folder, files in ((data, count * scale), (few, 50)):
        if not folder.exists():
            random.seed(1)
            make(folder, files)
    model = few / "model" / "model.smidge"
    jobs = jobs_on(kind, data, model, out, scale)
    if "run" in jobs and not model.exists():
        subprocess.run([smidge, "build", few / "all", "--epochs", "1", "-o", model.parent], check=True, capture_output=True)
    shutil.rmtree(out, ignore_errors=True)
    for title, arguments in jobs.items():
        time_command(smidge, f"{kind}: {title}", arguments)


def time_single_files(smidge: str, root: Path, scale: int) -> None:
    long = root / f"long{scale}.wav"
    if not long.exists():
        write_sound(long, random.randbytes(10_000_000) * 10 * scale)
    time_command(smidge, "single: features", ["features", long, "mfcc 13", "--window", "1s", "-o", root / "features.npy"])


def main(smidge: str, root: str, scale: str = "1", *kinds: str) -> None:
    for kind in kinds or [*KINDS, "single"]:
        if kind == "single":
            time_single_files(smidge, Path(root), int(scale))
        else:
            time_kind(smidge, Path(root), kind, int(scale))


if __name__ == "__main__":
    main(*sys.argv[1:])
