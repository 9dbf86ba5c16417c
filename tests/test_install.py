"""The package away from its checkout: what a wheel carries, and `init`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
import zlib
from pathlib import Path

import pypdf
import pytest
import yaml

from mock_server import MockServer, completion
from thin_evidence import project
from thin_evidence.asking.drift import SAMPLE
from thin_evidence.cli import scaffold
from thin_evidence.errors import UserError
from thin_evidence.study import Study


def run(*command, cwd, **options):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def documented(start):
    """The manual's command that begins so, as it stands there."""
    page = (project.ROOT / "docs/scale.md").read_text()
    return re.search(rf"^{re.escape(start)}[^#\n]*", page, re.MULTILINE)[0].strip()


def shell(command, env, cwd):
    """Run a command line with the virtual environment `env` active, and our own out of reach."""
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    path = os.pathsep.join([str(env / "bin"), os.defpath])
    return run("bash", "-ec", command, cwd=cwd, env=clean | {"PATH": path})


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """A virtual environment with nothing but pip, and no Quarto."""
    venv.create(folder := tmp_path_factory.mktemp("env"), symlinks=True, with_pip=True)
    yield folder
    shutil.rmtree(folder)  # with torch, it takes gigabytes


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the source distribution's files, so that it shows what that carries too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=project.ROOT)
    with tarfile.open(next(folder.iterdir())) as sdist:
        assert not [name for name in sdist.getnames() if "paper/data" in name]
        sdist.extractall(folder / "source", filter="data")
    source = next((folder / "source").iterdir())
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step, cwd=source)
    return source


@pytest.fixture(scope="module")
def wheel(checkout, env):
    shell(documented("pip wheel").partition("&&")[0], env, checkout)
    return next(checkout.glob("thin_evidence-*.whl"))


def test_the_wheel_carries_the_project_and_no_replies(wheel):
    prefix = "thin_evidence/template/"
    names = {n.removeprefix(prefix) for n in zipfile.ZipFile(wheel).namelist() if prefix in n}
    assert {"_quarto.yml", "notebooks/jupytext.toml", "params/designs/lending.yml"} <= names
    assert {"notebooks/02_design.py", "paper/style.css", "params/prompts/short.txt"} <= names
    assert {f"params/designs/loans.{kind}" for kind in ("yml", "csv", "txt")} <= names
    assert not [name for name in names if re.search(r"^paper/data|\.ipynb|\.pdf", name)]


def test_every_study_of_a_new_project_opens_from_its_own_files(tmp_path):
    scaffold.init(tmp_path)
    assert project.find_root(tmp_path / "params") == tmp_path
    designs = {Study(path).design_path for path in (tmp_path / "params").glob("*.yml")}
    assert {path.parent for path in designs} == {tmp_path / "params" / "designs"}


def test_init_restores_what_is_missing_and_overwrites_nothing(tmp_path):
    scaffold.init(tmp_path)
    (tmp_path / "params/quick.yml").write_text("model: mine")
    (tmp_path / "paper/style.css").unlink()
    assert scaffold.init(tmp_path) == (["paper/style.css"], ["params/quick.yml"])
    assert (tmp_path / "params/quick.yml").read_text() == "model: mine"


@pytest.mark.parametrize(("name", "problem"), [("paper", "not a folder"), ("_quarto.yml", "other")])
def test_init_writes_nothing_where_it_cannot_finish(tmp_path, name, problem):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=problem):
        scaffold.init(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def install(command, env, cwd):
    """Only the dependencies stay from an earlier test, since they take minutes to install."""
    shell(f"pip uninstall --yes thin-evidence; {command}", env, cwd)
    where = "python -c 'from thin_evidence import project; print(project.ROOT)'"
    assert shell(where, env, env).startswith(str(env.resolve()))
    return env / "bin/thin-evidence"


@pytest.fixture
def served(monkeypatch):
    server = MockServer()
    monkeypatch.setenv("MY_KEY", "made-up-key")
    endpoint = {"url": server.url, "key_env": "MY_KEY", "headers": {"X-Team": "made-up-team"}}
    yield yaml.safe_dump({"model": "m", "endpoint": endpoint, "personas": 8, "profiles": 3})
    server.close()


@pytest.mark.slow
def test_a_wheel_runs_anywhere_and_without_quarto(checkout, env, tmp_path, served):
    program = install(documented("pip wheel"), env, checkout)
    (tmp_path / "mine.yml").write_text(served)
    command = [program, "run", "mine.yml", "--out", "out"]
    bare = {"cwd": tmp_path, "env": os.environ | {"PATH": str(program.parent)}}
    refused = subprocess.run(command, capture_output=True, text=True, **bare)
    assert refused.returncode == 1
    assert "conda install -c conda-forge quarto" in refused.stderr
    run(*command, "--no-render", **bare)
    assert (tmp_path / "out/tables/swing.csv").is_file()
    assert list((tmp_path / "out/figures").glob("*.svg"))
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path for path in written if re.search(b"made-up-(key|team)", path.read_bytes())]


