"""The first release's import paths, after the library moved into layers."""

import ast
import subprocess
import sys
from importlib import import_module

import pytest

from thin_evidence import project

RELEASE = "a649fea"


def git(*arguments):
    done = subprocess.run(["git", "-C", project.ROOT, *arguments], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"This clone lacks commit {RELEASE}.")
    return done.stdout


def test_every_released_function_and_class_is_where_it_was():
    lost, seen = [], 0
    for path in git("ls-tree", "-r", "--name-only", RELEASE, "lib").split():
        if path.endswith(".py") and "__main__" not in path:
            name = path[len("lib/") : -len(".py")].replace("/", ".").removesuffix(".__init__")
            body = ast.parse(git("show", f"{RELEASE}:{path}")).body
            names = [n.name for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef)]
            public = [n for n in names if n[0] != "_"]
            lost += [f"{name}.{n}" for n in public if not hasattr(import_module(name), n)]
            seen += len(public)
    undocumented = ["thin_evidence.prompts.facts_text", "thin_evidence.scaffold.template"]
    assert seen > 250 and lost == undocumented


def test_an_old_path_gives_the_same_module_and_no_copy():
    from thin_evidence.parser import words
    from thin_evidence.tabular import foreign

    from thin_evidence import store

    assert store is import_module("thin_evidence.replies.store")
    assert foreign is import_module("thin_evidence.study.foreign")
    assert words is import_module("thin_evidence.replies.parser.words")
    assert words is import_module("thin_evidence.parser.words")
    with pytest.raises(ModuleNotFoundError):
        import_module("thin_evidence.parser.nothing")


def test_an_old_path_still_runs_as_a_program():
    command = [sys.executable, "-m", "thin_evidence.stats.calibration", "--help"]
    assert "--jobs" in subprocess.run(command, capture_output=True, text=True).stdout
