#!/usr/bin/env python3
"""Holds the order of the layers, and refuses modules that import each other in a cycle.

In every folder, the files and folders that it holds must form no cycle. Nothing may import from the
`mod.rs` of a folder that it is in, since that imports it in turn. Tests are left out, because
nothing imports them.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

# Each crate's root file, and its layers from the top. A layer may use only those after it.
CRATES: dict[str, list[str]] = {
    "src/bin/trex/main.rs": ["commands", "args", "io", "ui"],
    "src/lib.rs": [
        *["internal", "api", "pipeline", "train", "block", "transform", "codec", "backend"],
        *["gpu", "prior", "stage", "gemm", "tune", "device", "format"],
    ],
    "crates/mixing/src/lib.rs": [],
    "crates/base/src/lib.rs": [],
}

# What a layer of the library must not know, although it lies below.
HIDDEN: dict[str, set[str]] = {
    "pipeline": {"format", "transform", "codec", "prior", "stage", "gpu", "trex_mixing"},
    "transform": {"codec", "backend", "gpu", "prior", "stage"},
    "backend": {"format"},
    "format": {"trex_mixing"},
}

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\br(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
TEST_ONLY = r"#\[cfg\((?:test|all\(test\b[^\]]*)\)\](?:\s*#\[[^\]]*\])*\s*(?:pub(?:\(\w+\))? )?"
DECLARED = re.compile(r"^(?:pub(?:\(\w+\))? )?mod (\w+);", re.MULTILINE)
USE = re.compile(r"\buse\s+([^;]+);")
PATH = re.compile(r"(?<![\w:])(?:crate|super|trex_\w+)(?:::\w+)+")


def code_of(file: Path) -> str:
    """The file without its comments, literals and test modules."""
    code = COMMENT_OR_LITERAL.sub("", file.read_text())
    return re.sub(TEST_ONLY + r"mod \w+(?:;| \{.*?^\})", "", code, flags=re.DOTALL | re.MULTILINE)


def modules(file: Path, module: Module = ()) -> Iterator[tuple[Module, Path, str]]:
    """A module with its file and code, and then those that it declares."""
    code = code_of(file)
    yield module, file, code
    folder = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
    for name in dict.fromkeys(DECLARED.findall(code)):
        child = folder / f"{name}.rs"
        yield from modules(child if child.exists() else folder / name / "mod.rs", (*module, name))


def expand(tree: str) -> list[str]:
    """The paths of a `use`, with its braces multiplied out."""
    while inner := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = [inner[1] + item.strip() for item in inner[2].split(",") if item.strip()]
        tree = tree[: inner.start()] + ",".join(items) + tree[inner.end() :]
    return [path.split()[0].removesuffix("::self") for path in tree.split(",") if path.strip()]


def paths_in(code: str) -> list[str]:
    # Within an inline module, `super` is the file itself.
    code = re.sub(r"^ +use super::\*;", "", code, flags=re.MULTILINE)
    used = [path for tree in USE.findall(code) for path in expand(tree)]
    return used + PATH.findall(USE.sub("", code))


def resolve(path: str, module: Module, known: set[Module]) -> Module | None:
    """The innermost module of this crate that a path goes through."""
    parts = path.split("::")
    if parts[0] == "crate":
        module, parts = (), parts[1:]
    elif parts[0] == "super":
        while parts and parts[0] == "super":
            module, parts = module[:-1], parts[1:]
    else:
        return None
    while parts and (*module, parts[0]) in known:
        module, parts = (*module, parts[0]), parts[1:]
    return module


def faults(root: Path, layers: list[str], hidden: dict[str, set[str]]) -> Iterator[str]:
    found = list(modules(root))
    known = {module for module, _, _ in found}
    if layers and (tops := {module[0] for module in known if module}) != set(layers):
        yield f"{root}: a layer is missing or has no place: {sorted(tops ^ set(layers))}"
        layers = []
    imports: dict[Module, set[Module]] = defaultdict(set)
    for module, file, code in found[1:]:
        for path in dict.fromkeys(paths_in(code)):
            target = resolve(path, module, known)
            if (target[0] if target else path.split("::")[0]) in hidden.get(module[0], ()):
                yield f"{file}: {module[0]} must not know {path}"
            if target is None or target[: len(module)] == module:
                continue
            if module[: len(target)] == target:
                yield f"{file}: {path} comes from a module that holds this one"
                continue
            depth = next(at for at, name in enumerate(module) if name != target[at]) + 1
            imports[module[:depth]].add(target[:depth])
            if layers and layers.index(target[0]) < layers.index(module[0]):
                yield f"{file}: {path} is in a layer above {module[0]}"
    while True:
        try:
            TopologicalSorter(imports).prepare()
            return
        except CycleError as error:
            cycle: list[Module] = error.args[1][::-1]
            yield f"{root}: a cycle: " + " -> ".join("::".join(module) for module in cycle)
            imports[cycle[0]].remove(cycle[1])


def main() -> int:
    repository = Path(__file__).resolve().parent.parent
    lines = [
        line.removeprefix(f"{repository}/")
        for root, layers in CRATES.items()
        for line in faults(repository / root, layers, HIDDEN)
    ]
    print("\n".join(lines) or "The layers are in order, and there is no cycle.")
    return int(bool(lines))


if __name__ == "__main__":
    sys.exit(main())
