"""Every port of every component has an annotation, and a comment that describes it."""

import ast
import io
import tokenize

import pytest

from tests.conftest import ROOT

SOURCES = [*sorted((ROOT / "hdl").rglob("*.py")), ROOT / "ni1000/studies/bench/lanes.py"]
INTERFACES = ("Component", "PureInterface")


def is_port(node):
    """Whether it is ``In(...)`` or ``Out(...)``, or an array of either."""
    return ast.unparse(node).startswith(("In(", "Out("))


def ports_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from (key.value for key, value in pairs if key and is_port(value))
        elif isinstance(node, ast.DictComp) and is_port(node.value):
            names = node.generators[0].iter
            if not isinstance(names, ast.Name):  # names from the caller can have no annotations
                yield from ast.literal_eval(names)


def declared_ports(module, cls):
    """The ports in the class itself, and in the definitions of its module that it names."""
    named = {node.id for node in ast.walk(cls) if isinstance(node, ast.Name)}
    helpers = [each for each in module.body if getattr(each, "name", None) in named]
    return {port for tree in (cls, *helpers) for port in ports_in(tree)}


def commented_lines(source):
    """The lines that end with a comment, or follow one that is not a heading."""
    lines = set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and not token.string.endswith(":"):
            lines.add(token.start[0] + token.line.lstrip().startswith("#"))
    return lines


def faults(source):
    module, commented = ast.parse(source), commented_lines(source)
    for cls in (node for node in ast.walk(module) if isinstance(node, ast.ClassDef)):
        bases, ports = [ast.unparse(base) for base in cls.bases], declared_ports(module, cls)
        is_interface = any(base.endswith(INTERFACES) for base in bases)
        if bases == ["NamedTuple"] or not (ports or is_interface):
            continue
        annotations = {
            node.target.id: node
            for node in cls.body
            if isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation)
        }
        if any(base.endswith("PureInterface") for base in bases):
            ports = set(ports_in(module))  # its signature is a constant beside it
        if not ports and "sensor_members" not in ast.unparse(cls):  # `spec` describes those
            yield f"{cls.name} has no ports that this test can find"
        for name in sorted(ports - annotations.keys()):
            yield f"{cls.name}.{name} has no annotation"
        for name, node in annotations.items():
            if name not in ports:
                yield f"{cls.name}.{name} is not a port"
            elif commented.isdisjoint(range(node.lineno, node.end_lineno + 1)):
                yield f"{cls.name}.{name} has no comment"


def test_every_port_is_described():
    found = {str(path.relative_to(ROOT)): [*faults(path.read_text("utf-8"))] for path in SOURCES}
    assert "hdl/fabric/fabric.py" in found
    assert {path: each for path, each in found.items() if each} == {}


EXAMPLE = """
class Block(wiring.Component):
    i: Signal  # after it
    # above it
    o: Signal

    def __init__(self):
        super().__init__({"i": In(1).array(2), **{name: Out(1) for name in ("o",)}})
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("  # after it", "", ["Block.i has no comment"]),
        ("    # above it\n", "", ["Block.o has no comment"]),
        ("# above it", "# A heading:", ["Block.o has no comment"]),
        ("i: Signal  # after it", "", ["Block.i has no annotation"]),
        ("o: Signal", "p: Signal", ["Block.o has no annotation", "Block.p is not a port"]),
    ],
)
def test_an_undescribed_port_is_found(old, new, expected):
    assert [*faults(EXAMPLE.replace(old, new))] == expected
