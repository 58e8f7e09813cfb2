import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import athanor
from athanor import Labelled, Probable, Valued
from athanor._facts import lines


@pytest.mark.parametrize(
    ("facts", "want"),
    [
        ({"F": [("Ann", "bo")], "!S": ["Ann"], "Rain": [()]}, ['F(Ann,"bo")', "!S(Ann)", "Rain"]),
        ([("F", 7, "007"), "0.7 S(Ann)"], ["F(7,007)", "0.7 S(Ann)"]),
        ({"F": pd.DataFrame({"a": [2**60], "b": [1.5]})}, [f'F({2**60},"1.5")']),
        ({"S": pd.Series([3, None]).dropna()}, ["S(3)"]),
        ({"F": np.array([[1, 2]])}, ["F(1,2)"]),
        ({"F": sparse.coo_matrix(([1, 2, 0], ([0, 0, 1], [2, 2, 0])))}, ["F(0,2)"]),
        ({"F": Labelled(sparse.csr_array([[0, 3]]), ["Ann"], pd.Index(["X", "y"]))}, ['F(Ann,"y")']),
        ({"F": Valued(Labelled(sparse.csr_array([[0, 3]]), ["A"], ["X", "Y"]))}, ["F(A,Y) 3.0"]),
        ({"S": Probable(pd.DataFrame({"who": ["Ann"], "p": [0.25]}))}, ["0.25 S(Ann)"]),
    ],
)
def test_rows_become_lines(facts: athanor.Facts, want: list[str]) -> None:
    assert list(lines(facts)) == want


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"S": pd.Series(["Ann", None])}, "row 1 of S: .* missing"),
        ({"S": pd.Series([1, None], dtype="Int64")}, "row 1 of S: .* missing"),
        ({"S": pd.Series([pd.NaT])}, "missing"),
        ({"S": "Ann"}, "expected rows"),
        ({"S": [b"Ann"]}, "not bytes"),
        ({"S": ["\ud800"]}, "surrogate"),
        ({"S(A) T": ["Ann"]}, "not the name of a predicate"),
        ({"S": Probable([("Ann", "high")])}, "expected a number"),
        ({"F": Labelled(sparse.eye(2), ["A"], ["X", "Y"])}, "shape"),
        (pd.DataFrame({"Rain": [1]}), "by predicate"),
    ],
)
def test_doubtful_rows_are_refused(facts: athanor.Facts, message: str) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        list(lines(facts))


def test_any_text_comes_back_as_it_went(tmp_path: Path) -> None:
    draw = random.Random(1)
    pieces = [*"Aa7-_' \"\\,()!?.=\n\r\t\0\x7f\x85\xa0\u2028\ufeff\u0301éǅª李😀٣²\U000e0001", "//", "/*", "v"]
    texts = {"".join(draw.choices(pieces, k=draw.randint(1, 4))) for _ in range(1500)}
    texts |= {"", "EXIST", "FORALL", "Exist", "V", "NaN", "-0", "=1+1", "C:\\data"}
    model = tmp_path / "m.mln"
    model.write_text("S(t)\nC(t)\n1 S(x) => C(x)")
    answers = athanor.infer(model, {"S": texts}, targets="C")
    assert sorted(answers.arg1) == sorted(texts)
    with athanor.Session(model, "!S(Other)", targets="C") as session:
        session.set({"S": texts})
        again = session.query([athanor.atom("C", text) for text in texts])
    assert sorted(again.arg1) == sorted(texts)
    assert athanor.score(answers, {"C": sorted(texts)[:10]}).true.tolist() == [10]
