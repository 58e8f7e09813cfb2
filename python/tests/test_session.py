import math
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

import athanor
from athanor import AthanorError, AthanorWarning, Session, atom

MODEL = "Smokes(person)\nCancer(person)\n2 Smokes(x) => Cancer(x)"
SMOKER = pytest.approx(1 / (1 + math.exp(-2)))


@pytest.fixture
def session() -> Iterator[Session]:
    with Session(MODEL, {"Smokes": ["Ann"], "!Smokes": ["bo"]}, targets="Cancer") as opened:
        yield opened


def test_edits_last_and_given_facts_do_not(session: Session) -> None:
    bo = atom("Cancer", "bo")
    assert session.probability(bo, given=[("Smokes", "bo")]) == SMOKER
    assert session.probability(bo) == 0.5
    session.set({"Smokes": ["bo", "Cy"]})
    session.unset("Smokes(Ann)")
    answers = session.query()
    assert answers.arg1.tolist() == ["bo", "Cy"]
    assert answers.probability.tolist() == [SMOKER, SMOKER]


def test_other_questions(session: Session) -> None:
    assert session.probability('Cancer(Ann) ^ (Cancer("bo") v !Cancer("bo"))') == SMOKER
    assert session.best("Cancer(Ann)").probability.tolist() == [1]
    assert session.why("Cancer(Ann)").iloc[0].tolist() == ["formula", "Smokes(x) => Cancer(x)", 2, False]
    known = session.query("Cancer(Ann)", given="Cancer(Ann)")
    assert known.empty
    assert "probability" in known


def test_an_error_leaves_the_session_as_it_was(session: Session) -> None:
    with pytest.raises(AthanorError, match="did you mean Smokes"):
        session.set({"!Smokes": ["Ann"], "Smoke": ["Cy"]})
    with pytest.raises(AthanorError, match="limit of 16 MB"):
        session.set(["!Smokes(Ann)", " " * 2**24])
    assert session.probability("Cancer(Ann)") == SMOKER


def test_warnings_point_at_the_caller(session: Session) -> None:
    with pytest.warns(AthanorWarning, match="Anne") as caught:
        session.query("Cancer(Anne)")
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(AthanorWarning):
            session.query("Cancer(Anne)")
    assert session.probability("Cancer(Ann)") == SMOKER


def test_loading_reports_errors_and_warnings() -> None:
    with pytest.raises(AthanorError, match=r"^model\.mln:4:.*Drinks"):
        Session(MODEL + "\n1 Drinks(x) => Cancer(x)", targets="Cancer")
    with pytest.warns(AthanorWarning, match="repeated fact"):
        Session(MODEL, {"Smokes": ["Ann", "Ann"]}, targets="Cancer").close()


def test_threads_get_their_own_answers(session: Session) -> None:
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(session.probability, ["Cancer(Ann)", 'Cancer("bo")'] * 50))
    assert answers == [SMOKER, 0.5] * 50


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks for a process only there")
def test_a_dropped_session_ends_its_process() -> None:
    dropped = Session(MODEL, "Smokes(Ann)", targets="Cancer")
    pid = dropped._child._process.pid
    del dropped
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_closed_session_says_so(session: Session) -> None:
    session.close()
    with pytest.raises(AthanorError, match="closed"):
        session.query()


def test_pandas_is_optional() -> None:
    script = f"""
import sys
sys.modules.update(pandas=None, numpy=None, scipy=None)
import athanor
answers = athanor.infer({MODEL!r}, [("Smokes", "Ann"), ("!Smokes", 7)], targets="Cancer")
print(answers[1]["arg1"], answers[1]["probability"], athanor.score(answers, "Cancer(Ann)")[0]["auc_roc"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["7", "0.5", "1"]


def test_a_missing_binary_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", "")
    with pytest.raises(AthanorError, match="infer is not on the PATH"):
        athanor.infer(MODEL, targets="Cancer")
