"""Makes models of PReLU, with TensorFlow Lite's and ONNX Runtime's outputs.

Usage: python make_prelu.py FOLDER. The files here are from TensorFlow 2.19.1 and ONNX Runtime 1.24.2.
"""

import pathlib
import sys

import keras
import numpy as np
import onnx.parser
import onnxruntime
from make_tflite import CASES, convert, save

# Channels first, so that the slopes must follow the convolution's change of order.
ONNX_MODEL = """<ir_version: 8, opset_import: ["": 17]>
prelu (float[1, 3, 7] x) => (float[1, 2, 7] y)
<float[2, 3, 1] w = {0.5, -1, 0.3, 0.8, 0.1, -0.6}, float[2, 1] slopes = {0.25, -0.7}> {
  a = Conv(x, w)
  y = PRelu(a, slopes)
}"""

if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    samples = [[case] for case in random.uniform(-2, 2, (CASES, 1, 5, 4, 3)).astype("float32")]
    slopes = keras.initializers.RandomUniform(-0.5, 0.9)
    x = keras.Input((5, 4, 3))
    by_channel = keras.layers.PReLU(slopes, shared_axes=[1, 2])(keras.layers.Conv2D(5, 2)(x))
    model = keras.Model(x, keras.layers.PReLU(slopes)(by_channel))
    for form, suffix in ("f", "f32"), ("8", "int8"):
        save(folder / f"prelu_{suffix}", convert(model, form, samples, True), samples)

    onnx.save(onnx.parser.parse_model(ONNX_MODEL), folder / "prelu.onnx")
    session = onnxruntime.InferenceSession(folder / "prelu.onnx")
    cases = random.uniform(-2, 2, (CASES, 1, 3, 7)).astype("float32")
    np.save(folder / "prelu.in.npy", cases)
    np.save(folder / "prelu.out.npy", np.stack([session.run(None, {"x": case})[0] for case in cases]))
