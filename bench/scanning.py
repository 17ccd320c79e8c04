"""Times `smidge run` on hours of simulated sound, beside librosa and TensorFlow Lite, in CPU seconds on one core.

Usage: python scanning.py SMIDGE FOLDER   (it needs GNU time, and 2 GB in FOLDER)

Both run the same front end and the same int8 layers; only the weights differ. The peer reads in blocks, is given its
mel filters ready made, computes each frame once, and is not charged for its imports or for loading its model.
"""

import os
import pathlib
import subprocess
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
import librosa
import numpy as np
import soundfile
import soxr
import tensorflow as tf

RATE, WINDOW, HOP = 16_000, 32_000, 14_336
BANDS, FRAME, STEP = 40, 512, 256
ROWS = (WINDOW - FRAME) // STEP + 1
# Filters, kernel and stride of a node-sized network.
CONVOLUTIONS = [
    (16, (3, 4), (1, 2)),
    (32, (3, 3), (2, 2)),
    (32, (3, 3), (2, 2)),
    (48, (3, 4), (2, 1)),
    (48, (3, 1), (1, 1)),
]
PITCHES = {"low": 700, "middle": 1500, "high": 3000, "none": 0}


def write_sound(path: pathlib.Path, seconds: int, rate: int, pitches: list[int], period: int) -> None:
    """Noise, with a pulsed tone in the first second of each period."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(list(path.name.encode()))
    t = np.arange(rate) / rate
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
        for _ in range(seconds // period):
            samples = 0.01 * random.standard_normal(period * rate, np.float32)
            samples[:rate] += 0.2 * np.sin(2 * np.pi * random.choice(pitches) * t) * np.sin(8 * np.pi * t) ** 2
            file.write(samples)


def build_smidge(smidge: str, folder: pathlib.Path) -> pathlib.Path:
    for name, pitch in PITCHES.items():
        for i in range(4):
            write_sound(folder / "calls" / name / f"{name}{i}.wav", 8, RATE, [pitch], 2)
    layers = [f"conv {n} {k[0]}x{k[1]} stride={s[0]}x{s[1]} batchnorm relu" for n, k, s in CONVOLUTIONS] + ["meanmax"]
    (folder / "project.toml").write_text(
        f"[data]\npath = 'calls'\nwindow = '{WINDOW}'\nhop = '{HOP}'\n[train]\nepochs = 20\n"
        f"[model]\nfeatures = ['logmel {BANDS} frame={FRAME} hop={STEP}']\nlayers = {layers}\n"
    )
    subprocess.run([smidge, "build", folder / "project.toml", "-o", folder / "out"], check=True, capture_output=True)
    return folder / "out" / "model.smidge"


def build_peer() -> tf.lite.Interpreter:
    layers = tf.keras.layers
    x = image = layers.Input((ROWS, BANDS, 1), batch_size=1)
    for filters, kernel, stride in CONVOLUTIONS:
        x = layers.Conv2D(filters, kernel, stride, activation="relu")(x)
    x = layers.GlobalAveragePooling2D()(x) + layers.Flatten()(layers.MaxPool2D(x.shape[1:3])(x))
    converter = tf.lite.TFLiteConverter.from_keras_model(tf.keras.Model(image, layers.Dense(len(PITCHES))(x)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: [[np.random.uniform(-80, 20, image.shape).astype(np.float32)]]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    interpreter = tf.lite.Interpreter(model_content=converter.convert(), num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def time_peer(interpreter: tf.lite.Interpreter, path: pathlib.Path) -> float:
    filters = librosa.filters.mel(sr=RATE, n_fft=FRAME, n_mels=BANDS)
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    scale, zero = given["quantization"]
    started = time.process_time()
    rate = soundfile.info(path).samplerate
    resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None  # as librosa.load does, but in blocks
    samples, rows, answers = np.zeros(0, np.float32), np.zeros((0, BANDS), np.int8), []
    for block in soundfile.blocks(path, 15 * rate, dtype="float32"):
        samples = np.concatenate([samples, resampler.resample_chunk(block) if resampler else block])
        power = np.abs(librosa.stft(samples, n_fft=FRAME, hop_length=STEP, center=False)) ** 2
        samples = samples[power.shape[1] * STEP :]
        levels = librosa.power_to_db(filters @ power, top_db=None).T
        rows = np.concatenate([rows, np.clip(np.rint(levels / scale) + zero, -128, 127).astype(np.int8)])
        while len(rows) >= ROWS:
            interpreter.set_tensor(given["index"], rows[None, :ROWS, :, None])
            interpreter.invoke()
            answers.append(interpreter.get_tensor(taken["index"]).argmax())
            rows = rows[HOP // STEP :]
    return time.process_time() - started


def time_smidge(smidge: str, model: pathlib.Path, path: pathlib.Path) -> tuple[float, float]:
    """CPU seconds of the whole command, and its peak memory in MB. A fork of this program would start out as large."""
    command = ["time", "-f", "%U %S %M", smidge, "run", model, path, "-o", model.parent / "detections.csv"]
    user, system, peak = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()[-3:]
    return float(user) + float(system), int(peak) / 1024


def main() -> None:
    smidge, folder = sys.argv[1], pathlib.Path(sys.argv[2])
    model, interpreter = build_smidge(smidge, folder), build_peer()
    for hours, rate, ending in [(1, 16_000, "wav"), (10, 16_000, "wav"), (1, 16_000, "flac"), (1, 48_000, "wav")]:
        path = folder / f"{hours}h_{rate}.{ending}"
        write_sound(path, 3600 * hours, rate, list(PITCHES.values()), 10)
        runs = [(*time_smidge(smidge, model, path), time_peer(interpreter, path)) for _ in range(3)]
        own, peak, peer = np.min(runs, axis=0)
        print(f"{path.name:15} smidge {own:5.2f} s, {peak:3.0f} MB   peer {peer:5.2f} s   gain {peer / own:.1f}")


main()
