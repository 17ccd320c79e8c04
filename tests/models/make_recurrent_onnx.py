"""Makes small recurrent ONNX models, as make_onnx.py does others.

Usage: python make_recurrent_onnx.py FOLDER [SEED]. The files here are from PyTorch 2.10.0 and seed 0.
"""

import pathlib
import sys

import numpy as np
import onnx
import torch
from make_onnx import CASES, Network, save_results
from onnx import helper, numpy_helper
from torch import nn

STEPS, INPUTS, UNITS = 3, 2, 3


def networks() -> dict[str, tuple[tuple[int, ...], nn.Module]]:
    first = {"batch_first": True}
    return {
        "gru_stacked": ((1, 9, 3), Network(lambda x, gru, last: last(gru(x)[1][-1]), nn.GRU(3, 5, 2, **first), nn.Linear(5, 2))),
        "lstm_both_ways": ((1, 7, 2), Network(lambda x, lstm: lstm(x)[0][:, -1], nn.LSTM(2, 3, 2, bidirectional=True, **first))),
        "gru_time_major": ((5, 2, 3), Network(lambda x, gru: gru(x), nn.GRU(3, 2, bias=False, bidirectional=True))),
        "rnn_unrolled": ((1, 3, 2), Network(lambda x, rnn, lstm: lstm(rnn(x)[0])[1], nn.RNN(2, 3, nonlinearity="relu", **first), nn.LSTM(3, 2, **first))),
    }


def variants() -> onnx.ModelProto:
    """One layer for each setting that PyTorch never writes."""
    constants, nodes = [], []

    def constant(values: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(values, f"constant{len(constants)}"))
        return constants[-1].name

    def random(*shape: int) -> str:
        return constant(np.random.randn(*shape).astype("float32"))

    def layer(kind: str, *more: str, **settings) -> None:
        ways = 2 if settings.get("direction") == "bidirectional" else 1
        rows = UNITS * {"RNN": 1, "GRU": 3, "LSTM": 4}[kind]
        operands = ["input0", random(ways, rows, INPUTS), random(ways, rows, UNITS), random(ways, 2 * rows), *more]
        nodes.append(helper.make_node(kind, operands, [f"y{len(nodes)}"], hidden_size=UNITS, **settings))

    layer("GRU", direction="reverse")
    layer("GRU", "", "input1", linear_before_reset=1, clip=0.8)
    layer("LSTM", constant(np.array([STEPS], "int32")), direction="reverse", activations=["Sigmoid", "Tanh", "Tanh"])
    layer("LSTM", "", random(1, 1, UNITS), "input1", random(1, 3 * UNITS))
    layer("LSTM", input_forget=1)
    layer("LSTM", activations=["HardSigmoid", "Relu", "Tanh"], activation_alpha=[0.3], activation_beta=[0.4])
    layer("RNN", direction="bidirectional", activations=["LeakyRelu", "Tanh"], activation_alpha=[0.2, 0.0], activation_beta=[0.0, 0.0])
    nodes.append(helper.make_node("Concat", [node.output[0] for node in nodes], ["output"], axis=1))
    inputs = [helper.make_tensor_value_info(f"input{index}", onnx.TensorProto.FLOAT, shape) for index, shape in enumerate([(STEPS, 1, INPUTS), (1, 1, UNITS)])]
    graph = helper.make_graph(nodes, "variants", inputs, [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, None)], constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])


def save_random_results(path: pathlib.Path, *shapes: tuple[int, ...]) -> None:
    save_results(path, [{f"input{index}": torch.randn(shape).numpy() for index, shape in enumerate(shapes)} for _ in range(CASES)])


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    torch.manual_seed(seed)
    np.random.seed(seed)
    for number, (name, (shape, network)) in enumerate(networks().items()):
        for weight in network.parameters():
            weight.data *= 2
        path = folder / f"torch_{name}.onnx"
        torch.onnx.export(network.eval(), (torch.randn(shape),), path, dynamo=False, input_names=["input0"], opset_version=(14, 19, 13, 11)[(number + seed) % 4])
        save_random_results(path, shape)
    onnx.save(variants(), folder / "recurrent_variants.onnx")
    save_random_results(folder / "recurrent_variants.onnx", (STEPS, 1, INPUTS), (1, 1, UNITS))
