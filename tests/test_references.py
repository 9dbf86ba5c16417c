from pathlib import Path

import pytest

from thin_evidence.errors import UserError
from thin_evidence.publish.references import number_sections, possible_labels, prune


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 4.5 (@fig-gone). Next.", "It is 4.5. Next."),
        ("It is (see @tbl-here, @fig-gone).", "It is (@tbl-here)."),
        ("It is (see @tbl_x, @tbl-here).", "It is (see @tbl_x, @tbl-here)."),
        (
            "First, 4.5. @fig-gone shows\n2.5 of it. Last (@tbl-here).",
            "First, 4.5. Last (@tbl-here).",
        ),
        ("**Fails.** @fig-gone says why.", "**Fails.**"),
        ("- one\n- two, in @fig-gone\n- three", "- one\n- three"),
        ("A heading\n\n@fig-gone alone.\n\nMore.", "A heading\n\n\n\nMore."),
    ],
)
def test_a_reference_to_what_was_left_out_goes_quietly(text, expected):
    assert prune(text, {"tbl-here"}, {"fig-gone"}, Path("01_a.py")) == expected


def test_a_reference_to_nothing_names_its_notebook():
    with pytest.raises(UserError, match="01_a.py refers to @fig-typo"):
        prune("See @fig-typo.", set(), {"fig-gone"}, Path("01_a.py"))


def test_a_label_may_be_spelt_as_its_file_is():
    assert prune("@tbl-axis_tests.", {"tbl-axis-tests"}, set(), Path()) == "@tbl-axis-tests."


def test_labels_are_found_in_cells_that_never_ran(tmp_path):
    source = '# # A {#sec-a}\nif False:\n    table("b_c", x, "")\n    figure(\n"d", x)\n'
    (tmp_path / "01_a.py").write_text(source + '    ex.table("e", x, "")\n')
    assert possible_labels([tmp_path / "01_a.py"]) == {"sec-a", "tbl-b-c", "fig-d", "tbl-e"}


def test_appendices_go_on_after_z():
    headings = number_sections("", "# x\n" * 28)[1].splitlines()
    assert [heading.split()[1] for heading in headings[24:]] == ["Y", "Z", "AA", "BB"]


def test_sections_are_numbered_and_appendices_lettered():
    body, appendices = number_sections(
        "# Abstract {.unnumbered}\n# One\n```\n# code\n```\n## Sub {#sec-s}\nSee @sec-b.",
        "# First\n# Second {#sec-b}\nSee @sec-s.",
    )
    assert " ".join(body.split()) == (
        "# Abstract {.unnumbered} # 1 One ``` # code ``` ## 1.1 Sub {#sec-s} "
        "See [Appendix B](#sec-b)."
    )
    assert (
        " ".join(appendices.split()) == "# A First # B Second {#sec-b} See [Section 1.1](#sec-s)."
    )
