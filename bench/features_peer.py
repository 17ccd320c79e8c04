"""Times librosa on what bench/features.cpp times: the log-mel spectrogram of 5 s, on one thread."""
import os
import time
import timeit

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import librosa
import numpy as np

for rate, bands, frame, hop in [(44100, 128, 2048, 512), (16000, 40, 512, 256)]:
    samples = np.random.default_rng(1).normal(0, 0.1, 5 * rate).astype(np.float32)
    # The filters are made once, as Smidge's are.
    filters = librosa.filters.mel(sr=rate, n_fft=frame, n_mels=bands)

    def log_mel() -> np.ndarray:
        power = np.abs(librosa.stft(samples, n_fft=frame, hop_length=hop, center=False)) ** 2
        return librosa.power_to_db(filters @ power, top_db=None)

    log_mel()
    seconds = min(timeit.repeat(log_mel, timer=time.process_time, number=10, repeat=30)) / 10
    print(f"{bands} bands at {rate} Hz: {1000 * seconds:.3f} ms")
