"""The machinery, on a project of tiny notebooks. test_manuscript.py tests the real ones."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import jupytext.cli
import nbclient
import pandas as pd
import psutil
import pytest

from simulated import simulate
from thin_evidence import project, recall
from thin_evidence.errors import UserError
from thin_evidence.publish import Job, publish, publish_notebooks, quarto, require_quarto
from thin_evidence.replies.store import digest
from thin_evidence.study import Study

HEAD = """# %% tags=["parameters"]
params = None
out = None
# %%
import pandas as pd
from thin_evidence.exhibits import *
one = pd.DataFrame({"x": [1]})
"""
DRAWS = """
import altair as alt
figure("dot", alt.Chart(one).mark_point().encode(x="x"), "A dot.", alt="A dot.")
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A user's own project, as `init` makes it."""
    root = tmp_path / "my project"
    shutil.copytree(project.ROOT / "paper", root / "paper", ignore=shutil.ignore_patterns("data"))
    shutil.copy(project.ROOT / "_quarto.yml", root)
    (root / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PARAMS", raising=False)
    return root


@pytest.fixture
def study(root):
    return simulate(root / "params", personas=2, profiles=1)


def write(root, name, body):
    path = root / "notebooks" / f"{name}.py"
    path.write_text(HEAD + textwrap.dedent(body))
    return path


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock")
    return {str(p.relative_to(folder)): p.read_bytes() for p in files}


def start(study, *options, **keywords):
    command = [sys.executable, "-m", "thin_evidence", "run", study.path, "--out", study.out]
    return subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True, **keywords)


def test_a_run_replaces_its_own_files_and_no_others(root, study):
    write(root, "01_a", 'save_table("old", one)')
    publish(study, render=False)
    (study.out / "tables" / "mine.csv").write_text("mine")
    (study.out / "paper.pdf").write_text("of an earlier run")
    write(root, "01_a", 'save_table("new", one)')
    publish(study, render=False)
    assert sorted(p.name for p in (study.out / "tables").iterdir()) == ["mine.csv", "new.csv"]
    assert not (study.out / "paper.pdf").exists()


def test_a_failing_cell_is_named_and_costs_nothing(root, study):
    write(root, "01_a", 'save_table("a", one)')
    publish(study, render=False)
    before = contents(study.out)
    write(root, "01_a", 'save_table("b", one)')
    write(root, "02_b", "# %%\nx = 1\nx / 0")
    with pytest.raises(UserError, match=r"02_b\.py, line 10 failed with ZeroDivisionError"):
        publish(study, render=False)
    after = contents(study.out)
    assert b"ZeroDivisionError" in after.pop("failed/02_b.ipynb")
    assert after == before


def test_run_json_says_where_the_numbers_came_from(root, study):
    write(root, "01_a", 'save_table("a", one)\nleave_out("it does not apply")')
    publish(study, render=False)
    run = json.loads((study.out / "run.json").read_text())
    assert (run["model"], run["source"]) == ("simulated-adviser", "imported")
    assert run["system_prompt_hash"] == digest(study.system.encode())
    assert run["counts"]["answers"] == 14
    assert run["gate"]["passed"] == study.gate.passed
    assert run["left_out"] == {"01_a": "it does not apply"}
    assert run["files"] == ["notebooks/01_a.ipynb"]


def test_chosen_notebooks_run_in_this_interpreter_on_the_study_as_read(
    root, study, tmp_path, monkeypatch
):
    kernel = tmp_path / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    study.answers["answer"] = 7.0  # which the store does not hold
    write(root, "01_a", "1 / 0")
    body = """
        import sys
        from thin_evidence import open_study
        mean = open_study(params, out).answers["answer"].mean()
        save_table("seen", pd.DataFrame({"python": [sys.executable], "mean": mean}))
        """
    write(root, "02_b", body)
    folder = publish(study, render=False, only=["2"])
    assert folder == study.out / "preview"
    seen = (folder / "tables" / "seen.csv").read_text()
    assert seen == f"python,mean,conclusive\n{sys.executable},7.0,False\n"


KEEPS = """
from thin_evidence import keep, open_study
from thin_evidence.results.records import Measured
study = open_study(params, out)
keep(study, "mean", Measured(value=study.answers["answer"].mean() + {plus}))
"""
RECALLS = """
from thin_evidence import open_study, recall
study = open_study(params, out)
save_table("seen", one.assign(x=recall(study, "mean").value))
"""


@pytest.mark.parametrize("only", [[], ["01"]])
def test_a_notebook_waits_for_the_later_one_whose_record_it_recalls(root, study, only):
    write(root, "01_a", RECALLS)
    write(root, "02_b", KEEPS.format(plus=0))
    tables = publish(study, render=False, only=only) / "tables"
    assert pd.read_csv(tables / "seen.csv")["x"].item() == pytest.approx(
        study.answers.answer.mean()
    )
    assert (tables / "mean.json").exists() == (not only)


