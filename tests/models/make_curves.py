"""Makes models of ELU and both forms of GELU, with TensorFlow Lite's and ONNX Runtime's outputs.

Usage: python make_curves.py FOLDER. The files here are from TensorFlow 2.19.1 and ONNX Runtime 1.24.2.
"""

import pathlib
import sys

import keras
import numpy as np
import onnx.parser
import onnxruntime
import tensorflow as tf
from make_tflite import CASES, convert, save

ONNX_MODEL = """<ir_version: 9, opset_import: ["": 20]>
curves (float[1, 256] x) => (float[1, 768] y) {
  a = Elu<alpha = 0.7>(x)
  b = Gelu(x)
  c = Gelu<approximate = "tanh">(x)
  y = Concat<axis = 1>(a, b, c)
}"""

if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    random = np.random.default_rng(0)
    # The first case meets every int8 value.
    cases = np.concatenate([np.linspace(-5, 4, 256)[None], random.uniform(-5, 4, (CASES - 1, 256))]).astype("float32")[:, None]
    samples = [[case] for case in cases]
    x = keras.Input((256,))
    # The converter recognises a GELU only if it shares no step with another.
    model = keras.Model(x, keras.layers.Lambda(lambda x: [tf.nn.elu(x), tf.nn.gelu(x), tf.nn.gelu(x[:, ::-1], approximate=True)])(x))
    for form, suffix in ("f", "f32"), ("8", "int8"):
        # ELU has one kernel, which the reference set leaves out.
        save(folder / f"curves_{suffix}", convert(model, form, samples, True), samples, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")

    onnx.save(onnx.parser.parse_model(ONNX_MODEL), folder / "curves.onnx")
    session = onnxruntime.InferenceSession(folder / "curves.onnx")
    np.save(folder / "curves.in.npy", cases)
    np.save(folder / "curves.out.npy", np.stack([session.run(None, {"x": case})[0] for case in cases]))
