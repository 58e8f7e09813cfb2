"""Whole runs of the binaries."""

import json
from collections.abc import Sequence
from pathlib import Path

from athanor._facts import Facts
from athanor._process import Flag, Folder, Model, run, spell_flags
from athanor._session import Session
from athanor._tables import Table, records, table


def learn_weights(
    model: Model, *data: Facts, targets: str | Sequence[str] | None = None, **flags: Flag
) -> str:
    """Return the text of a model with learned weights. Each of the data is a world of its own.

    targets names the predicates to predict. Other keywords are flags of learnwts, such as g=True.
    """
    return _learn("learnwts", model, data, {**flags, "ne": targets} if targets else flags)


def learn_structure(
    model: Model, *data: Facts, targets: str | Sequence[str] | None = None, **flags: Flag
) -> str:
    """Return the text of a model with learned formulas. It is called as learn_weights is."""
    return _learn("learnstruct", model, data, {**flags, "ne": targets} if targets else flags)


def _learn(binary: str, model: Model, data: Sequence[Facts], flags: dict[str, Flag]) -> str:
    folder = Folder()
    with folder:
        paths = [folder.database(f"data{i + 1}", facts) for i, facts in enumerate(data)]
        learned = Path(folder.name, "learned.mln")
        files: dict[str, Flag] = {"i": folder.model(model), "t": paths or None, "o": str(learned)}
        run(binary, spell_flags({"multipleDatabases": len(data) > 1, **flags}, files), folder)
        return learned.read_text(encoding="utf-8")


def infer(model: Model, evidence: Facts = (), *, targets: str | Sequence[str], **flags: Flag) -> Table:
    """Return the probabilities of some predicates, atoms or formulas. Other keywords are flags of infer."""
    with Session(model, evidence, targets=targets, **flags) as session:
        return session.query()


def score(
    answers: Table, truth: Facts, *, evidence: Facts | None = None, model: Model | None = None, **flags: Flag
) -> Table:
    """Return a row of measures for each predicate. Atoms that the truth does not list are false.

    True atoms of the evidence need no answer. With the model, blocks are scored as such.
    Other keywords are flags of mlnscore.
    """
    folder = Folder()
    with folder:
        results = (f"{row['query']} {float(row['probability'])!r}" for row in records(answers))
        scores = Path(folder.name, "scores.json")
        files: dict[str, Flag] = {
            "r": folder.write("answers.result", results),
            "t": folder.database("truth", truth),
            "e": None if evidence is None else folder.database("evidence", evidence),
            "i": None if model is None else folder.model(model),
            "o": str(scores),
            "format": "json",
        }
        run("mlnscore", spell_flags(flags, files), folder)
        report = json.loads(scores.read_text(encoding="utf-8"))
    rows = [
        {"predicate": entry["predicate"], "atoms": fold["atoms"], "true": fold["true"]} | fold["measures"]
        for entry in report["scores"]
        for fold in entry["folds"]
    ]
    return table(rows, list(dict.fromkeys(key for row in rows for key in row)))