@pytest.mark.slow
def test_alone_a_notebook_runs_what_it_lacks_and_recalls_nothing_stale(root, study, capsys):
    mean = study.answers["answer"].mean()
    for plus, runs in [(0, True), (0, False), (1, True)]:
        write(root, "02_b", KEEPS.format(plus=plus))
        assert recall(study, "mean").value == mean + plus
        assert ("Running 02_b.py first" in capsys.readouterr().out) == runs
    study.answers["answer"] = 7.0
    assert recall(study, "mean").value == 8


def test_a_record_that_nobody_keeps_and_a_circle_of_records_are_refused(root, study):
    write(root, "01_a", RECALLS + 'keep(study, "other", None)')
    with pytest.raises(UserError, match='No notebook in .* has `keep.study, "mean"'):
        publish(study, render=False)
    write(root, "02_b", KEEPS.format(plus='recall(study, "other")'))
    with pytest.raises(UserError, match="recall each other's records"):
        publish(study, render=False)


def test_one_notebooks_settings_do_not_reach_the_next(root, study):
    body = 'save_table("{}", one.assign(x=hasattr(pd, "mark")))\npd.mark = 1'
    for n in range(6):
        write(root, f"0{n}_a", body.format(n))
    tables = publish(study, render=False).glob("tables/*.csv")
    assert [pd.read_csv(path)["x"].item() for path in tables] == [False] * 6


@pytest.mark.slow
def test_a_notebook_that_stops_early_is_no_error_in_plain_jupyter(root):
    path = write(root, "01_a", 'leave_out("why")\n1 / 0\n# %%\n1 / 0\n# %%\nparams = 2\nparams')
    notebook = nbclient.execute(jupytext.read(path), kernel_name="python3")
    assert "Left out, because why" in notebook.cells[1].outputs[0].data["text/markdown"]
    assert notebook.cells[-1].outputs[0].data["text/plain"] == "2"


def test_pairing_the_shipped_notebooks_leaves_them_as_they_are(root):
    sources = sorted((project.ROOT / "notebooks").glob("[0-9]*.py"))
    copies = [shutil.copy(path, root / "notebooks") for path in sources]
    shutil.copy(project.ROOT / "notebooks" / "jupytext.toml", root / "notebooks")
    jupytext.cli.jupytext(["--quiet", "--sync", *copies])
    for source in sources:
        assert (root / "notebooks" / source.with_suffix(".ipynb").name).is_file()
        assert (root / "notebooks" / source.name).read_text() == source.read_text()


def test_a_notebook_must_declare_its_parameters(root):
    job = Job(write(root, "01_a", ""), {"parms": "x"})
    with pytest.raises(UserError, match="01_a.py does not declare `parms`"):
        publish_notebooks([job], root / "out", "Title", render=False, root=root)


def test_an_unknown_notebook_is_refused(root, study):
    write(root, "01_design", "")
    with pytest.raises(UserError, match="Did you mean `01_design`"):
        publish(study, only=["01_desing"])


def test_the_project_is_no_output_folder(root, study):
    write(root, "01_a", "")
    with pytest.raises(UserError, match="holds the notebooks' sources"):
        publish(Study(study.path, root))


def test_missing_quarto_is_said_before_any_model_is_sought(root, tmp_path, monkeypatch):
    write(root, "01_a", "")
    (root / "study.yml").write_text("model: ./no-such-model")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="Quarto.*not found.*--no-render"):
        publish(Study(root / "study.yml", tmp_path / "out"))


def test_another_quarto_project_is_not_taken_for_ours(root):
    assert project.find_root(root / "notebooks") == root
    (root / "_quarto.yml").write_text("project: {type: website}")
    assert project.find_root(root / "notebooks") == project.ROOT


def test_an_unresolved_reference_fails_the_build(root, study):
    write(root, "01_a", 'prose("See @fig-nowhere.")')
    with pytest.raises(UserError, match="01_a.py refers to @fig-nowhere"):
        publish(study)


@pytest.mark.slow
def test_an_unresolved_citation_fails_the_build(root, study):
    (root / "paper" / "mine.bib").write_text("@misc{mine, title={Mine}, year={2020}}")
    write(root, "01_a", 'prose("As @mine and @nobody1999 say.")')
    with pytest.raises(UserError, match="cites @nobody1999"):
        publish(study)
    assert not (study.out / "paper.html").exists()


def rendered(study, monkeypatch, **options):
    found = []
    monkeypatch.setattr(quarto, "render", lambda text, title, *_: found.extend([text, title]))
    publish(study, **options)
    return " ".join(found[0].split()), found[1]


