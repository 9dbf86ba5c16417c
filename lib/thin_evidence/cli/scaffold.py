"""`init`: an editable copy of the project."""

from pathlib import Path

from thin_evidence import project
from thin_evidence.errors import UserError

IGNORED = "_output/\n.quarto/\n.ipynb_checkpoints/\nnotebooks/*.ipynb\n/figures/\n"


def init(folder: Path) -> tuple[list[str], list[str]]:
    """Copy the project to `folder`. Returns the files written, and those kept that differ."""
    files = project.template(project.ROOT) | {".gitignore": IGNORED.encode()}
    for name in files:
        for parent in (folder / name).parents:
            if (parent.exists() or parent.is_symlink()) and not parent.is_dir():
                raise UserError(f"{parent} is not a folder. Move it, or choose another place.")
    settings = folder / "_quarto.yml"
    if settings.is_file() and b"thin-evidence" not in settings.read_bytes():
        raise UserError(f"{folder} holds another Quarto project. Choose an empty folder.")
    written, kept = [], []
    # Today's sections recall records from each other, which the first release's do not keep.
    curve = folder / "notebooks" / "04_curve.py"
    if curve.is_file() and b"keep(" not in curve.read_bytes():
        needy = [name for name, data in files.items() if b"recall(" in data]
        files = {k: v for k, v in files.items() if k not in needy or (folder / k).exists()}
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(data)
            written.append(name)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != data:
                kept.append(name)
    return written, kept
