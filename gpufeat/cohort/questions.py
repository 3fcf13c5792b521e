"""Asking the user what an input leaves open, with all questions in one stop."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

from gpufeat.errors import GpufeatError

_REPEATABLE = ("--group", "--not-group", "--positive")

# Each text with its suggested flag and value, or with None if a file must change.
type Questions = dict[str, tuple[str, str] | None]


class OpenQuestions(GpufeatError):
    """The inputs allow more than one reading. `keywords` holds the suggested answers."""

    def __init__(self, questions: Questions) -> None:
        super().__init__(questions)
        self.questions = list(questions)
        self.answers = list(dict.fromkeys(filter(None, questions.values())))
        self.keywords: dict[str, str | list[str]] = {}
        for flag, value in self.answers:
            values = [other for same, other in self.answers if same == flag]
            several = flag in _REPEATABLE and len(values) > 1
            self.keywords[flag[2:].replace("-", "_")] = values if several else value

    def __str__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.keywords.items())
        return self._ending_with("call again with these keywords", keywords)

    def with_command(self, arguments: Sequence[str]) -> str:
        """The message for a command that was run with these arguments."""
        words = ["gpufeat", *arguments]
        end = words.index("--") if "--" in words else len(words)
        new = [pair for pair in self.answers if pair not in pairwise(words)]
        words[end:end] = [word for pair in new for word in pair]
        quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return self._ending_with("run this command", quote(words))

    def _ending_with(self, action: str, answer: str) -> str:
        lines = list(self.questions)
        if len(lines) > 1:
            numbered = [f"{number}. {text}" for number, text in enumerate(lines, 1)]
            lines = [f"There are {len(lines)} open questions.", *numbered]
        if self.answers:
            lines += [f"Change what does not fit, and {action}:", f"  {answer}"]
        return "\n".join(lines)


_open: ContextVar[Questions | None] = ContextVar("open questions", default=None)


def ask(text: str, answer: tuple[str, str] | None = None) -> None:
    """Stop with a question. Within `one_stop` this returns, and the caller goes on as if the user
    had given the suggested answer, so that further questions are found."""
    with one_stop() as questions:
        questions[text] = answer


@contextmanager
def one_stop() -> Iterator[Questions]:
    """Collect the questions that are asked within, and raise them at the outermost block's end."""
    if (outer := _open.get()) is not None:
        yield outer
        return
    questions: Questions = {}
    token = _open.set(questions)
    try:
        yield questions
    except GpufeatError:
        if not questions:  # otherwise the error may only follow from a wrong suggestion
            raise
    finally:
        _open.reset(token)
    if questions:
        raise OpenQuestions(questions)
