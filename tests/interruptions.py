#!/usr/bin/env python3
"""Kills each command that writes, and refuses it room: interruptions.py BUILD [ROUNDS [SMALL_DISK]]

Afterwards its folder must hold exactly what it held before, or exactly what the command makes. Room is refused by a limit
on the size of files, or by filling SMALL_DISK, a folder on a file system of some megabytes.
"""
import contextlib
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = '[data]\npath = "motion"\nrate = 100\n[model]\nfeatures = []\nlayers = {}\n[train]\nepochs = 2\nseed = {}\n'
SETUP = [
    "simulate motion --recordings 4 --seconds 6 -o motion",
    "simulate calls --recordings 4 --seconds 4 -o calls",
    *(f"simulate {name} --seed {n} -o {name.split()[0]}{n}" for n in (1, 2) for name in
      ("waves --recordings 1", "air --stations 1 --days 30", "array --capture wide --bursts 8")),
    *(f"build build{n}.toml -o model{n}" for n in (1, 2)),
    "build calls --epochs 1 --window 1s -o listener",
    "simulate array --bursts 300 -o bursts",
    "build bursts --epochs 1 -o finder",
]
# With {n} as 1 each makes the earlier results in OUT, and as 2 replaces them.
COMMANDS = [
    "build build{n}.toml -o OUT",
    "search search{n}.toml -o OUT",
    "compile model{n}/model.smidge --core m0plus --no-verify --package cmake -o OUT",
    "learn air{n} --forecast PM2.5 -o OUT",
    "simulate motion --recordings 2 --seed {n} -o OUT",
    "run model{n}/model.smidge motion -o OUT/decisions.csv",
    "features motion/walk/simulated00{n}.csv statistics --window 20 -o OUT/features.npy",
    "analyze waves waves{n} --rate 4 -o OUT",
    "analyze directions finder/model.smidge array{n}/simulated_wideband.npy -o OUT",
    "analyze soundscape calls/piper/simulated00{n}.wav -o OUT/indices.csv",
    "analyze clusters listener/model.smidge calls/piper/simulated00{n}.wav calls/triller -o OUT/clusters.csv",
    ("table --segments 8 -o OUT", "table --segments 16 -o OUT"),
    "new motion OUT/project{n}",
    "fleet add node{n} --model model1/model.smidge --fleet OUT",
    ("fleet add node --model model1/model.smidge --fleet OUT", "fleet deploy model2/model.smidge --fleet OUT"),
]


def contents(folder):
    """Drafts, which are hidden, a search's finished jobs, and models that no node is given are no part of the results."""
    found = {}
    for file in sorted(folder.rglob("*")):
        if file.name == "fleet.sqlite":
            with contextlib.closing(sqlite3.connect(file)) as database:
                found[file] = [line for line in database.iterdump() if not re.match('INSERT INTO "(contents|labels)"', line)]
                found[file] += database.execute("SELECT bytes FROM installs JOIN contents ON id IN (file, image)")
        elif file.is_file() and not file.name.startswith((".", "fleet.sqlite")) and "work" not in file.relative_to(folder).parts:
            found[file] = file.read_bytes()
    return found


def start(command, **options):
    return subprocess.Popen(["smidge", *command.split()], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True, **options)


def succeed(command):
    process = start(command)
    output = process.communicate()[0]
    assert process.returncode == 0, f"{command}: {output.decode()}"


def kill(command, out, seconds):
    """At a random moment; or without `seconds`, at one soon after it starts to write."""
    process = start(command)
    while seconds is None and process.poll() is None and not any(out.glob(".*-part")):
        pass
    time.sleep(random.uniform(0, seconds or 0.004))
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()  # until any child has ended too


def starve(command, room, small_disk):
    if small_disk:
        ballast = Path(small_disk, "ballast")
        ballast.write_bytes(bytes(max(shutil.disk_usage(small_disk).free - room, 0)))
    process = start(command, preexec_fn=None if small_disk else lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    output = process.communicate()[0].decode()
    if small_disk:
        ballast.unlink()
    assert process.returncode == 0 or (process.returncode == 1 and "smidge: " in output), f"{command}: {output}"
    return process.returncode == 0


def disturb(commands, out, rounds, small_disk):
    first, second = (one.replace("OUT", str(out)) for one in commands)
    succeed(first)
    earlier = contents(out)
    shutil.copytree(out, "earlier")
    began = time.monotonic()
    succeed(second)
    seconds = time.monotonic() - began
    later = contents(out)
    assert earlier and later != earlier, second
    largest = max(file.stat().st_size for file in later)
    for trial in range(3 * rounds):
        shutil.rmtree(out)
        shutil.copytree("earlier", out)
        allowed = [earlier, later]
        if trial % 3 < 2:
            kill(second, out, seconds if trial % 3 else None)
        else:
            allowed = [later if starve(second, random.randrange(largest), small_disk) else earlier]
        found = contents(out)
        # Where nothing is replaced, some of the new files may be there, each of them whole.
        only_adds = trial % 3 < 2 and all(later.get(file) == content for file, content in [*earlier.items(), *found.items()])
        assert found in allowed or (only_adds and found.keys() >= earlier.keys()), f"trial {trial} damaged the results of: {second}"
    if found == earlier:
        succeed(second)
        assert contents(out) == later, second
    shutil.rmtree(out)
    shutil.rmtree("earlier")


def main(build, rounds="1", small_disk=None):
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TMPDIR=folder, PATH=f"{os.path.abspath(build)}/bin:{os.environ['PATH']}")
        os.chdir(folder)
        for n in (1, 2):
            Path(f"build{n}.toml").write_text(PROJECT.format('["dense 4"]', n))
            Path(f"search{n}.toml").write_text(PROJECT.format('[["dense 4"], ["dense 8"]]', n) + "[search]\nrepeats = 1\n")
        for command in SETUP:
            succeed(command)
        for command in COMMANDS:
            pair = command if isinstance(command, tuple) else [command.format(n=n) for n in (1, 2)]
            print(pair[1], flush=True)
            disturb(pair, Path(small_disk or folder, "out"), int(rounds), small_disk)


if __name__ == "__main__":
    main(*sys.argv[1:])
