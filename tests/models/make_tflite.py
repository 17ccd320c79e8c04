"""Makes small TensorFlow Lite models with random weights, and the reference kernels' outputs for random inputs.

Usage: python make_tflite.py FOLDER [SEED]. The files here are from TensorFlow 2.19.1, Keras 3.15.1 and seed 0.
"""

import pathlib
import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import layers as L
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

CASES = 4
Shape = tuple[int, ...]


def chain(*steps: Callable) -> Callable:
    def apply(x):
        for step in steps:
            x = step(x)
        return x

    return apply


def head(classes: int) -> Callable:
    return chain(L.Flatten(), L.Dense(classes, activation="softmax"))


def separable(filters: int, kernel: int, stride: int = 1) -> Callable:
    depthwise = L.DepthwiseConv2D(kernel, stride, "same")
    return chain(depthwise, L.BatchNormalization(), L.ReLU(6), L.Conv2D(filters, 1), L.ReLU(6))


def residual(x):
    x = L.Conv2D(7, 3, padding="same", activation="relu")(x)
    y = L.Conv2D(7, 3, padding="same")(L.Conv2D(13, 3, padding="same", activation="relu")(x))
    return head(5)(L.AveragePooling2D(3, 2, "same")(L.ReLU()(x + y)))


def inception(x):
    pooled = L.MaxPool2D(3, 1, "same")(x)
    branches = [L.Conv2D(3, 1)(x), L.Conv2D(5, 3, padding="same", activation="relu")(x), L.Conv2D(5, 1)(pooled)]
    return head(3)(L.GlobalMaxPool2D()(L.Conv2D(13, 2, activation="relu")(L.Concatenate()(branches))))


def excited(x):
    x = L.Conv2D(13, 3, 2, "same", activation="hard_swish")(x)
    gate = L.Dense(13, activation="sigmoid")(L.Dense(5, activation="relu")(L.GlobalAveragePooling2D(keepdims=True)(x)))
    return head(3)(L.GlobalAveragePooling2D()(separable(7, 5)(x * gate)))


def causal(x):
    for dilation in (1, 2, 4):
        y = L.Conv1D(7, 3, dilation_rate=dilation, padding="causal", activation="relu")(x)
        x = y if dilation == 1 else x + y
    return L.Dense(3)(x[:, -1])


def moves(x):
    a, b = keras.ops.split(L.ZeroPadding2D(((1, 0), (2, 1)))(x), 2, axis=3)
    c = L.Permute((2, 3, 1))(L.Concatenate(1)([a, b[:, ::-2]]))
    return [L.Cropping2D(((1, 2), (0, 1)))(c), keras.ops.mean(c, (1, 3)), keras.ops.max(c, 2), keras.ops.stack([a, b], 2)]


def broadcasts(a, b):
    by_row = np.linspace(-1, 2, 5, dtype="float32").reshape(5, 1, 1)
    return [(a - b) * by_row + 0.5, 2.0 - a * b, L.LeakyReLU(0.2)(a) / 3.0, L.Activation("tanh")(b), L.Lambda(lambda x: tf.argmax(x, 2))(a)]


