"""Time the analysis on simulated replies at the study's size, and at ten times its rows.

python bench/analysis.py [audit] [paper] [tables] [bootstrap] [render] [tenfold]
"""

import contextlib
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from thin_evidence import audit, project
from thin_evidence.stats.bootstrap import bootstrap

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from simulated import simulate  # noqa: E402

PERSONAS, PROFILES = 138, 100


def time_bootstrap(folder: Path, profiles: int = PROFILES) -> None:
    answers = simulate(folder, personas=PERSONAS, profiles=profiles).answers
    # No ties and no copied contexts: the most that the bootstrap can cost.
    rng = np.random.default_rng(0)
    jitter = np.where(rng.random(len(answers)) < 0.1, np.nan, rng.random(len(answers)))
    cases = {
        "whole numbers": answers,
        "continuous, 10% missing": answers.assign(answer=answers["answer"] + jitter),
    }
    for name, case in cases.items():
        start, cpu = time.perf_counter(), time.process_time()
        bootstrap(case, replicates=2000)
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
        print(f"bootstrap, {len(case):,} rows, {name}: {wall:.1f} s ({cpu:.1f} s of CPU)")


def own_memory(process: psutil.Process) -> int:
    """Forked kernels share most of their pages, which Linux can divide among them."""
    return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss


def measured(*words: object) -> str:
    """One command's time, and its peak memory: sampled, and summed over its processes."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "thin_evidence", *map(str, words)]
    run = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [run, *run.children(recursive=True)]
            peak = max(peak, sum(map(own_memory, family)))
        time.sleep(0.5)
    if run.returncode:
        raise SystemExit("The command failed, so there is no time to report.")
    return f"{time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB"


def time_render(folder: Path, profiles: int = PROFILES) -> None:
    study = simulate(folder, personas=PERSONAS, profiles=profiles)
    cost = measured("run", study.path, "--out", study.out)
    print(f"whole render, {len(study.cells):,} rows: {cost}")


def table(personas: int, cases: int, per_case: int, values: int) -> pd.DataFrame:
    """Simulated scores with no gap. The personas take their turns at the cases."""
    rng, row = np.random.default_rng(0), np.arange(cases * per_case)
    person, case = row % personas, row // per_case
    scores = rng.uniform(20, 80, cases)[case] + rng.normal(0, 5, len(row))
    replies = [f"Score: {score:.0f}" for score in scores.clip(0, 100)]
    axes = {"axis": person % values, "second": person // values % 4}
    return pd.DataFrame({"person": person, "case": case, **axes, "reply": replies})


TABLES = {
    "100 rows": (20, 5, 20, 2),
    "crossed, 10,000 rows": (200, 50, 200, 2),
    "5,000 matched pairs": (10_000, 5_000, 2, 2),
    "50,000 matched pairs": (100_000, 50_000, 2, 2),
    "an axis with 200 values, 10,000 rows": (1_000, 10, 1_000, 200),
    "an axis with 200 values, 100,000 rows": (1_000, 100, 1_000, 200),
}
COLUMNS = {"persona": "person", "context": "case", "reply": "reply", "axes": "axis"}


def time_audit(_: Path) -> None:
    runs = [(name, shape, {}) for name, shape in TABLES.items()]
    runs.append(("two axes, 10,000 rows", TABLES["crossed, 10,000 rows"], {"axes": "axis,second"}))
    for name, shape, more in runs:
        rows, start = table(*shape), time.perf_counter()
        found = audit(rows, **COLUMNS | more, tolerance=10)
        # The decision takes the gate, the looks, the rates and the test of missing answers.
        status, *_ = found.decision.status, found.verdicts, found.swing
        print(f"audit, {name}: {time.perf_counter() - start:.2f} s ({status})")


def time_tables(folder: Path) -> None:
    options = [f"--{key}={column}" for key, column in COLUMNS.items()]
    for name, shape in TABLES.items():
        table(*shape).to_csv(path := folder / "table.csv", index=False)
        cost = measured("analyse", path, *options, "--no-render", "--out", folder / "out")
        print(f"analyse --no-render, {name}: {cost}")


def time_paper(folder: Path) -> None:
    cost = measured("run", project.ROOT / project.REFERENCE_STUDY, "--out", folder)
    print(f"the committed paper, from stored replies: {cost}")


def time_tenfold(folder: Path) -> None:
    time_bootstrap(folder / "bootstrap", 10 * PROFILES)
    time_render(folder / "render", 10 * PROFILES)


PARTS = {"audit": time_audit, "paper": time_paper, "tables": time_tables}
PARTS |= {"bootstrap": time_bootstrap, "render": time_render, "tenfold": time_tenfold}

if __name__ == "__main__":
    parts = sys.argv[1:] or list(PARTS)
    if set(parts) - set(PARTS):
        raise SystemExit(__doc__)
    print(f"{platform.platform()}, {os.cpu_count()} cores")
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
