"""What run.json says of a study: all that a reader needs to know where its numbers came from."""

import json
import platform
from importlib import metadata
from typing import Any

import pandas as pd

from thin_evidence.replies.store import digest
from thin_evidence.study import Study

PACKAGES = ["thin-evidence", "numpy", "pandas", "scipy", "statsmodels", "altair", "papermill"]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in PACKAGES}


def describe(study: Study) -> dict[str, Any]:
    recipe, answers, gate = study.recipe, study.answers, study.gate
    notes = study.notes
    sums = [key for key in ("replies", "seconds") if key in notes]
    measures = ("parse_rate", "reply_rate", "sd", "mode", "modal_share", "max_modal_share")
    scores = pd.Series({key: getattr(gate, key) for key in measures})
    return {
        "model": recipe.model,
        "revision": recipe.revision,
        "precision": recipe.precision,
        "source": recipe.source,
        "served_by": sorted(answers["served_by"].dropna().unique()),
        "cells_served_by": _plain(answers["served_by"].value_counts().sort_index()),
        "decoding": recipe.decoding,
        "recipe": recipe.key,
        "system_prompt_hash": digest(study.system.encode()),
        "answer": study.params.answer,
        "seed": study.params.seed,
        "counts": {
            "personas": len(study.personas),
            "profiles": study.n_cases,
            "wordings": len(study.wordings) or 1,
            "levels": len(study.levels),
            "cells": len(answers),
            "prompts": answers["prompt_id"].nunique() if "prompt_id" in answers else len(answers),
            "answers": int(answers["answer"].notna().sum()),
            "status": _plain(answers["status"].value_counts()),
        },
        "gate": {"passed": gate.passed, "failures": gate.failures}
        | _plain(scores)
        | {"evidence": _plain(gate.evidence, "records")},
        # Each shard's writer noted its versions and device; a run that was resumed has several.
        "collection": _plain(notes[sums].sum())
        | {key: _distinct(notes[key]) for key in notes if key not in sums},
    }


def _plain(data: pd.Series | pd.DataFrame, orient: str = "index") -> Any:
    """Through pandas' JSON, which writes null for NaN."""
    return json.loads(data.to_json(orient=orient, double_precision=15))


def _distinct(column: pd.Series) -> list[Any]:
    values = _plain(column.dropna(), "values")
    return list({json.dumps(value, sort_keys=True): value for value in values}.values())[:50]
