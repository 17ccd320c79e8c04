"""Times each command on models of the usual size and of ten times that. It needs the onnx package.

    python3 bench/large_models.py build/bin/smidge out/large [PATTERN]

Only the rows that match the pattern, such as "chain 5000 .*", are timed. The weights are random. A time is the CPU time
of the command and all that it starts, and the memory is that of the largest of those processes.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self, shape):
        self.shape, self.nodes, self.weights = shape, [], []
        self.random = np.random.default_rng(1)

    def add(self, op, *inputs, **settings):
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **settings))
        return name

    def constant(self, values):
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x, inputs, outputs, kernel=(1,)):
        weights = self.random.normal(size=(outputs, inputs, *kernel)) / np.sqrt(inputs * np.prod(kernel))
        return self.add("Conv", x, self.constant(weights), auto_pad="SAME_UPPER")

    def save(self, folder):
        def port(name, shape):
            return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]

        ports = port("x", (1, *self.shape)), port(self.nodes[-1].output[0], None)
        graph = helper.make_graph(self.nodes, "large", *ports, self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx")
        np.save(folder / "cases.npy", self.random.normal(size=(16, *self.shape)).astype(np.float32))
        np.save(folder / "case.npy", self.random.normal(size=(1, *self.shape)).astype(np.float32))


def weights(kilobytes):
    """Six 3x3 convolutions, as wide as gives that many int8 weights."""
    width = round((kilobytes * 1000 / 54) ** 0.5)
    network, x = Network((width, 6, 6)), "x"
    for _ in range(6):
        x = network.add("Relu", network.conv(x, width, width, (3, 3)))
    return network


def chain(nodes):
    """Pairs of layers that widen to 16 channels and narrow to 4 again. Each pair is worth running by rows."""
    network, x = Network((4, 32)), "x"
    for _ in range(nodes // 2):
        basis = np.linalg.qr(network.random.normal(size=(16, 4)))[0]  # so that the signal neither dies nor grows
        for matrix in basis, basis.T:
            x = network.add("Conv", x, network.constant(matrix[..., None]))
    return network


def branches(nodes):
    """Half the nodes read the input, and all their results are kept until the other half add them up."""
    network = Network((4, 8))
    total, *rest = [network.conv("x", 4, 4) for _ in range(nodes // 2)]
    for branch in rest:
        total = network.add("Add", total, branch)
    return network


COMMANDS = {
    "calibrate": "compile model.onnx --calibrate cases.npy --core m4 --no-verify -o .",
    "inspect": "inspect model.onnx",
    "run": "run model.smidge cases.npy -o out.npy",
    "source": "compile model.smidge --core m4 --no-verify -o source",
    "source-ram": "compile model.smidge --core m4 --no-verify --optimize ram -o source",
    "package": "compile model.smidge --core m4 --no-verify --package zephyr -o package",
    "emulate": "run model.smidge case.npy -o out.npy --on emulator --core m4",
    "compile": "compile model.smidge --core m4 -o source",
    "profile": "profile model.smidge --core m4",
}


def main(smidge, out, pattern=".*"):
    for make, usual in (weights, 200), (chain, 500), (branches, 500):
        for size in usual, 10 * usual:
            folder = Path(out) / f"{make.__name__}_{size}"
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / "model.onnx").exists():
                make(size).save(folder)
            for name, command in COMMANDS.items():
                row = f"{make.__name__} {size} {name}"
                if not re.fullmatch(pattern, row) and (name != "calibrate" or (folder / "model.smidge").exists()):
                    continue
                # GNU time reports the peak of the command alone; a child of this process would inherit NumPy's.
                timed = ["time", "--format=%U %S %M", "--output=time.txt", os.path.abspath(smidge), *command.split()]
                subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, check=True)
                user, system, kilobytes = map(float, (folder / "time.txt").read_text().split())
                print(f"{row:26}{user + system:8.2f} s{kilobytes / 1000:7.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
