"""Where the project's own files are: the notebooks, parameter files and manuscript sources."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries its own copy; an editable install reads the checkout.
ROOT = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
DESIGNS = ROOT / "params" / "designs"
PROMPTS = ROOT / "params" / "prompts"


def locate(name: str, *folders: Path, suffix: str = "") -> Path | None:
    """Find a path that a user wrote, in the first of `folders` that has it."""
    path = Path(name).expanduser()
    for folder in folders:
        if suffix:
            found = [p for p in (folder / path, folder / f"{path}{suffix}") if p.is_file()]
        else:
            found = [folder / path] if (folder / path).exists() else []
        if found:
            return found[0].resolve()
    return None