def test_tags_send_cells_to_the_appendices_and_back(root, study, monkeypatch):
    cells = """
        prose("# Main")
        # %% tags=["appendix"]
        prose("# Detail")
        prose("Fine.")
        {}
        # %% tags=["main-text"]
        prose("Again.")
        """
    write(root, "01_a", cells.format(""))
    write(root, "01a_b", cells.format('not_estimable("It", "so", stop=True)'))
    why = "It could not be estimated, because so."
    article, _ = rendered(study, monkeypatch)
    assert article == f"# 1 Main Again. # 2 Main {why} # A Detail Fine. # B Detail Fine. {why}"
    assert rendered(study, monkeypatch, only=["01a"])[0].startswith(f"# 1 Main {why} # A")


def test_a_paper_sends_to_its_appendices_what_a_report_prints_first(root, study, monkeypatch):
    cells = """
        prose("# Main")
        prose("Lead.")
        # %% tags=["appendix"]
        prose("# Detail")
        # %% tags=["paper-appendix"]
        prose("Aside.")
        # %% tags=["appendix"]
        prose("Fine.")
        """
    write(root, "01_a", cells)
    assert rendered(study, monkeypatch)[0] == "# 1 Main Lead. Aside. # A Detail Fine."
    study.params = study.params.model_copy(update={"paper": True})
    assert rendered(study, monkeypatch)[0] == "# 1 Main Lead. # A Detail Aside. Fine."


@pytest.mark.slow
def test_a_found_title_gives_way_to_the_parameter_files(root, study, monkeypatch):
    write(root, "01_a", 'prose("# It leans {{.title}}")\nprose("Text.")')
    assert rendered(study, monkeypatch)[1] == "It leans (simulated replies)"
    study.params = study.params.model_copy(update={"title": "Mine"})
    assert rendered(study, monkeypatch)[1] == "Mine (simulated replies)"


def test_the_default_study_is_the_reference_only_where_its_replies_are(root):
    assert project.default_study(root) == root / project.DEFAULT_STUDY
    (root / "paper/data" / Path(project.REFERENCE_STUDY).stem).mkdir(parents=True)
    assert project.default_study(root) == root / project.REFERENCE_STUDY


@pytest.mark.slow
def test_the_projects_figures_change_only_with_their_charts(root, study):
    default = root / project.DEFAULT_STUDY
    default.write_text(study.path.read_text() + "replies: out\n")
    study = Study(default, root / "_output" / default.stem)
    write(root, "01_a", DRAWS)
    publish(study, render=False)
    (root / "figures/dot.pdf").write_text("as committed")
    publish(study, render=False)
    assert (root / "figures/dot.pdf").read_text() == "as committed"
    write(root, "01_a", "one += 1" + DRAWS)
    publish(study, render=False)
    assert contents(root / "figures") == contents(study.out / "figures")


@pytest.mark.slow
def test_bare_quarto_render_does_the_same_job(root, study):
    write(root, "01_a", DRAWS + 'prose("My own words.")')
    default = root / project.DEFAULT_STUDY
    default.write_text(study.path.read_text() + "replies: out\n")
    study.path.write_text(default.read_text())
    program, env, _ = require_quarto()
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])

    subprocess.run([program, "render"], cwd=root, env=env | {"PARAMS": str(study.path)}, check=True)
    assert "My own words." in (root / "_output/simulated/paper.html").read_text()
    assert not (root / "figures").exists()

    subprocess.run([program, "render"], cwd=root, env=env, check=True)
    assert (root / "_output" / default.stem / "paper.pdf").is_file()
    assert sorted(contents(root / "figures")) == ["dot.pdf", "dot.svg"]


@pytest.mark.slow
def test_two_runs_on_one_folder_take_turns(root, study):
    body = """
        import os, time
        time.sleep(2)
        for name in "ab":
            save_table(name, one.assign(x=os.getpid()))
        """
    write(root, "01_a", body)
    runs = [start(study, "--no-render") for _ in range(2)]
    said = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert len(set(contents(study.out / "tables").values())) == 1


@pytest.mark.slow
def test_ctrl_c_leaves_no_kernel_and_no_debris(root, study, tmp_path):
    os.mkfifo(tmp_path / "pid")
    body = f"""
        import os, pathlib, time
        pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(os.getpid()))
        time.sleep(600)
        """
    write(root, "01_a", body)
    # A test run in the background inherits an ignored SIGINT.
    hears = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    run = start(study, "--no-render", **hears)
    kernel = int((tmp_path / "pid").read_text())
    run.send_signal(signal.SIGINT)
    assert "Traceback" not in run.communicate(timeout=120)[1]
    assert not psutil.pid_exists(kernel)
    assert not (study.out / ".building").exists()


@pytest.mark.slow
def test_a_kernel_that_dies_is_named(root, study):
    write(root, "01_a", "import os\nos._exit(1)")
    with pytest.raises(UserError, match="kernel of .*01_a.py stopped"):
        publish(study, render=False)
