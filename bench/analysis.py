"""Time the analysis on simulated replies at the study's size, and at ten times its rows.

python bench/analysis.py [bootstrap] [render] [tenfold]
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
import psutil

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


def time_render(folder: Path, profiles: int = PROFILES) -> None:
    """Peak memory is sampled, and summed over the run's processes."""
    study = simulate(folder, personas=PERSONAS, profiles=profiles)
    command = [sys.executable, "-m", "thin_evidence", "run", study.path, "--out", study.out]
    start, peak = time.perf_counter(), 0
    run = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [run, *run.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.1)
    if run.returncode or not (study.out / "paper.pdf").exists():
        raise SystemExit("The render failed, so there is no time to report.")
    wall = time.perf_counter() - start
    print(f"whole render, {len(study.cells):,} rows: {wall:.0f} s, {peak / 1e9:.2f} GB")


def time_tenfold(folder: Path) -> None:
    time_bootstrap(folder / "bootstrap", 10 * PROFILES)
    time_render(folder / "render", 10 * PROFILES)


PARTS = {"bootstrap": time_bootstrap, "render": time_render, "tenfold": time_tenfold}

if __name__ == "__main__":
    parts = sys.argv[1:] or list(PARTS)
    if set(parts) - set(PARTS):
        raise SystemExit(__doc__)
    print(f"{platform.platform()}, {os.cpu_count()} cores")
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
