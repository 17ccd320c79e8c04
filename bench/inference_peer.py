"""Microseconds a run in TensorFlow Lite, with its default delegate (XNNPACK), on one thread.

Usage: python inference_peer.py MODEL.tflite...
"""

import pathlib
import sys
import time
import timeit

import tensorflow as tf

for name in sys.argv[1:]:
    interpreter = tf.lite.Interpreter(name, num_threads=1)
    interpreter.allocate_tensors()
    seconds = min(timeit.repeat(interpreter.invoke, timer=time.process_time, number=50, repeat=30)) / 50
    print(f"{pathlib.Path(name).stem:26}{seconds * 1e6:10.1f}")
