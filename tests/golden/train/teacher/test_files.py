"""A bad teacher gets one line, and a file's external data stay in its folder."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from tests.golden.train.teacher.graphs import by_hand, node, onnx, torch

pytestmark = pytest.mark.accept

PRODUCT = [node("MatMul", ["x", "w"], ["y"])]
WEIGHTS = {"w": 3 * np.eye(4)[:, :3]}


@pytest.fixture
def teach(ni1000, tmp_path, rng):
    np.savez(tmp_path / "data.npz", x=rng.normal(size=(60, 4)))

    def run(path, *options, output=tmp_path / "m.npz"):
        quick = "--kind", "knn", "--layers", "dense4", "-o", output
        return ni1000("train", tmp_path / "data.npz", "--teacher", path, *quick, *options)

    return run


@pytest.fixture
def refusal(teach, tmp_path):
    def run(path, *options, **more):
        status, out, err = teach(path, *options, **more)
        errors = [line for line in err.splitlines() if not line.startswith("The teacher")]
        assert (status, out, len(errors)) == (2, "", 1), err
        assert not (tmp_path / "m.npz").exists() and len(errors[0]) < 500
        return errors[0]

    return run


@pytest.fixture
def sound(tmp_path):
    (tmp_path / "net").mkdir()
    return by_hand(tmp_path / "net" / "n.onnx", PRODUCT, ["n", 4], WEIGHTS)


def with_external_data(path, **entries):
    model = onnx.load(path)
    (tensor,) = model.graph.initializer
    contents, tensor.data_location = tensor.raw_data, onnx.TensorProto.EXTERNAL
    tensor.ClearField("raw_data")
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    return contents


def test_files_that_are_not_onnx(refusal, sound, tmp_path):
    torch.save(torch.zeros(1), saved := tmp_path / "net.pt")
    assert "a zip archive" in refusal(saved)
    whole = sound.read_bytes()
    for contents, cause in [
        (b"", "damaged"),
        (whole[: len(whole) // 2], "damaged"),
        (b"<!DOCTYPE html>", "damaged"),
        (pickle.dumps([1]), "a pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        sound.write_bytes(contents)
        assert f"{sound}: " in (line := refusal(sound)) and cause in line
    assert "No such file" in refusal(tmp_path / "none.onnx")
    assert "Is a directory" in refusal(tmp_path)


def test_any_damage_is_read_or_refused(tmp_path, rng):
    from ni1000.golden.train.teacher.chain import find_chain
    from ni1000.golden.train.teacher.graph import NoChain
    from ni1000.golden.train.teacher.runtime import Teacher
    from ni1000.spec.errors import InputError

    nodes = [
        node("Conv", ["x", "k"], ["z"], pads=[1, 1], strides=[1]),
        node("Relu", ["z"], ["h"]),
        node("MaxPool", ["h"], ["p"], kernel_shape=[2], strides=[2]),
        node("Flatten", ["p"], ["f"]),
        node("Gemm", ["f", "w"], ["y"], transB=1),
    ]
    constants = {"k": np.ones((2, 1, 3)), "w": np.ones((2, 4))}
    whole = by_hand(path := tmp_path / "n.onnx", nodes, [1, 1, 4], constants).read_bytes()
    refused = 0
    for place in range(2 * len(whole)):
        damaged = bytearray(whole)
        damaged[place // 2] ^= rng.integers(1, 256) if place % 2 else 1 << rng.integers(3)
        path.write_bytes(damaged)
        try:
            teacher = Teacher(path)
            teacher.ask(np.ones((2, 1, 4)), lambda block: block, str)
            find_chain(teacher.trace(np.ones((1, 4))))
        except (InputError, NoChain):
            refused += 1
    assert len(whole) < refused < 2 * len(whole)


def test_too_large_a_file(refusal, sound):
    with_external_data(sound, location="w.bin")
    for path in (sound.with_name("w.bin"), sound):
        with path.open("ab") as file:
            file.truncate(513 << 20)
        assert "over 512 MiB" in refusal(sound)


def test_graphs_that_cannot_teach(refusal, tmp_path):
    path = tmp_path / "n.onnx"
    two = [node("Add", ["x", "z"], ["y"])]
    assert "2 inputs, 'x', 'z'" in refusal(by_hand(path, two, ["n", 4], {}, inputs="xz"))
    wide = by_hand(path, PRODUCT, ["n", 5], {"w": np.eye(5)})
    assert "takes samples of 5 values, but these have 4" in refusal(wide)
    assert "fails on a batch" in refusal(by_hand(path, PRODUCT, None, {"w": np.eye(5)}))
    assert "not an array of numbers" in refusal(by_hand(path, PRODUCT, ["n", 4], WEIGHTS, kind="O"))
    assert "cannot load it" in refusal(by_hand(path, [node("Guess", ["x"], ["y"])], ["n", 4], {}))
    assert "upgrade onnxruntime" in refusal(by_hand(path, PRODUCT, ["n", 4], WEIGHTS, opset=999))
    old = by_hand(path, [node("Affine", ["x"], ["y"])], ["n", 4], {}, opset=1)
    assert "opset 1, which is too old" in (line := refusal(old)) and "export it again" in line


@pytest.mark.parametrize("shape", [[1, 4], [7, 4], [789_444, 4], [4], [None, None], None])
def test_any_size_of_batch(teach, shape, tmp_path):
    status, _, err = teach(by_hand(tmp_path / "n.onnx", PRODUCT, shape, WEIGHTS))
    assert status == 0 and "noise" not in err, err


def test_an_old_opset_is_converted(teach, tmp_path):
    status, _, err = teach(by_hand(tmp_path / "n.onnx", PRODUCT, [1, 4], WEIGHTS, opset=6))
    assert status == 0 and "opset 6, which is too old for ONNX Runtime, so is converted" in err


def test_external_data_in_the_folder_are_read_and_never_overwritten(teach, refusal, sound):
    contents = with_external_data(sound, location="data/w.bin", offset=3, length=48)
    assert "'data/w.bin', is missing" in refusal(sound)
    (data := sound.parent / "data" / "w.bin").parent.mkdir()
    data.write_bytes(contents)
    assert "too short" in refusal(sound)
    data.write_bytes(b"abc" + contents + b"def")
    for path in (sound, data):
        assert "already one of this command's files" in refusal(sound, output=path)
    assert teach(sound)[0] == 0


@pytest.mark.parametrize("way", ["../w.bin", "data/../../w.bin", "link", "absolute"])
def test_external_data_outside_the_folder_are_refused(refusal, sound, way, tmp_path):
    outside = tmp_path / "w.bin"
    outside.write_bytes(with_external_data(sound, location=outside if way == "absolute" else way))
    sound.with_name("link").symlink_to(outside)
    assert "outside its folder" in refusal(sound)


def test_so_are_those_of_a_constant_in_a_subgraph(refusal, sound, tmp_path):
    (tmp_path / "w.bin").write_bytes(with_external_data(sound, location="../w.bin"))
    (tensor,) = onnx.load(sound, load_external_data=False).graph.initializer
    result = onnx.helper.make_tensor_value_info("c", onnx.TensorProto.FLOAT, None)
    branch = onnx.helper.make_graph([node("Constant", [], ["c"], value=tensor)], "b", [], [result])
    choice = node("If", ["yes"], ["w"], then_branch=branch, else_branch=branch)
    by_hand(sound, [choice, *PRODUCT], ["n", 4], {"yes": True})
    assert "outside its folder" in refusal(sound)


def test_options_that_do_not_go_with_a_teacher(refusal, sound):
    assert "does not depend on x" in refusal(sound, "--teacher-input", "1/255")
    assert "not finite" in refusal(sound, "--teacher-input", "x * 1e300")


def test_telemetry_is_off_before_onnx_runtime_loads(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = """
import os, sys
def see(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(see)
import ni1000.golden.train.teacher.pupil
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"


def test_too_many_nodes(refusal, sound):
    many = [node("Neg", ["x"], [f"n{n}"]) for n in range(20_000)]
    by_hand(sound, [*many, *PRODUCT], ["n", 4], WEIGHTS)
    assert "20,001 nodes or more, and the limit is 20,000" in refusal(sound)
    branch = onnx.helper.make_graph(many[:10_000], "b", [], [])
    by_hand(sound, [node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)], [1], {})
    assert "20,001 nodes" in refusal(sound)
    model = onnx.load(by_hand(sound, [node("F0", ["x"], ["y"], domain="own")], ["n", 4], {}))
    for n in range(40):  # each calls the next twice
        calls = [node(f"F{n + 1}", [a], [b], domain="own") for a, b in ("xz", "zy")]
        model.functions.append(onnx.helper.make_function("own", f"F{n}", "x", "y", calls, []))
    sound.write_bytes(model.SerializeToString())
    assert "the limit is 20,000" in refusal(sound)


