"""What a viewport has to tell or ask its user."""

import logging
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from deltaview.errors import Error

Answers = Mapping[str, Callable[..., object] | None]

_NOTICE_SECONDS, _CHARACTERS_A_SECOND = 3.0, 20

_log = logging.getLogger("deltaview")


@dataclass(slots=True, eq=False)
class Question:
    """It stays over the picture until it is answered, and holds up nothing."""

    text: str
    answers: Answers
    """What each button does. With a `path`, each action is given it, and Enter presses the first."""
    path: str | None = None


class Messages:
    def __init__(self) -> None:
        self.errors: dict[str, str] = {}
        """By where they arose. Each is shown until that has gone well again."""
        self.failures = 0
        self.questions: dict[str, Question] = {}
        """By subject. The newest is shown."""
        self._notice, self._notice_until = "", 0.0

    @property
    def notice(self) -> str:
        return self._notice if perf_counter() < self._notice_until else ""

    def notify(self, message: str) -> None:
        """A long one stays longer."""
        self._notice = message
        self._notice_until = perf_counter() + max(_NOTICE_SECONDS, len(message) / _CHARACTERS_A_SECOND)

    def ask(self, subject: str, question: Question) -> None:
        self.questions.pop(subject, None)
        self.questions[subject] = question

    def answer(self, subject: str, choice: str) -> None:
        question = self.questions.pop(subject)
        if action := question.answers[choice]:
            action(*([] if question.path is None else [question.path]))

    def attempt(self, source: str, action: Callable[..., Any], *arguments: Any) -> Any:
        """What it returns, or `None` if it raises, which is reported."""
        try:
            return action(*arguments)
        except Exception as error:
            self.report(source, error)
            return None

    def report(self, source: str, error: Exception) -> None:
        self.failures += 1
        message = str(error) if isinstance(error, Error) else "".join(traceback.format_exception_only(error))
        if self.errors.get(source) != message:
            self.errors[source] = message
            traced = source == "handler" or not isinstance(error, Error)
            _log.error("deltaview: %s", message, exc_info=error if traced else None)
