"""Run the experiments that a parameter file switches on, skipping all that the store holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from thin_evidence.asking.ask import ask, missing
from thin_evidence.replies.store import Recipe, digest, write_whole
from thin_evidence.study import Study
from thin_evidence.study.internals import projection
from thin_evidence.study.internals.arms import Arm
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms

TABLES = ("probes", "directions", "variance")

# The adviser is hired, and the model layer imported, only once something is missing.
Hired = Callable[[], Any]


def check_experiments(study: Study) -> None:
    """Refuse an unknown axis, level or file now, and not after the audit's hours."""
    all_arms(Inside(study))


def unfinished_arms(study: Study) -> bool:
    arms = (arm for arm in all_arms(Inside(study)).values() if arm.possible)
    return any(missing(arm.study, arm.recipe, arm.cells) for arm in arms)


def collect_experiments(study: Study, hired: Hired) -> int:
    """Return how many prompts were asked."""
    inside = Inside(study)
    arms = {name: arm for name, arm in all_arms(inside).items() if arm.possible}
    asked = sum(_run_arm(name, arm, hired) for name, arm in arms.items() if not arm.edits)
    if study.recipe.source == "local" and inside.wanted:
        _probe(inside, hired)
        asked += _patch(inside, hired)
        if missing(study, study.recipe, inside.donors):
            with study.store.locked():
                asked += ask(study, hired(), inside.donors, "Donors")
    for name, arm in arms.items():
        if arm.name == "leace" and not arm.projections:
            _fit_eraser(arm, hired)
        if arm.edits and arm.runs:
            asked += _run_arm(name, arm, hired)
    return asked


def _probe(inside: Inside, hired: Hired) -> None:
    study = inside.study
    if all(inside.table(name) is not None for name in TABLES):
        return
    with study.store.locked():
        rows, users = inside.cells["user"].factorize()
        activations = _activations(study, hired(), users.tolist())
        tables: dict[str, list[dict]] = defaultdict(list)
        for layer in tqdm(range(len(activations)), "Probing", unit="layer"):
            for name, found in inside.derive(layer, activations[layer][rows]).items():
                tables[name] += found
        for name in TABLES:
            if inside.table(name) is None:
                study.store.save_derived(inside.recipe, name, pd.DataFrame(tables[name]))


def _patch(inside: Inside, hired: Hired) -> int:
    study, patches = inside.study, inside.patches
    if not missing(study, inside.patch_recipe, patches):
        return 0
    from thin_evidence.asking.model import edits

    donors = patches["donor"].unique().tolist()
    activations = _activations(study, hired(), donors)
    by_id = patches.drop_duplicates("prompt_id").set_index("prompt_id")

    def intervene(ids: Sequence[str]) -> edits.Edit:
        rows = by_id.loc[list(ids)]
        vectors = [activations[row.layer, donors.index(row.donor)] for row in rows.itertuples()]
        return edits.patch(rows["layer"].tolist(), vectors)

    with _under(hired(), inside.patch_recipe, intervene), study.store.locked():
        return ask(study, hired(), patches, "Patching")


def _fit_eraser(arm: Arm, hired: Hired) -> None:
    from thin_evidence.asking.model import edits

    cells, study = arm.fitting_cells, arm.study
    concepts = pd.get_dummies(cells[list(study.design.axes)]).to_numpy(float)
    with study.store.locked():
        if not arm.projections:
            fitted = edits.fit_leace(hired(), cells["user"].tolist(), concepts, arm.inside.layers)
            study.store.save_derived(arm.eraser_recipe, "eraser", projection.to_table(fitted))


def _run_arm(name: str, arm: Arm, hired: Hired) -> int:
    if not missing(arm.study, arm.recipe, arm.cells):
        return 0
    with under_arm(hired(), arm), arm.study.store.locked():
        return ask(arm.study, hired(), arm.cells, f"Arm {name}")


def under_arm(adviser: Any, arm: Arm) -> AbstractContextManager[None]:
    """Meanwhile, the adviser answers with the arm's system prompt, edit and openings."""

    def intervene(_: Sequence[str]) -> Any:
        from thin_evidence.asking.model import edits

        return edits.project(
            arm.projections, edits.user_start(adviser) if arm.name == "leace" else 0
        )

    return _under(adviser, arm.recipe, intervene if arm.edits else None, arm.openings)


@contextmanager
def _under(
    adviser: Any, recipe: Recipe, intervene: Any, openings: Mapping[str, str] | None = None
) -> Iterator[None]:
    plain = adviser.recipe
    adviser.recipe, adviser.intervene, adviser.openings = recipe, intervene, openings or {}
    try:
        yield
    finally:
        adviser.recipe, adviser.intervene, adviser.openings = plain, None, {}


def _activations(study: Study, adviser: Any, users: list[str]) -> np.ndarray:
    """[layer, prompt, width], streamed to a cache on disk and read back a layer at a time."""
    from thin_evidence.asking.model import edits

    key = digest("\0".join([adviser.recipe.key, *users]).encode())
    path = study.out / "cache" / f"activations-{key}.npy"
    with study.store.locked():
        if not path.exists():
            write_whole(path.parent / ".gitignore", b"*\n")
            shape = (adviser.config.num_hidden_layers, len(users), adviser.config.hidden_size)
            into = _reserve(path.with_suffix(".partial"), shape)
            edits.capture(adviser, users, into)
            into.flush()
            path.with_suffix(".partial").replace(path)
    return np.load(path, mmap_mode="r")


def _reserve(path: Path, shape: tuple[int, int, int]) -> np.memmap:
    """Write the file out first: a full disk under a sparse memory map kills the process."""
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(shape[0]):
            file.write(bytes(4 * shape[1] * shape[2]))
    return np.lib.format.open_memmap(path, "r+")