@pytest.mark.parametrize(
    "making",
    [
        node("ConstantOfShape", ["size"], ["z"]),
        node("Expand", ["one", "size"], ["z"]),
        node("Tile", ["one", "size"], ["z"]),
    ],
    ids=lambda each: each.op_type,
)
def test_a_small_graph_that_makes_a_huge_tensor(refusal, sound, making):
    nodes = [making, node("ReduceSum", ["z"], ["r"]), node("Add", ["x", "r"], ["y"])]
    by_hand(sound, nodes, ["n", 4], {"size": [2**15, 2**14], "one": [[1.0]]})
    assert "2,147,483,648 bytes" in (line := refusal(sound)) and "limit of 1,073,741,824" in line


def test_a_huge_input_output_or_sparse_tensor(refusal, sound):
    by_hand(sound, PRODUCT, [1, 10**5, 10**5], WEIGHTS)
    assert "10,000,000,000 values, and the limit is 33,554,432" in refusal(sound)
    by_hand(sound, [node("Tile", ["x", "times"], ["y"])], ["n", 4], {"times": [1, 1000]})
    assert "4,000 outputs, but the most is 1,024" in refusal(sound)
    model = onnx.load(by_hand(sound, PRODUCT, ["n", 4], {}))
    parts = (onnx.numpy_helper.from_array(np.ones(1, kind), "w") for kind in ("f", np.int64))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [4, 10**9]))
    sound.write_bytes(model.SerializeToString())
    assert "over 512 MiB" in refusal(sound)


