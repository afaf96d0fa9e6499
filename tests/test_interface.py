"""Every public name explains itself, and the layers keep to their order."""

import ast
import dataclasses
import functools
import graphlib
import inspect
import re
from pathlib import Path

import pytest

import graphgait as gg
from graphgait.models import registry
from helpers import run_examples

PACKAGE = Path(gg.__file__).parent


def public_names():
    for name in dir(gg):
        thing = getattr(gg, name)
        if inspect.ismodule(thing):
            yield from ((f"{name}.{n}", getattr(thing, n)) for n in thing.__all__)
        else:
            yield name, thing


def with_methods(name, thing):
    yield name, thing
    is_ours = inspect.isclass(thing) and not name.startswith("nn.")
    for member, method in inspect.getmembers(thing, inspect.isroutine) if is_ours else ():
        if (
            not member.startswith("_")
            and callable(method)
            and getattr(method, "__module__", None)
            and method.__module__.startswith("graphgait")
        ):
            yield f"{name}.{member}", method


PUBLIC = dict(
    pair for n, thing in public_names() if callable(thing) for pair in with_methods(n, thing)
)


def section(thing, title):
    """The names that a section of the docstring explains."""
    found = re.search(rf"^{title}:\n((?: .*\n)+)", inspect.getdoc(thing) + "\n", re.MULTILINE)
    entries = re.findall(r"^    (\w[\w, ]*):", found[1], re.MULTILINE) if found else []
    return {name for entry in entries for name in entry.split(", ")}


def each_once(named):
    """The names, without those of a method that an earlier class has inherited too."""
    first = {}
    for name, thing in named.items():
        first.setdefault(getattr(thing, "__func__", thing), name)
    return list(first.values())


@pytest.mark.parametrize("name", each_once(PUBLIC))
def test_a_docstring_has_the_parameters_and_an_example_that_runs(name, tmp_path, monkeypatch):
    thing = PUBLIC[name]
    assert section(thing, "Args") == set(inspect.signature(thing).parameters) - {"self"}
    assert ">>> " in inspect.getdoc(thing)
    monkeypatch.chdir(tmp_path)
    if not name.startswith("cluster."):  # those run with the tests that have a Ray
        run_examples(thing)


@pytest.mark.filterwarnings("ignore:learning links takes")
@pytest.mark.parametrize("name", registry.MODELS)
def test_a_model_lists_its_fitted_attributes(name):
    labels = {"y": [0, 1, 2]} if name in ("NodeClassifier", "NodeRegressor") else {}
    model = getattr(gg, name)().fit(gg.Graph.from_edges([0, 1], [1, 2]), **labels)
    fitted = {n for n in dir(model) if n.endswith("_") and not n.startswith("_")}
    assert section(type(model), "Attributes") == fitted - {"state_", "fitted_with_"}
    assert dataclasses.is_dataclass(model.state_)
    assert model.tag == name


LAYERS = [
    "_core",
    "storage",
    "data",
    "graph",
    "inputs",
    "walks",
    "neighbours",
    "features",
    "learn",
    "nn",
    "models",
    "tasks",
    "evaluation",
    "io",
    "cli",
]


MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


@functools.cache
def imports_of(module):
    """Each of our modules that it imports, and the name that it takes from it or None. Imports
    inside functions and those for annotations count too."""
    found = []
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found += [(alias.name, None) for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                found.append((whole, None) if whole in MODULES else (node.module, alias.name))
    return [(source, name) for source, name in found if source in MODULES.keys() - {"graphgait"}]


def layer_of(module):
    return module.partition(".")[2].partition(".")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way_and_take_no_private_name(layer):
    modules = [module for module in MODULES if layer_of(module) == layer]
    assert modules
    for module in modules:
        for source, name in imports_of(module):
            assert layer_of(source) not in LAYERS[LAYERS.index(layer) + 1 :], (module, source)
            assert layer_of(source) == layer or not (name or "").startswith("_"), (module, name)


def test_no_modules_import_each_other_in_a_circle():
    sources = {module: {source for source, _ in imports_of(module)} for module in MODULES}
    order = list(graphlib.TopologicalSorter(sources).static_order())  # or a CycleError names one
    assert order.index("graphgait.models.base") < order.index("graphgait.models.registry")


def test_evaluation_reads_nothing_private_of_a_model():
    for path in PACKAGE.glob("evaluation/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                is_private = re.fullmatch(r"state_|fitted_with_|_[a-z]\w*", node.attr)
                assert not is_private or node.attr == "_fields" or path.name == "scores.py", path
