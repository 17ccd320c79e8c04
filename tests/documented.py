#!/usr/bin/env python3
"""Runs the smidge commands that one page shows, in order and as written: documented.py BUILD PAGE

Files that a page takes for granted are simulated. Training is cut short.
"""
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent

# These need hardware, a broker, somebody's data or minutes, or never end. Only their commands and options are checked.
NOT_RUN = re.compile(r"/dev/|--microphone|--broker|--slurm|smidge studio|&$|hapt|activities|ceiling-fan|FOLDER|paper.toml")

MOTION = "smidge simulate motion --recordings 5 --seconds 10 -o {0}"
CALLS = "smidge simulate calls --recordings 5 --seconds 6 -o {0}"
MODEL = " && smidge build .for-model --epochs 1 -o $(dirname {0})"
WRIST = MOTION.format(".for-model") + MODEL + " --rate 100"
COPY = f"cp {shlex.quote(str(CHECKOUT))}/tests/models/"
INPUTS = {
    "recordings": MOTION,
    "new-recordings": MOTION + " --seed 2",
    "healthy": MOTION.format(".all") + " && mv .all/walk {0}",
    "season": CALLS,
    "call.wav": CALLS.format(".all") + " && cp .all/piper/*001.wav {0}",
    "logs": "smidge simulate air --stations 2 --days 60 -o {0}",
    "cases.npy": COPY + "torch_signal.in.npy {0}",
    "model.onnx": COPY + "torch_signal.onnx {0}",
    "model.tflite": COPY + "odd_conv1d_int8.tflite {0}",
    "out/model.smidge": WRIST,
    "better/model.smidge": WRIST + " --seed 2",
}
INPUTS |= {"sound.wav": INPUTS["call.wav"], "MODEL.tflite": INPUTS["model.tflite"], "model.smidge": INPUTS["out/model.smidge"]}
SOUND = {"recordings": CALLS, "out/model.smidge": CALLS.format(".for-model") + MODEL}
INPUTS_BY_PAGE = {
    "docs/season.md": SOUND,
    "docs/sound.md": SOUND,
    "examples/frogs/README.md": SOUND,
    "docs/waves.md": {"logs": "smidge simulate waves --recordings 60 -o {0}"},
}


def shell(command):
    print("$", command, flush=True)
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


def shorten(project):
    text = re.sub(r"(?m)^(epochs|finalists) = .*\n", "", project.read_text())
    text = re.sub(r"(?m)^bursts = .*", "bursts = 1000", text)
    text = re.sub(r"(?m)^((?:vary.width|resample|board|snr|antennas|resolution) = \[[^,]*,[^,]*),.*", r"\1]", text)
    text = re.sub(r"(?m)^repeats = .*", "repeats = 1\nfinalists = 2", text)
    text = text if "[train]\n" in text else text + "\n[train]\n"
    project.write_text(text.replace("[train]\n", "[train]\nepochs = 2\n"))


def check_words(command):
    words = command.split()
    help_text = subprocess.check_output(["smidge", *words[1 : 3 if words[1] == "fleet" else 2], "--help"], text=True)
    for option in re.findall(r"(?<=[ \[])--?[a-z][a-z-]*", command):
        assert re.search(rf"[ ,]{option}[ ,]", help_text), f"{option} is no option of: {command}"


def main(build, page):
    text = (CHECKOUT / page).read_text().replace("\\\n", " ")
    commands = [re.sub(r" +# .*", "", line) for line in re.findall(r"(?m)^    +(?:build/bin/)?(smidge .*)", text)]
    assert commands
    inputs = INPUTS | INPUTS_BY_PAGE.get(page, {})
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, PATH=f"{build}/bin:{os.environ['PATH']}")
        shutil.copytree(CHECKOUT / "examples", "examples")
        for project in Path("examples").glob("*/*.toml"):
            shorten(project)
        for command in commands:
            if NOT_RUN.search(command):
                check_words(command)
                continue
            for word in re.sub(r" (-o|--clips) \S+", "", command).split():
                name = word.rstrip("/")
                if name in inputs and not Path(name).exists():
                    shell(inputs[name].format(name))
            shell(command + " --epochs 2" * command.startswith("smidge build"))


if __name__ == "__main__":
    main(*sys.argv[1:])