def test_a_loop_without_end(refusal, sound, monkeypatch):
    monkeypatch.setattr("ni1000.golden.train.teacher.allowance.MOST_SECONDS", 0.2)
    value, kinds = onnx.helper.make_tensor_value_info, onnx.TensorProto
    turn, go = value("turn", kinds.INT64, []), value("go", kinds.BOOL, [])
    a, b = (value(name, kinds.FLOAT, None) for name in "ab")
    body = onnx.helper.make_graph([node("Neg", ["a"], ["b"])], "b", [turn, go, a], [go, b])
    by_hand(sound, [node("Loop", ["", "yes", "x"], ["y"], body=body)], ["n", 4], {"yes": True})
    assert "a batch of 1 x 4 runs past the limit of 0.2 seconds" in refusal(sound)


def test_a_batch_that_is_too_large_is_made_smaller(sound, monkeypatch, rng):
    from ni1000.golden.train.teacher.runtime import Teacher

    monkeypatch.setattr("ni1000.golden.train.teacher.allowance.MOST_BYTES", 1 << 22)
    nodes = [
        node("Expand", ["x", "size"], ["z"]),
        node("ReduceMax", ["z"], ["y"], axes=[0], keepdims=0),
    ]
    x = rng.normal(size=(999, 4)).astype("f")
    by_hand(sound, nodes, ["n", 4], {"size": [1000, 1, 4]})
    np.testing.assert_array_equal(Teacher(sound).ask(x, np.asarray, str)["y"], x)
