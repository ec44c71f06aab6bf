"""A stored lesson, for a reader who has no kernel: what is left out, and what is folded."""

import re

from markupsafe import Markup
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from derail.course.answers import MARKER
from web.questions import is_question, question_html

NO_PREDICTION = " You made no prediction."
WIDGET = re.compile(r"\[.*run this cell.*\]")  # the line that a widget leaves when it is stored
# Advice that only makes sense beside a kernel, and what takes its place.
REWORDED = {
    r"(?s)Run the cells one by one.*?\n\n": "Make each prediction before you open its result.\n\n",
    r"Run the cells one at a time, and answer": "Answer",
    r"To see either here,": "To see either in the notebook,",
}
WIDGET_NOTE = Markup("""<p class="widget-note">Here the notebook has controls to try for yourself.
<a href="../index.html#get-derail">Get Derail</a> to use them{}.</p>""")
IN_THE_PLAYGROUND = Markup(', or <a href="../playground/{}">try it in your browser</a>')
SLIDES_LINK = Markup(
    '<p class="slides-link"><a href="../slides/{}.html">This lesson as slides</a></p>'
)
WIDE_FIGURE = 800  # pixels; a wider figure has several panels


def for_readers(lesson: NotebookNode, name: str) -> NotebookNode:
    cells = [cell for cell in lesson.cells if not left_out(cell)]
    shown: list[NotebookNode] = []
    while cells:
        cell = cells.pop(0)
        if is_question(cell):
            result = [cells.pop(0) for _ in range(length_of_result(cells, name))]
            shown.append(new_markdown_cell(question_html(cell, lesson)))
            shown += folded("Show the experiment and its result", result)
        elif cell.cell_type == "code" and re.match(r"(from|import) ", cell.source):
            shown += folded("Show the set-up", [cell], "set-up")
        elif tagged(cell, "explanation") and shown[-1].source.splitlines()[-1].startswith("## "):
            # Alone under its heading, it is the lesson's summary, which answers every question.
            shown += folded("Show the summary", [cell])
        else:
            shown += rendered(cell)
    shown.insert(1, new_markdown_cell(str(SLIDES_LINK.format(name.removesuffix(".ipynb")))))
    metadata = lesson.metadata | {"language_info": {"name": "python", "pygments_lexer": "python"}}
    return new_notebook(cells=shown, metadata=metadata)


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def left_out(cell: NotebookNode) -> bool:
    box_to_write_in = cell.cell_type == "markdown" and MARKER.match(cell.source)
    # Prose that is tagged "live" tells the reader what to do with a widget.
    return any(tagged(cell, tag) for tag in ("claim", "instructor", "live")) or bool(
        box_to_write_in
    )


def length_of_result(cells: list[NotebookNode], name: str) -> int:
    """How many of the cells after a question would give its answer away.

    That is up to the first explanation after the outcome, or else to the end of the section.
    """
    revealed = False
    for count, cell in enumerate(cells):
        if is_question(cell) or (revealed and cell.source.startswith("## ")):
            break
        if revealed and tagged(cell, "explanation"):
            return count + 1
        revealed = revealed or ".reveal(" in cell.source
    else:
        count = len(cells)
    if not revealed:
        raise ValueError(f"a question in {name} is not revealed before the next one")
    return count


def folded(summary: str, cells: list[NotebookNode], kind: str = "") -> list[NotebookNode]:
    inside = [part for cell in cells for part in rendered(cell)]
    for cell in inside:
        if cell.cell_type == "markdown":  # a heading would open a section, which ends the fold
            cell.source = re.sub(r"(?m)^#+ (.*)$", r"```{rubric} \1\n```", cell.source)
    opening = new_markdown_cell(f'<details class="fold {kind}"><summary>{summary}</summary>')
    return [opening, *inside, new_markdown_cell("</details>")]


def rendered(cell: NotebookNode) -> list[NotebookNode]:
    """Its prose, or its code unless that only serves, and then a cell for each output."""
    if cell.cell_type == "markdown":
        text = cell.source
        for advice, replacement in REWORDED.items():
            text = re.sub(advice, replacement, text)
        return [new_markdown_cell(text)]
    if any(WIDGET.fullmatch(plain_text(output)) for output in cell.outputs):
        address = cell.metadata.get("playground")  # where the browser's playground does the same
        link = "" if address is None else IN_THE_PLAYGROUND.format(address)
        return [new_markdown_cell(str(WIDGET_NOTE.format(link)))]
    code = [] if tagged(cell, "serve") else [new_code_cell(cell.source)]
    return code + [output_cell(output) for output in cell.outputs]


def plain_text(output: NotebookNode) -> str:
    return str(output.get("data", {}).get("text/plain", ""))


def output_cell(output: NotebookNode) -> NotebookNode:
    text = plain_text(output)
    if text.endswith(NO_PREDICTION):
        outcome = Markup('<p class="outcome">{}</p>').format(text.removesuffix(NO_PREDICTION))
        return new_markdown_cell(str(outcome))
    cell = new_code_cell("# An output.", outputs=[output], metadata={"tags": ["remove-input"]})
    if picture := output.get("metadata", {}).get("image/png"):
        kind = "panels" if picture.width > WIDE_FIGURE else "panel"
        cell.metadata.mystnb = {"image": {"alt": picture.alt, "classes": kind}}
    return cell
