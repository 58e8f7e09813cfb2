from pathlib import Path

import pandas as pd

import athanor

calls, people = (pd.read_csv(Path(__file__).with_name(name)) for name in ("calls.csv", "people.csv"))
model = "Calls(person,person)\nLeaves(person)\nCalls(x,y) => (Leaves(x) <=> Leaves(y))"
known, hidden = people[::2], people[1::2]
facts = {"Calls": calls, "Leaves": known.name[known.left], "!Leaves": known.name[~known.left]}
learned = athanor.learn_weights(model, facts, targets="Leaves", withEM=True)
answers = athanor.infer(learned, facts, targets="Leaves")
scores = athanor.score(answers, {"Leaves": hidden.name[hidden.left]})
print(scores[["predicate", "atoms", "true", "auc_pr", "auc_roc", "cll"]])
