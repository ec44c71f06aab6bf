import pytest

from derail.course.cells import Notebook
from derail.course.log import Log, Record
from derail.course.syllabus import LABS
from derail.exercises import CheckResult
from derail.grading.marking.flags import add_flags
from derail.grading.marking.marks import Marks
from derail.grading.marking.rubrics import model_answers

GALLERY, KEY = LABS[0], "lab00/why-loops"
LONG, SHORT = "return ids[-1]\n" * 40, "return 1"


def flags(*hand_ins, verdicts=None):
    """Each hand-in is the student's own code, and then their records."""
    everyone = []
    for name, (code, *records) in zip("ABCDEFGH", hand_ins, strict=False):
        everyone.append(marks := Marks(name, verdicts or {}, Log({r.key: r for r in records}), []))
        marks.notebooks["00"], marks.own_code["00"] = Notebook([]), [code]
    add_flags([GALLERY], everyone)
    return [marks.flags for marks in everyone]


def test_identical_hand_ins():
    own_words = Record(KEY, text="Each copy makes the next more likely.")
    guess = Record("lab00/loop", prediction=1, outcome=2)
    found = flags([LONG], [LONG], [LONG, own_words], [""], [""], [SHORT], [SHORT])
    same = "the code and written answers for lab 00 are identical to those of"
    assert found == [[f"{same} B"], [f"{same} A"], [], [], [], [], []]
    assert flags([SHORT, guess], [SHORT, guess]) == [[f"{same} B"], [f"{same} A"]]


def test_an_answer_that_is_a_classmates_or_the_model_answer():
    text = "Each copy of the phrase makes the next copy more likely."
    answers = [
        text,
        f"**{text.upper()}**",
        f"{text} Or so.",
        "It copies itself",
        "It copies itself",
    ]
    answers.append(f"I think: {model_answers(GALLERY.name)[KEY]}")
    found = flags(*([str(n), Record(KEY, text=answer)] for n, answer in enumerate(answers)))
    same = f"the answer for {KEY} is the same as"
    classmates = [[f"{same} that of B"], [f"{same} that of A"]]
    assert found == [*classmates, [], [], [], [f"{same} the model answer"]]


@pytest.mark.parametrize(
    ("text", "token"),
    [
        *((text, True) for text in ("x", "?", "n/a", "xxxxxxxxxxxx", "x x x x x x x x x", "TODO")),
        *((text, False) for text in ("It repeats itself.", "模型不断重复同一句话", "")),
    ],
)
def test_a_token_explanation(text, token):
    record = Record("lab00/loop", prediction=1, outcome=2, text=text)
    expected = [f"the explanation for lab00/loop is only “{text}”"] * token
    assert flags([LONG, record]) == [expected]


def test_an_experiment_never_run():
    right = {"find_cycle": CheckResult("right")}
    assert flags([LONG, Record("lab00/loop", prediction=1)], verdicts=right) == [
        [
            "lab00/loop was predicted, but its experiment was never run",
            "lab 00 has no outputs, and seems never run",
        ]
    ]
    cleared = Record("lab00/loop", prediction=1, outcome=2)
    assert flags([LONG, cleared], verdicts=right) == [[]]
