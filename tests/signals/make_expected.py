"""Makes the files in this folder, with librosa 0.11 and SciPy. Run it from here."""
import librosa
import numpy as np
import scipy.signal

RATE = 16000
LENGTH = 1024

# A tone in noise 40 dB below it, at 0, -40 and -80 dBFS, and then silence.
time = np.arange(LENGTH) / RATE
tone = np.sin(2 * np.pi * 1234.5 * time) + np.random.default_rng(1).normal(0, 0.01 / np.sqrt(2), LENGTH)
cases = np.array([np.round(32767 * gain * tone / np.abs(tone).max()) for gain in (1, 1e-2, 1e-4, 0)], dtype=np.int16)
np.save("tone.npy", cases)
real = cases / 32768.0


def save(name: str, values: np.ndarray) -> None:
    np.save(f"{name}.npy", np.ascontiguousarray(values, dtype=np.float32))


def log_mel(frame: int = 512, **settings) -> np.ndarray:
    power = librosa.feature.melspectrogram(y=real, sr=RATE, n_fft=frame, hop_length=256, center=False, **settings)
    return librosa.power_to_db(power, top_db=None)


save("logmel", log_mel(n_mels=40).swapaxes(1, 2))
save("logmel_htk", log_mel(1024, n_mels=24, htk=True, norm=None, fmin=100, fmax=7000, window="hamming").swapaxes(1, 2))
save("mfcc", librosa.feature.mfcc(S=log_mel(n_mels=40), n_mfcc=13).swapaxes(1, 2))
stft = librosa.stft(real, n_fft=64, hop_length=512, center=False)
save("spectrogram", librosa.power_to_db(np.abs(stft) ** 2, top_db=None).swapaxes(1, 2))


def settled(sections: np.ndarray) -> np.ndarray:
    return scipy.signal.sosfilt(sections, real[1], zi=scipy.signal.sosfilt_zi(sections) * real[1, 0])[0][:200]


save("lowpass", settled(scipy.signal.butter(5, 1000, fs=RATE, output="sos")))
save("highpass", settled(scipy.signal.butter(4, 2000, "highpass", fs=RATE, output="sos")))
save("notch", settled(scipy.signal.tf2sos(*scipy.signal.iirnotch(1234.5, 5, fs=RATE))))
save("fir", np.convolve(real[1], scipy.signal.firwin(31, 1500, fs=RATE), "valid")[:200])
