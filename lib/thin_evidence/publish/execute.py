"""Run notebooks under papermill, several at a time, each in a kernel of this interpreter."""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError

from thin_evidence.errors import UserError
from thin_evidence.publish import snapshot

# With more kernels than this, the run only waits for its longest notebook.
MAX_KERNELS = 4
KERNEL_BYTES = 300_000_000
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Job:
    """A notebook in jupytext's percent format, and the values for its `parameters` cell."""

    path: Path
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Executed:
    job: Job
    notebook: nbformat.NotebookNode
    seconds: float


class Kernels:
    """`scratch` is a private folder. A notebook that fails is kept in `failed`."""

    def __init__(self, scratch: Path, failed: Path) -> None:
        self.scratch, self.failed = scratch, failed
        self._managers: list[AsyncKernelManager] = []
        self._stopping = threading.Event()

    def run(self, jobs: Sequence[Job]) -> Iterator[Executed]:
        """Each notebook as it finishes. The first failure, or Ctrl-C, stops the others."""
        notebooks = [_read(job) for job in jobs]
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        with ThreadPoolExecutor(self._affordable()) as pool:
            futures = [pool.submit(self._run, *pair) for pair in zip(jobs, notebooks, strict=True)]
            try:
                for future in as_completed(futures):
                    yield future.result()
            finally:
                self._stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
                for manager in self._managers:
                    process = getattr(manager.provisioner, "process", None)
                    if process is not None:
                        with suppress(OSError):
                            process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _affordable(self) -> int:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        study_bytes = sum(path.stat().st_size for path in self.scratch.glob("*.pickle"))
        fit = psutil.virtual_memory().available // (KERNEL_BYTES + 3 * study_bytes)
        return max(1, min(MAX_KERNELS, max(2, cores), fit))

    def _run(self, job: Job, notebook: nbformat.NotebookNode) -> Executed:
        start = time.monotonic()
        path = self.scratch / f"{job.path.stem}.ipynb"
        nbformat.write(notebook, path)
        try:
            done = papermill.execute_notebook(
                path,
                path,
                {k: str(v) if isinstance(v, Path) else v for k, v in job.parameters.items()},
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=300,
                kernel_manager_class=self._manager_class(job),
                shutdown_kernel="immediate",
            )
        except PapermillExecutionError as error:
            self.failed.mkdir(exist_ok=True)
            (self.failed / path.name).write_bytes(path.read_bytes())
            raise UserError(_explain(job.path, error, self.failed / path.name)) from None
        except (DeadKernelError, RuntimeError) as error:
            raise UserError(
                f"The kernel of {job.path} stopped ({error}). If memory ran out, free some and "
                "run the same command again. The replies are kept."
            ) from None
        for key in ("input_path", "output_path"):
            done.metadata.papermill.pop(key, None)
        return Executed(job, done, time.monotonic() - start)

    def _manager_class(self, job: Job) -> type[AsyncKernelManager]:
        kernels = self
        one_thread = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
        # The user's IPython profile may print, change settings or wait for input.
        own = {snapshot.VARIABLE: str(self.scratch), "IPYTHONDIR": str(self.scratch / "ipython")}
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]

        class Manager(AsyncKernelManager):
            @property
            def kernel_spec(self) -> KernelSpec:
                return KernelSpec(argv=argv, language="python", display_name="Python 3")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                if kernels._stopping.is_set():
                    raise RuntimeError("another notebook failed")
                kernels._managers.append(self)
                socket = str(kernels.scratch / f"k{id(self):x}")
                # Kernels that start together can pick the same port; files cannot collide.
                if os.name == "posix" and len(os.fsencode(socket)) < 95:
                    self.transport, self.ip = "ipc", socket
                options |= {"env": one_thread | os.environ | own, "cwd": str(job.path.parent)}
                await super().start_kernel(**options, stderr=subprocess.DEVNULL)

        return Manager


def _read(job: Job) -> nbformat.NotebookNode:
    try:
        notebook = jupytext.reads(job.path.read_text(encoding="utf-8-sig"), fmt="py:percent")
    except Exception as error:  # jupytext lets YAML's, JSON's and nbformat's errors through
        raise UserError(f"{job.path} cannot be read as a notebook: {error}") from None
    declared = "\n".join(
        cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])
    )
    # Papermill would only warn, and the notebook would then analyse the default study.
    for key in job.parameters:
        if not re.search(rf"^{key}\s*[=:]", declared, re.MULTILINE):
            raise UserError(
                f'{job.path} does not declare `{key}`. Add it to a cell marked `# %% tags=["'
                'parameters"]`, as in 02_design.py.'
            )
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNELSPEC})
    return notebook


def _explain(source: Path, error: PapermillExecutionError, kept: Path) -> str:
    if error.ename == "UserError":
        return f"{source.name}: {error.evalue}"
    text = source.read_text(encoding="utf-8-sig")
    trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
    within = re.search(r"In\[\d+\], line (\d+)", trace)
    before = text.partition(error.source)[0].count("\n")
    line = f", line {before + int(within[1] if within else 1)}" if error.source in text else ""
    return (
        f"{source}{line} failed with {error.ename}: {error.evalue.strip()[:500]}\n"
        f"The traceback is in {kept}. The replies and any earlier paper are untouched."
    )
