"""Every widget in a real kernel, worked by the messages that a page would send.

scripts/try_versions.sh runs these on Colab's ipywidgets 7 as well.
"""

import json
import os
from pathlib import Path

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from derail.course.jupyterlab import WIDGET
from derail.display.tokens import ENDINGS

PATIENCE = 180  # seconds, for torch to load on a busy machine
GALLERY = Path(__file__).parents[2] / "notebooks" / "00_gallery.ipynb"


class Page:
    """Keeps what a front end would: each widget's state, and the outputs of the last action."""

    def __init__(self, client):
        self.client, self.widgets, self.outputs = client, {}, []

    def run(self, code, may_fail=False):
        self.listen(self.client.execute(code, stop_on_error=False), may_fail)

    def listen(self, request, may_fail=False):
        self.outputs, self.updates, self.traceback = [], [], ""
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            kind, content = message["msg_type"], message["content"]
            self.traceback += "\n".join(content.get("traceback", []))
            assert may_fail or kind != "error", self.traceback
            assert content.get("name") != "stderr", content["text"]
            if kind in ("comm_open", "comm_msg") and "state" in content["data"]:
                self.widgets.setdefault(content["comm_id"], {}).update(content["data"]["state"])
            elif kind in ("display_data", "execute_result"):
                self.outputs.append(content["data"])
            elif kind == "update_display_data":
                self.updates.append(content["data"])
            idle = content.get("execution_state") == "idle"
            if idle and message["parent_header"].get("msg_id") == request:
                return

    def tell(self, looks_like, data):
        """Send a message to the newest widget that has this state."""
        found = [key for key, state in self.widgets.items() if looks_like.items() <= state.items()]
        message = self.client.session.msg("comm_msg", {"comm_id": found[-1], "data": data})
        self.client.shell_channel.send(message)
        self.listen(message["header"]["msg_id"])

    def change(self, looks_like, **state):
        self.tell(looks_like, {"method": "update", "state": state})

    def event(self, label, event):
        self.tell({"description": label}, {"method": "custom", "content": {"event": event}})

    def has_widget(self):
        return any(
            output.get(WIDGET, {}).get("model_id") in self.widgets for output in self.outputs
        )

    def says(self, words):
        values = [state.get("value") for state in self.widgets.values()]
        return words in str([self.outputs, values])


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    log = tmp_path_factory.mktemp("course") / "predictions.jsonl"
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # this Python
    manager.start_kernel(env=os.environ | {"DERAIL_LOG": str(log)})
    client = manager.client()
    try:
        client.start_channels(hb=False)
        client.wait_for_ready(PATIENCE)
        page = Page(client)
        page.run("from derail.course.notebook import predict")
        yield page
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_choice_is_committed_and_revealed(page):
    page.run("guess = predict('choice', 'Which?', ['loop', 'fine'])")
    assert page.has_widget()
    page.event("Commit", "click")
    assert page.says("Not committed")  # nothing is chosen beforehand
    page.change({"_model_name": "RadioButtonsModel"}, index=1)
    page.change({"description": "How sure (%)"}, value=80)
    page.event("Commit", "click")
    assert page.says("Committed. You predicted: fine (80% sure)")
    page.run("guess.reveal('fine')")
    assert page.says("Right.") and not page.has_widget()
    page.run("guess = predict('choice', 'Which?', ['loop', 'fine'])")
    assert not page.has_widget()


def test_enter_commits_a_number(page):
    page.run("guess = predict('number', 'How many?', within=5, unit='%')")
    page.change({"description": "Prediction"}, value="60")
    page.event("Prediction", "submit")
    page.run("guess.reveal(70)")
    assert page.says("Measured: 70%. You predicted: 60% (50% sure). Missed.")


def test_explore_follows_each_kind_of_control(page):
    page.run(
        "from derail.display.controls import choice, explore, slider, text_box\n"
        "explore(lambda a, b, c: f'{a}/{b}/{c}',"
        " a=slider('A', 0.5, 0, 1, 0.1), b=choice('B', [1.5, 3]), c=text_box('C', 'x'))"
    )
    assert page.has_widget() and page.says("0.5/1.5/x")
    page.change({"description": "A"}, value=0.7)
    page.change({"description": "B"}, index=1)
    page.change({"description": "C"}, value="<y>")
    assert page.says("0.7/3/&lt;y&gt;")