def models() -> dict[str, tuple[list[Shape], Callable, str]]:
    """By name: the inputs' shapes, the network, and its forms (f float32, 8 int8, 6 int16x8, u uint8 ends, e float ends)."""
    relu = {"activation": "relu"}
    return {
        "odd_conv1d": ([(61, 3)], chain(L.Conv1D(13, 5, **relu), L.MaxPool1D(2), L.Conv1D(7, 4, 2, "same", **relu), head(5)), "f86"),
        "odd_conv2d": ([(19, 17, 3)], chain(L.Conv2D(5, 3, 2, "same", **relu), L.Conv2D(13, (2, 4), **relu), L.MaxPool2D(3, 2, "same"), head(7)), "f86"),
        "odd_mono": ([(31, 13, 1)], chain(L.Conv2D(7, (5, 3), **relu), L.MaxPool2D(), L.Conv2D(5, 3, **relu), L.AveragePooling2D(2), head(3)), "8u"),
        "odd_dense": ([(131,)], chain(L.Dense(37, **relu), L.Dense(13, "tanh", use_bias=False), L.Dense(3, "sigmoid")), "f86e"),
        "odd_separable": ([(17, 15, 5)], chain(separable(13, 3), separable(7, 3, 2), separable(5, 5), L.GlobalAveragePooling2D(), head(3)), "f86"),
        "odd_separable1d": ([(97, 7)], chain(L.SeparableConv1D(13, 7, **relu), L.SeparableConv1D(5, 9, 2, **relu), L.GlobalAveragePooling1D(), head(5)), "8"),
        "odd_multiplier": ([(13, 11, 3)], chain(L.DepthwiseConv2D(3, depth_multiplier=5, **relu), L.DepthwiseConv2D(2, dilation_rate=2, padding="same"), L.Conv2D(3, 1), head(3)), "f8"),
        "odd_groups": ([(11, 9, 6)], chain(L.Conv2D(14, 3, groups=2, **relu), L.Conv2D(5, 3, dilation_rate=2, padding="same"), L.LeakyReLU(), head(3)), "f8"),
        "odd_residual": ([(13, 11, 3)], residual, "f86"),
        "odd_inception": ([(13, 13, 7)], inception, "f8"),
        "odd_excited": ([(21, 19, 3)], excited, "f8"),
        "odd_causal": ([(53, 5)], causal, "f8"),
        "moves": ([(5, 4, 6)], moves, "f86"),
        "arithmetic": ([(5, 4, 3), (1, 4, 1)], lambda a, b: broadcasts(a, b)[:-1], "6"),
        "broadcasts": ([(5, 4, 3), (1, 4, 1)], broadcasts, "f8"),
    }


def convert(model: keras.Model, form: str, samples: list[list[np.ndarray]], fixed_batch: bool) -> bytes:
    specs = [tf.TensorSpec((1 if fixed_batch else None, *x.shape[1:])) for x in samples[0]]
    function = tf.function(lambda *inputs: model(list(inputs) if len(inputs) > 1 else inputs[0], training=False))
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(*specs))
    return quantize(tf.lite.TFLiteConverter.from_concrete_functions([frozen]), form, samples)


def quantize(converter: tf.lite.TFLiteConverter, form: str, samples: list[list[np.ndarray]]) -> bytes:
    if form != "f":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: samples
        sets = tf.lite.OpsSet
        wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide if form == "6" else sets.TFLITE_BUILTINS_INT8]
        ends = {"8": tf.int8, "6": tf.int16, "u": tf.uint8, "e": tf.float32}[form]
        converter.inference_input_type = converter.inference_output_type = ends
    return converter.convert()


def save(stem: pathlib.Path, content: bytes, samples: list[list[np.ndarray]], kernels: str = "BUILTIN_REF") -> None:
    reference = tf.lite.experimental.OpResolverType[kernels]
    interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=reference)
    interpreter.allocate_tensors()
    arrays: dict[str, list[np.ndarray]] = {}
    for sample in samples[:CASES]:
        interpreter.reset_all_variables()
        for index, (real, detail) in enumerate(zip(sample, interpreter.get_input_details())):
            scale, zero = detail["quantization"]
            if scale:
                limits = np.iinfo(detail["dtype"])
                real = np.clip(np.round(real / scale) + zero, limits.min, limits.max).astype(detail["dtype"])
            interpreter.set_tensor(detail["index"], real)
            arrays.setdefault(f"in{index or ''}", []).append(real)
        interpreter.invoke()
        for index, detail in enumerate(interpreter.get_output_details()):
            arrays.setdefault(f"out{index or ''}", []).append(interpreter.get_tensor(detail["index"]))
    stem.with_suffix(".tflite").write_bytes(content)
    for name, values in arrays.items():
        np.save(f"{stem}.{name}.npy", np.stack(values))


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    keras.utils.set_random_seed(seed)
    suffixes = {"f": "f32", "8": "int8", "6": "int16", "u": "uint8", "e": "float_ends"}
    for name, (shapes, network, forms) in models().items():
        inputs = [keras.Input(shape) for shape in shapes]
        model = keras.Model(inputs if len(inputs) > 1 else inputs[0], network(*inputs))
        for weight in model.weights:
            weight.assign(weight * 1.5 + np.random.uniform(-0.1, 0.1, weight.shape))
        samples = [[np.random.randn(1, *shape).astype("float32") for shape in shapes] for _ in range(16)]
        for form in forms:
            # A symbolic batch size leaves shape arithmetic in the model.
            save(folder / f"{name}_{suffixes[form]}", convert(model, form, samples, (form == "8") != (seed % 2 == 1)), samples)
