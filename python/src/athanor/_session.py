"""A resident infer."""

import json
import threading
import weakref
from collections.abc import Sequence

from athanor._facts import Facts, lines
from athanor._process import AthanorError, Child, Flag, Folder, Model, spell_flags
from athanor._tables import Json, Table, answer_table, table


def _listed(queries: str | Sequence[str]) -> list[str]:
    return [queries] if isinstance(queries, str) else list(queries)


def _supposing(given: Facts, without: Facts) -> Json:
    return {"given": list(lines(given)), "without": list(lines(without))}


class Session:
    """A weighted model and its evidence, loaded once to be edited and asked often.

    targets names the predicates whose unlisted atoms are unknown. Other keywords are flags of infer.
    Each question takes facts that hold for it alone (given), and atoms to forget for it (without).
    """

    def __init__(
        self, model: Model, evidence: Facts = (), *, targets: str | Sequence[str], **flags: Flag
    ) -> None:
        self._targets, self._turn = _listed(targets), threading.Lock()
        folder = Folder()
        with folder:
            files = {"i": folder.model(model), "e": folder.database("evidence", evidence)}
            words = spell_flags(flags, {**files, "q": self._targets, "serve": True})
            self._child = Child("infer", words, folder, is_resident=True)
            self._stop = weakref.finalize(self, self._child.stop)
            try:
                self.request({})  # answered once the files are read
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the process. Its edits are not saved."""
        self._stop()

    def request(self, request: Json) -> Json:
        """Send one request of infer -serve, and return its reply."""
        line = json.dumps(request, ensure_ascii=False).encode()
        with self._turn:
            if self._child.is_stopped:
                raise AthanorError("the session is closed")
            try:
                self._child.send(line)
                text = self._child.read()
                if text is None:
                    raise AthanorError("infer ended without an answer")
            except BaseException:
                self.close()  # a late reply would be taken for the next request's
                raise
            reply: Json = json.loads(text)
            if "error" in reply:
                raise AthanorError(self._child.shorten(reply["error"]))
            self._child.warnings += map(self._child.shorten, reply.get("warnings", ()))
            self._child.raise_warnings()
        return reply

    def set(self, facts: Facts, *, replacing: Facts = ()) -> None:
        """Add facts, whatever was said of their atoms before, and in the same step unset others."""
        self.request({"unset": list(lines(replacing)), "set": list(lines(facts))})

    def unset(self, facts: Facts) -> None:
        """Forget what was said of some atoms."""
        self.set((), replacing=facts)

    def query(
        self, queries: str | Sequence[str] | None = None, *, given: Facts = (), without: Facts = ()
    ) -> Table:
        """Return the probabilities of predicates, atoms or formulas: by default, of the targets."""
        return answer_table(self._answers(queries, _supposing(given, without)))

    def best(
        self, queries: str | Sequence[str] | None = None, *, given: Facts = (), without: Facts = ()
    ) -> Table:
        """Return the most probable state, in which each probability is 1 or 0."""
        return answer_table(self._answers(queries, {"best": True} | _supposing(given, without)))

    def probability(self, query: str, *, given: Facts = (), without: Facts = ()) -> float:
        """Return the probability of one atom or formula, without the cost of a data frame."""
        answers = self._answers(query, _supposing(given, without))
        if not answers:
            raise AthanorError(f"{query} has no answer, since the evidence leaves none of its atoms unknown")
        if len(answers) > 1:
            raise AthanorError(f"{query} has {len(answers)} answers: use Session.query")
        return float(answers[0]["probability"])

    def why(self, atom: str, *, given: Facts = (), without: Facts = ()) -> Table:
        """Return what each formula, and the strongest ground clauses, add to an atom's log-odds."""
        why = self.request({"why": atom} | _supposing(given, without))["why"]
        pushes = [{"kind": kind} | push for kind in ("formula", "clause") for push in why.get(kind + "s", ())]
        return table(pushes, ["kind", "text", "log_odds", "hard"])

    def _answers(self, queries: str | Sequence[str] | None, request: Json) -> list[Json]:
        asked = self._targets if queries is None else _listed(queries)
        answers: list[Json] = self.request({"query": asked} | request)["answers"] if asked else []
        return answers