def test_a_button_works_only_when_pressed_and_outlives_a_failure(page):
    page.run(
        "from derail.display.controls import on_request, text_box\n"
        "def fetch(name):\n"
        "    if not name: raise ConnectionError('the <hub> is away')\n"
        "    return f'fetched {name}'\n"
        "request = on_request(fetch, label='Fetch', name=text_box('File', ''))\nrequest"
    )
    assert page.has_widget() and not page.says("is away")
    page.event("Fetch", "click")
    assert page.says("the &lt;hub&gt; is away")
    page.run("assert not request.button.disabled")
    page.change({"description": "File"}, value="<y>")
    assert not page.says("fetched")
    page.event("Fetch", "click")
    assert page.says("fetched &lt;y&gt;")


@pytest.mark.slow
def test_the_gallerys_button_gets_a_paragraph_from_the_chat_model(page, hub_folder):
    hub_folder("smollm2")
    cells = json.loads(GALLERY.read_bytes())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    page.run(code[0])
    page.run(next(source for source in code if "on_request" in source))
    page.run("button = _; assert chat_model.cache_info().currsize == 0")
    (label,) = {s["description"] for s in page.widgets.values() if "MB" in s.get("description", "")}
    page.event(label, "click")
    page.run("assert button.picture.value.count('Most probable') > 20  # one for each token")
    assert page.says("Treaty of Velmora")
    page.change({"description": "Question"}, value="why " * 100)
    page.event(label, "click")
    assert page.says("up to 300 characters")


def test_the_playground_writes(page):
    page.run(
        "import derail\nfrom derail.display.playground import Playground\n"
        "playground = Playground(derail.load(), 'We')\nplayground"
    )
    assert page.has_widget()
    page.change({"description": "Temperature"}, value=0)
    page.change({"description": "Max tokens"}, value=10)
    page.event("Generate", "click")
    page.run("playground.writer.join()")
    assert page.says(ENDINGS["length"])


def test_the_playgrounds_fold_sets_the_sampler(page):
    page.run("import derail.display\nfolded = derail.display.Playground(derail.load(), 'We')")
    (*_, fold) = (s for s in page.widgets.values() if "More samplers" in str(s))
    assert fold["selected_index"] is None and "More samplers" in str(fold)
    page.change(dict(fold), selected_index=0)
    page.change({"description": "Rules of"}, index=1)
    page.event("Use its defaults", "click")
    page.change({"description": "XTC probability"}, value=0.30000000000000004)
    page.change({"description": "DRY breakers"}, value=r"\n ;")
    page.change({"description": "Penalise only the output"}, value=True)
    changes = r"xtc_probability=0.3, dry_breakers=['\n', ';'], penalise_prompt=False"
    page.run(f"assert folded.sampler == derail.Sampler.llama_cpp({changes})")
    assert "(in use)" in str(fold) and page.says("xtc_probability=0.3,")


@pytest.mark.parametrize("ending", ["", "1 / 0"])
def test_a_cell_has_one_bar_from_its_start_which_is_gone_at_its_end(page, ending):
    page.run(
        "import derail.progress\nfrom derail.progress import progress\n"
        "derail.progress.REDRAW_SECONDS = -1\n"
        "for _ in progress('ab', 'Outer'): list(progress('xyz', 'Inner'))\n"
        f"for _ in progress('ab', 'Again'): {ending or 'pass'}",
        may_fail=True,
    )
    (bar,) = page.outputs
    assert "Outer" in bar["text/html"] and not page.has_widget()
    assert "50%" in str(page.updates) and "Inner" not in str(page.updates)
    assert page.updates[-1] == {"text/plain": ""}


def test_work_that_a_widget_starts_draws_no_bar(page):
    page.run(
        "from derail.display.controls import on_request\nfrom derail.progress import progress\n"
        "on_request(lambda: sum(progress(range(4), 'Adding')), label='Add')"
    )
    page.event("Add", "click")
    assert page.outputs == [] and page.says("6")


def test_a_slip_is_one_sentence_and_a_students_own_error_keeps_its_traceback(page):
    page.run("from derail.experiments.facts import opening_about")
    page.run("x = 1\nopening_about('Ada', 'Person')", may_fail=True)
    assert page.traceback == (
        """ValueError: The kind must be "person" or "place", not 'Person'.\n"""
        "In line 2: opening_about('Ada', 'Person')"
    )
    page.run("open('misspelt.txt')", may_fail=True)
    assert page.traceback.count("\n") == 1 and "misspelt.txt" in page.traceback
    page.run("int('one')", may_fail=True)
    assert "Traceback" in page.traceback
