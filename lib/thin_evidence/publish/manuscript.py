"""Join executed notebooks into one Quarto article, and write their tables and figures."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import vl_convert

from thin_evidence.errors import UserError
from thin_evidence.exhibits.claims import Claim
from thin_evidence.exhibits.literal import escape, in_attribute, in_script, in_typst, unescape
from thin_evidence.exhibits.page import MIME, VEGA_LITE
from thin_evidence.publish import caveat, explorer, figures, selection
from thin_evidence.publish.execute import Executed

FIRST_APPENDIX = 20
LINE, PAGE = 480, 585  # points across a printed page, and down it with room for a caption
POINTS_PER_PIXEL = 0.68  # which makes a chart's labels 7.5 points
SUMMARY = "summary"  # a cell's tag, which makes its notebook the summary for a committee
HTML_ONLY = "html-only"  # a cell's tag, which keeps its notebook out of the PDF
_UNPRINTED = re.compile(
    r'^(:{3,}) \{\.content-visible when-format="(?:html|docx)"\}$.*?^\1$'
    r"|^```\{=\w+\}$.*?^```$|`[^`\n]*`\{=html\}",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Section:
    """What one notebook adds to the manuscript. `late` are the blocks for the appendices."""

    path: Path
    blocks: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    left_out: str | None = None
    skipped: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    explorer: str | None = None
    late: set[int] = field(default_factory=set)

    @property
    def is_summary(self) -> bool:
        return SUMMARY in self.tags

    @property
    def is_appendix(self) -> bool:
        return int(re.match(r"\d*", self.path.name)[0] or 0) >= FIRST_APPENDIX  # type: ignore[index]


def read_section(
    executed: Executed, stage: Path, conclusive: bool = True, paper: bool = False
) -> Section:
    """Keep Markdown cells and what `exhibits` showed; write its files under `stage`.

    Unless the audit is `conclusive`, each result says that it is not.
    """
    cells = executed.notebook.cells
    section = Section(executed.job.path, tags=selection.tags_of(cells))
    chosen = selection.select(cells, section.is_appendix, paper=paper, conclusive=conclusive)
    shown, section.left_out, section.skipped = chosen
    place = _captioned if section.is_summary else _float
    for data in shown if conclusive or caveat.EXEMPT in section.tags else caveat.stamped(shown):
        exhibit, before = data[MIME], len(section.blocks)
        if "table" in exhibit:
            _write(section, stage, f"tables/{exhibit['table']}.csv", exhibit["csv"].encode())
            if "grid" in exhibit:
                section.blocks.append(place("tbl", exhibit["table"], exhibit["grid"], exhibit))
        elif "record" in exhibit:
            _write(section, stage, f"tables/{exhibit['record']}.json", exhibit["json"].encode())
        elif "figure" in exhibit:
            body = _chart(section, stage, exhibit, data[VEGA_LITE])
            section.blocks.append(place("fig", exhibit["figure"], body, exhibit))
        elif "explorer" in exhibit:
            section.explorer = exhibit["explorer"]
            section.blocks.append(explorer.PLACE)
        elif exhibit.get("text"):
            section.blocks.append(exhibit["text"])
        section.claims += [Claim(**claim) for claim in exhibit.get("claims", ())]
        if not data[selection.PRINTED]:
            del section.blocks[before:]
        if data[selection.APPENDIX]:
            section.late.update(range(before, len(section.blocks)))
    return section


def take_title(sections: list[Section]) -> str | None:
    """Remove the headings of class `title`, and return the first."""
    titles = []
    for section in sections:
        for at, block in enumerate(section.blocks):
            if found := re.fullmatch(r"# (.*?) *\{\.title\}", block):
                titles.append(found[1])
                section.blocks[at] = ""
    return next(iter(titles), None)


def drop_bare_headings(sections: list[Section]) -> None:
    """Those with nothing under them, since it was all the authors' or did not apply."""
    for late in (False, True):
        below = 1  # the depth of the heading that comes next, or 0 if text does
        for section in reversed(sections):
            for at, block in reversed(list(enumerate(section.blocks))):
                if block and (at in section.late) == late:
                    depth = len(heading[1]) if (heading := re.match("(#+) ", block)) else 0
                    if "\n" not in block.strip() and 0 < below <= depth:
                        section.blocks[at] = ""
                    else:
                        below = depth


