"""From a study to its manuscript: run the notebooks, join what they show, render, and deliver."""

from typing import Any

__all__ = ["Job", "publish", "publish_notebooks", "require_quarto"]


def __getattr__(name: str) -> Any:
    # Every kernel imports `snapshot` from this package, and should not wait for papermill.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from thin_evidence.publish import build

    return getattr(build, name)
