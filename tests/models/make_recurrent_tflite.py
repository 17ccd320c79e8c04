"""Makes small recurrent TensorFlow Lite models, as make_tflite.py does others.

Usage: python make_recurrent_tflite.py FOLDER [SEED]. The files here are from TensorFlow 2.19.1, Keras 3.15.1 and
seed 0.
"""

import pathlib
import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import layers as L
from make_tflite import Shape, chain, quantize, save
from tensorflow.python.keras.layers import recurrent as old

EVERY = {"return_sequences": True}


def other_cell(x):
    """A GRU as no Keras layer writes it: one matrix for two gates, the update gate's other sense, and time backwards."""
    gates, from_input, from_state = (np.random.randn(*shape).astype("float32") for shape in ((7, 8), (3, 4), (4, 4)))

    def step(time, state):
        row = tf.gather(x, time, axis=1)
        reset, update = tf.split(tf.sigmoid(tf.concat([state, row], 1) @ gates - 0.3), 2, 1)
        return time - 1, state + (tf.tanh((state @ from_state) * reset + row @ from_input) - state) * update

    return tf.while_loop(lambda time, _: time >= 0, step, (x.shape[1] - 1, tf.zeros((1, 4))))[1]


def fused(units: int, time_major: bool = False, go_backwards: bool = False) -> Callable:
    """An LSTM marked as Keras 2 marks it, which the converter replaces with its fused operator."""
    marks = {"api_implements": f"lstm_{np.random.randint(1 << 30)}", "time_major": time_major, "go_backwards": go_backwards}

    @tf.function(experimental_attributes=marks)
    def lstm(x, hidden, cell, weights, state_weights, bias):
        steps = []
        for row in tf.unstack(x, axis=0 if time_major else 1)[:: -1 if go_backwards else 1]:
            admit, keep, candidate, show = tf.split(row @ weights + hidden @ state_weights + bias, 4, 1)
            cell = tf.sigmoid(keep) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
            hidden = tf.sigmoid(show) * tf.tanh(cell)
            steps.append(hidden)
        return hidden, tf.stack(steps, 0 if time_major else 1), hidden, cell, tf.constant(0.0)

    def apply(x):
        zeros = tf.zeros((x.shape[1 if time_major else 0], units))
        shapes = (x.shape[2], 4 * units), (units, 4 * units), (4 * units,)
        return lstm(x, zeros, zeros, *(tf.constant(np.random.uniform(-1, 1, shape), "float32") for shape in shapes))[1]

    return apply


def models() -> dict[str, tuple[list[Shape], Callable, str]]:
    """By name: the inputs' shapes, the network, and its forms."""
    return {
        "loop_stacked": ([(9, 3)], chain(L.GRU(5, **EVERY), L.LSTM(3, use_bias=False, **EVERY), L.GRU(4, use_bias=False), L.Dense(2)), "f"),
        "loop_both_ways": ([(7, 2)], chain(L.Bidirectional(L.LSTM(3, **EVERY)), L.Bidirectional(L.GRU(2))), "f"),
        "loop_one_step": ([(1, 4)], chain(L.LSTM(3, **EVERY), L.GRU(1, go_backwards=True, **EVERY)), "f"),
        "loop_old_keras": ([(6, 1)], chain(old.GRU(3, reset_after=True, recurrent_activation="sigmoid", go_backwards=True, **EVERY), old.LSTM(2, recurrent_activation="sigmoid")), "f"),
        "loop_repeated": ([(4, 2)], chain(L.GRU(3, dropout=0.2, recurrent_dropout=0.1), L.RepeatVector(3), L.LSTM(2, **EVERY)), "f"),
        "loop_other_cell": ([(5, 3)], other_cell, "f"),
        "unrolled_cells": ([(3, 2)], chain(L.SimpleRNN(3, **EVERY), L.GRU(2, reset_after=False, **EVERY), L.LSTM(2, activation="relu")), "f"),
        "unrolled_states": ([(3, 2)], lambda x, a=L.GRU(2, **EVERY), b=L.LSTM(2, return_state=True): b(a(x, initial_state=x[:, 0])), "f"),
        "fused_stacked": ([(9, 3)], chain(fused(5), fused(3), lambda x: x[:, -1]), "f8"),
        "fused_both_ways": ([(7, 2)], lambda x: tf.concat([fused(3)(x), tf.reverse(fused(3, go_backwards=True)(x), [1])], 2), "f"),
        "fused_time_major": ([(5, 2)], chain(lambda x: tf.reshape(x, (5, 2, 1)), fused(3, time_major=True)), "f"),
    }


def convert(network: Callable, form: str, samples: list[list[np.ndarray]]) -> bytes:
    function = tf.function(network).get_concrete_function(*(tf.TensorSpec(x.shape) for x in samples[0]))
    for weight in function.variables:
        if weight.dtype.is_floating:
            weight.assign(weight * 1.5 + np.random.uniform(-0.3, 0.3, weight.shape))
    module = tf.Module()
    module.weights = list(function.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    return quantize(converter, form, samples)


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    keras.utils.set_random_seed(seed)
    for name, (shapes, network, forms) in models().items():
        samples = [[np.random.randn(1, *shape).astype("float32") for shape in shapes] for _ in range(16)]
        network(*map(tf.constant, samples[0]))
        for form in forms:
            save(folder / f"{name}_{'f32' if form == 'f' else 'int8'}", convert(network, form, samples), samples)