def join(sections: list[Section]) -> tuple[str, str]:
    """The body and the appendices. Alone, these are the body."""
    parts: tuple[list[str], list[str]] = ([], [])
    for section in sections:
        for late, part in enumerate(parts):
            own = [b for at, b in enumerate(section.blocks) if (at in section.late) == late]
            fence = '::::: {.content-visible when-format="html"}'
            part += [fence, *own, ":::::"] if HTML_ONLY in section.tags and own else own
    body, appendices = map("\n\n".join, parts)
    return (body, appendices) if body.strip() else (appendices, "")


def as_text(article: str) -> str:
    """What the PDF says, to be compared and not rendered. It has no fonts, sizes or chart data."""
    text = _UNPRINTED.sub("", article)
    text = unescape(re.sub(r"</?span[^<>]*>", "", text))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +$", "", text, flags=re.MULTILINE)).strip() + "\n"


def _float(kind: str, name: str, body: str, exhibit: dict[str, Any]) -> str:
    caption = exhibit["caption"]
    if kind == "tbl":
        caption += f'`&#32;<a href="tables/{name}.csv" download>CSV</a>`{{=html}}'
    return f"::: {{#{kind}-{name.replace('_', '-')}}}\n\n{body}\n\n{caption}\n\n:::"


def _captioned(kind: str, name: str, body: str, exhibit: dict[str, Any]) -> str:
    """Without a number. For Word, Quarto would also box a float in a table of its own."""
    note = f"`#note[`{{=typst}}{exhibit['caption']}`];`{{=typst}}"
    return f'{body}\n\n::: {{custom-style="Caption"}}\n{note}\n:::'


def _chart(section: Section, stage: Path, exhibit: dict[str, Any], spec: dict[str, Any]) -> str:
    name = exhibit["figure"]
    try:
        svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        pdf = vl_convert.svg_to_pdf(svg)
    except ValueError as error:
        reason = " ".join(str(error).split("\n")[:2])
        raise UserError(f"{section.path}: figure {name} cannot be drawn. {reason}") from None
    _write(section, stage, f"figures/{name}.svg", figures.signed(svg, spec).encode())
    _write(section, stage, f"figures/{name}.pdf", pdf)
    width, height = (
        float(re.findall(rf' {side}="([\d.]+)"', svg)[0]) for side in ("width", "height")
    )
    points = width * min(POINTS_PER_PIXEL, LINE / width, PAGE / height)
    code, label, alt = in_script(spec), in_attribute(exhibit["alt"]), in_typst(exhibit["alt"])
    typst = f'#image("figures/{name}.pdf", width: {points:.1f}pt, alt: "{alt}")'
    # The space after it keeps Pandoc from making a caption of the alt text.
    image = f"![{escape(exhibit['alt'])}](rasters/{name}.png){{width={points:.1f}pt}}\\ "
    printed = (
        f'```{{=typst}}\n{typst}\n```\n\n::: {{.content-visible when-format="docx"}}\n{image}\n:::'
    )
    if section.is_summary:
        return printed
    # As a share of the line, which a journal's class may make narrower.
    tex = rf"\includegraphics[width={points / LINE:.2f}\linewidth]{{figures/{name}.pdf}}"
    return (
        f'```{{=html}}\n<div class="chart" id="chart-{name}" role="img" aria-label="{label}"></div>'
        f'\n<script>drawChart("chart-{name}", {code});</script>\n```\n\n'
        f"```{{=latex}}\n{tex}\n```\n\n{printed}"
    )


def _write(section: Section, stage: Path, name: str, data: bytes) -> None:
    if (stage / name).exists():
        raise UserError(f"{section.path}: {name} is written twice. Give one another name.")
    (stage / name).write_bytes(data)
    section.files.append(name)
