"""Times the studio's answers, and the fleet's commands, on generated data: python3 bench/studio.py FOLDER [SCALE]

A scale of 1 is an hour of 48 kHz sound, 10,000 tables, and 1,000 nodes with a million reports of each kind.
"""
import json
import random
import resource
import sqlite3
import subprocess
import sys
import time
import urllib.parse
import urllib.request
import wave
from pathlib import Path

SMIDGE = str(Path(__file__).resolve().parent.parent / "build/bin/smidge")


def time_command(folder: Path, words: list[str], title: str = "") -> None:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    subprocess.run([SMIDGE, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    print(f"{title or ' '.join(words[:3]):<36}{1000 * (used() - start):8.0f} ms of CPU", flush=True)


def make_sound(folder: Path, scale: int) -> None:
    with wave.open(str(folder / "long.wav"), "wb") as sound:
        sound.setparams((1, 2, 48_000, 0, "NONE", ""))
        minute = random.randbytes(2 * 48_000 * 60)
        for _ in range(60 * scale):
            sound.writeframesraw(minute)


def make_tables(folder: Path, scale: int) -> None:
    rows = [f"{random.randrange(999)},{random.randrange(999)},{random.randrange(999)}\n" for _ in range(5000)]
    for number in range(10_000 * scale):
        file = folder / f"class{number % 5}" / f"{number}.csv"
        file.parent.mkdir(exist_ok=True)
        file.write_text("x,y,z\n" + "".join(random.choices(rows, k=128)))


def make_fleet(folder: Path, scale: int) -> None:
    count = 1000 * scale
    (folder / "model.toml").write_text('[data]\nsimulate = "motion"\n')
    for seed in "12":
        time_command(folder, ["build", "model.toml", "--epochs", "1", "--seed", seed, "-o", seed], "A model for the nodes")
    time_command(folder, ["fleet", "add", *(f"n{i}" for i in range(count)), "--model", "1/model.smidge"], "fleet add")
    with sqlite3.connect(folder / "fleet/fleet.sqlite") as database:
        database.execute("UPDATE nodes SET latitude = 37 + random() % 1000 / 1e4, longitude = random() % 1000 / 1e4")
        hours = [1_800_000_000 + 3600 * hour for hour in range(1000)]
        nodes = range(1, count + 1)
        database.executemany("INSERT INTO detections VALUES (?, ?, 0, ?, 0, 90, 1)", ((t, n, n % 4) for t in hours for n in nodes))
        database.executemany("INSERT INTO readings VALUES (?, ?, 0, ?, ?)", ((t, n, s, n % 50) for t in hours[-250:] for n in nodes for s in range(4)))
    for words in ("status", "export nodes", "export detections", "export events", "export readings", "deploy 2/model.smidge", "rollback"):
        time_command(folder, ["fleet", *words.split()])


def time_requests(folder: Path, requests: list[tuple[str, str, dict]]) -> None:
    with subprocess.Popen([SMIDGE, "studio", folder, "--json"], stdout=subprocess.PIPE) as studio:
        site, token = json.loads(studio.stdout.readline())["url"].split("?")

        def used() -> float:
            return time.clock_gettime(~studio.pid << 3 | 2)  # Linux's clock of that process's CPU time

        try:
            for title, route, query in requests:
                text = json.dumps(query)
                is_post = route == "labels"
                address = f"{site}api/{route}?{token}&with={'' if is_post else urllib.parse.quote(text)}"
                start = used()
                urllib.request.urlopen(address, text.encode() if is_post else None).read()
                print(f"{title:<36}{1000 * (used() - start):8.0f} ms of CPU", flush=True)
        finally:
            studio.terminate()


def main(root: Path, scale: int = 1) -> None:
    whole = {"file": "long.wav", "from": 0, "to": 48_000 * 3600 * scale, "columns": 1200, "channel": 0}
    close = {**whole, "to": 48_000 * 60}
    relabel = {"changes": [{"file": "class0/0.csv", "after": {"label": "new"}}]}
    week = {"fleet": "fleet", "seconds": 7 * 86_400}
    jobs = {
        make_sound: [("Open the sound", "recording", whole), ("Its whole waveform", "extremes", whole),
                     ("Its whole spectrogram, at first", "spectrogram", whole), ("and again", "spectrogram", whole),
                     ("A minute's spectrogram", "spectrogram", close), ("Start playing", "sound", {**close, "to": 48_000 * 30})],
        make_tables: [("Find models and results", "workspace", {}), ("List the tables", "recordings", {}), ("Split them", "split", {}),
                      ("Save the first label", "labels", relabel), ("Save another", "labels", relabel), ("List them again", "recordings", {})],
        make_fleet: [("The map", "fleet", week), ("A week's detections", "detections", week), ("A twin", "twin", {**week, "node": "n7"})],
    }
    for make, requests in jobs.items():
        folder = root / make.__name__.removeprefix("make_")
        folder.mkdir(parents=True)
        make(folder, scale)
        time_requests(folder, requests)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
