"""The shape of the package, as docs/architecture.md draws it."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from tests.parts import ROOT

FOLDERS = [
    *("forget_set", "matching", "channels", "verdicts", "redaction", "report", "monitor"),
    *("sdk", "launcher", "otlp", "audit", "cleanup", "demo", "cli"),
]
ENTRANCES = ("kbench_otel", "kbench_otel.__main__")
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "kbench_otel").rglob("*.py")
}
NODES = {module: list(ast.walk(ast.parse(path.read_bytes()))) for module, path in PATHS.items()}


def imports_of(module):
    """Those inside functions, and those for types alone, count too."""
    for node in NODES[module]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in PATHS else node.module


def rank(module):
    """The few modules beside the folders come before them all."""
    if module in ENTRANCES:
        return len(FOLDERS)
    folder = module.split(".")[1]
    return FOLDERS.index(folder) if (ROOT / "kbench_otel" / folder).is_dir() else -1


GRAPH = {module: {each for each in imports_of(module) if each in PATHS} for module in PATHS}


def test_a_folder_imports_only_those_before_it():
    assert [(module, each) for module in GRAPH for each in GRAPH[module] if rank(each) > rank(module)] == []


def test_no_modules_import_each_other_in_a_cycle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(PATHS)


def test_the_engine_knows_nothing_of_the_sdk_prometheus_or_threads():
    foreign = {"opentelemetry", "prometheus_client", "threading", "concurrent", "asyncio"}
    engine = [module for module in PATHS if 0 <= rank(module) <= FOLDERS.index("verdicts")]
    assert [(module, each) for module in engine for each in imports_of(module) if each.split(".")[0] in foreign] == []


def test_no_two_modules_or_classes_share_a_name():
    modules = [path.stem for path in PATHS.values() if path.stem != "__init__"]
    classes = [node.name for nodes in NODES.values() for node in nodes if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(modules + classes).items() if count > 1] == []