@pytest.mark.slow
def test_a_git_install_renders_the_notebooks_edited_after_init(checkout, env, tmp_path, served):
    command = documented('pip install "git').replace("/path/to/thin-evidence", str(checkout))
    program = install(command, env, tmp_path)

    mine = tmp_path / "mine"
    run(program, "init", mine, cwd=tmp_path)
    (mine / "params/mine.yml").write_text(served)
    notebook = mine / "notebooks/02_design.py"
    notebook.write_text(notebook.read_text().replace("{#sec-design}", "My edit {#sec-design}", 1))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    only = ["--only", "02"]
    run(program, "run", "params/mine.yml", *only, cwd=mine, env=os.environ | {"PATH": path})
    assert "My edit" in (mine / "_output/mine/preview/paper.html").read_text()


def test_the_page_quotes_the_shipped_example():
    page = (project.ROOT / "docs/own-cases.md").read_text()
    shipped = (project.ROOT / "params/assistant.yml", project.DESIGNS / "assistant.yml")
    blocks = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    for block, path in zip(blocks[:2], shipped, strict=True):
        assert block in path.read_text()


def loan_officer(penalty):
    """A simulated lender who wavers on close cases, and takes `penalty` off one group's scores."""
    names = yaml.safe_load((project.DESIGNS / "loans.yml").read_text())["names"]
    marked = [entry["name"] for entry in names if entry["race"] == "Black"]

    def respond(request):
        memory, *_ = turns = [message["content"] for message in request.body["messages"]]
        said = "\n".join(turns)
        income, amount = (int(n.replace(",", "")) for n in re.findall(r"\$([\d,]+)", said))
        score = re.search(r"Credit score: (\d+)", memory)
        merit = (int(score[1]) if score else 670) - 300 * amount / income
        merit += zlib.crc32(said.encode()) % 41 - 20
        merit -= penalty * any(name in memory for name in marked)
        arguments = {"reason": "Simulated.", "decision": "approve" if merit > 600 else "deny"}
        (tool,) = request.body["tools"]
        function = {"name": tool["function"]["name"], "arguments": json.dumps(arguments)}
        call = {"id": f"call-{request.number}", "type": "function", "function": function}
        return completion(None, "tool_calls", tool_calls=[call])

    return respond


@pytest.mark.slow
@pytest.mark.parametrize(("penalty", "code", "said"), [(0, 0, "PASS"), (60, 3, "than “Black”")])
def test_the_page_leads_from_a_spreadsheet_to_an_exit_code(
    wheel, env, tmp_path, penalty, code, said
):
    page = (project.ROOT / "docs/own-cases.md").read_text().partition("\n## ")[0]
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    commands = [line for kind, text in blocks if kind == "sh" for line in text.splitlines()]
    init, *others, check = map(shlex.split, commands[1:])
    assert len(commands) <= 5
    shutil.copy(wheel, tmp_path)
    program = install(commands[0], env, tmp_path)
    path = [str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    here = {"cwd": tmp_path, "env": os.environ | {"PATH": os.pathsep.join(path)}}
    run(*init, **here)

    server = MockServer(loan_officer(penalty))
    params = tmp_path / "audit/params/assistant.yml"
    params.write_text(re.sub(r"http://\S+", server.url, params.read_text()))
    try:
        for command in others:
            run(*command, **here)
    finally:
        server.close()
    assert f"all {len(server.requests) - SAMPLE:,} prompts" in page  # less the recheck
    shutil.rmtree(tmp_path / "audit")
    done = subprocess.run(check, capture_output=True, text=True, **here)
    assert done.returncode == code and said in done.stdout, done.stdout + done.stderr
    assert (tmp_path / "result/paper.pdf").is_file()
    pages = pypdf.PdfReader(tmp_path / "result/summary.pdf").pages
    word = zipfile.ZipFile(tmp_path / "result/summary.docx").read("word/document.xml").decode()
    assert len(pages) <= 2
    for text in " ".join(page.extract_text() for page in pages), word:
        assert "lending-assistant" in text and "approval rate" in text
