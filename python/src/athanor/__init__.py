"""Markov logic from Python. The work is done by Athanor's binaries, which must be on the PATH.

>>> model = "Smokes(person)\\nCancer(person)\\n2 Smokes(x) => Cancer(x)"
>>> with Session(model, {"Smokes": ["bo"]}, targets="Cancer") as session:
...     session.set({"Smokes": ["ann"]})
...     round(session.probability(atom("Cancer", "ann")), 2)
0.88
"""

from athanor._facts import Facts, Labelled, Probable, Valued, atom, constant
from athanor._jobs import infer, learn_structure, learn_weights, score
from athanor._process import AthanorError, AthanorWarning
from athanor._session import Session

__all__ = [
    "AthanorError",
    "AthanorWarning",
    "Facts",
    "Labelled",
    "Probable",
    "Session",
    "Valued",
    "atom",
    "constant",
    "infer",
    "learn_structure",
    "learn_weights",
    "score",
]
