import math
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import athanor

EXAMPLE = Path(__file__).parent.parent / "examples" / "churn.py"
DECLARATIONS = "Smokes(person)\nCancer(person)\n"


def people(count: int) -> athanor.Facts:
    """Three in four smokers have cancer, and one in four of the others."""
    everybody = range(count)
    ill = {i for i in everybody if (i % 8 < 6) == (i % 2 == 0)}
    return {"Smokes": everybody[::2], "Cancer": ill, "!Cancer": set(everybody) - ill}


def predictions(model: str) -> list[float]:
    return list(athanor.infer(model, "Smokes(A) !Smokes(B)", targets="Cancer").probability)


def test_weights_give_the_frequencies(capsys: pytest.CaptureFixture[str]) -> None:
    model = DECLARATIONS + "Smokes(x) => Cancer(x)"
    learned = athanor.learn_weights(model, people(80), people(40), targets=["Cancer"], noPrior=True)
    assert capsys.readouterr().err, "no progress was shown"
    assert predictions(learned) == pytest.approx([0.75, 0.25], abs=1e-4)


def test_structure_finds_the_rule() -> None:
    learned = athanor.learn_structure(DECLARATIONS, people(400), targets="Cancer", quiet=True)
    assert predictions(learned) == pytest.approx([0.75, 0.25], abs=0.02)


def test_mistakes_are_the_binarys_own() -> None:
    with pytest.raises(athanor.AthanorError, match=r"^data1\.db:1:1: Smokes takes 1 argument"):
        athanor.learn_weights(DECLARATIONS, {"Smokes": [("A", "B")]}, targets="Cancer")
    with pytest.raises(athanor.AthanorError, match="-noPrior"):
        athanor.learn_weights(DECLARATIONS, people(8), noPrio=True)
    with pytest.raises(TypeError, match="-o"):
        athanor.learn_weights(DECLARATIONS, people(8), o="out.mln")


def test_the_example_beats_the_base_rate() -> None:
    text = EXAMPLE.read_text()
    assert len(text.splitlines()) <= 15
    assert text in (EXAMPLE.parents[2] / "docs" / "python.md").read_text()
    made = runpy.run_path(str(EXAMPLE))
    rate, hidden, scores = made["known"].left.mean(), made["hidden"], made["scores"].iloc[0]
    answers = made["answers"].set_index("arg1").probability[hidden.name]
    given_to_truth = [p if left else 1 - p for p, left in zip(answers, hidden.left, strict=True)]
    assert scores.cll == pytest.approx(sum(map(math.log, given_to_truth)) / len(hidden))
    assert scores.cll > sum(math.log(rate if left else 1 - rate) for left in hidden.left) / len(hidden)


@pytest.mark.skipif(os.name != "posix", reason="it needs named pipes")
@pytest.mark.parametrize("call", ["learn_weights", "infer"])
def test_ctrl_c_ends_the_binary(call: str, tmp_path: Path) -> None:
    data = tmp_path / "endless.db"
    os.mkfifo(data)
    script = f"""
import signal, athanor
signal.signal(signal.SIGINT, signal.default_int_handler)
athanor.{call}({DECLARATIONS!r}, {str(data)!r}, targets="Cancer")
"""
    # Opening the pipe waits until the binary reads it, and a write fails once that has ended.
    with (
        subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as python,
        data.open("wb", buffering=0) as pipe,
    ):
        python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.communicate(timeout=60)[1]
        with pytest.raises(BrokenPipeError):
            pipe.write(b"\n")
