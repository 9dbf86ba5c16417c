"""Read what is published: a PDF, or a notebook run in this process without a kernel or Quarto."""

import html
import io
import re
from contextlib import suppress
from dataclasses import dataclass, field
from unittest.mock import patch

import jupytext
import pandas as pd
from pypdf import PdfReader

import thin_evidence
from thin_evidence import project
from thin_evidence.exhibits import page
from thin_evidence.publish import shelf

# "None" is also English: it opens sentences, and heads a column of the table of clusterings.
UNFIT = re.compile(
    r"\b(?:nan|NaN|inf|undefined|Infinity|(?<!Axis )None(?! [a-z]))\b|<NA>|\[not estimable\]|\?@"
)


@dataclass
class Page:
    text: str = ""
    tables: dict = field(default_factory=dict)
    charts: dict = field(default_factory=dict)
    left_out: str | None = None
    findings: dict = field(default_factory=dict)

    def add(self, data, raw=True):
        exhibit = data[page.MIME]
        self.left_out = exhibit.get("left_out")
        if "table" in exhibit:
            self.tables[exhibit["table"]] = pd.read_csv(io.StringIO(exhibit["csv"]))
        if "figure" in exhibit:
            self.charts[exhibit["figure"]] = data[page.VEGA_LITE]
        if "finding" in exhibit:
            place = exhibit["place"]
            self.findings[place] = self.findings.get(place, "") + as_read(exhibit["finding"]) + " "
        for key in ("text", "finding", "caption", "alt", "grid"):
            if key in exhibit:
                self.write(exhibit[key])

    def write(self, markdown):
        self.text += as_read(markdown) + "\n\n"


def as_read(markdown):
    text = html.unescape(re.sub(r"</?span.*?>", "", markdown))
    return re.sub(r"(?<![|\n])\n(?!\n)|[ \xa0]+", " ", text)


def pdf_text(pdf):
    """Without the page numbers."""
    pages = (page.extract_text() for page in PdfReader(pdf).pages)
    return "\n".join(re.sub(rf"{n}\s*$", "", text) for n, text in enumerate(pages, 1))


def read_notebook(study, number, root=project.ROOT):
    (path,) = (root / "notebooks").glob(f"{number}_*.py")
    shown, names = Page(), {}
    with (
        patch.object(page, "display", shown.add),
        patch.object(thin_evidence, "open_study", lambda *_: study),
        patch.object(
            shelf, "_run", lambda keeper, *_: read_notebook(study, keeper.name.split("_")[0], root)
        ),
        suppress(page._Stop),
    ):
        for cell in jupytext.read(path).cells:
            if cell.cell_type == "markdown":
                if "notebook-only" not in cell.metadata.get("tags", []):
                    shown.write(cell.source)
            else:
                exec(compile(cell.source, path.name, "exec"), names)
                if "parameters" in cell.metadata.get("tags", []):
                    names |= {"params": study.path, "out": study.out}
    return shown if shown.left_out is None else Page(left_out=shown.left_out)
