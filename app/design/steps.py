"""The pages that a participant goes through after consent."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum

from babel import Locale, numbers

from app.design.questions import Question
from app.design.study import Condition


class Step(StrEnum):
    BEFORE = "before"
    INSTRUCTIONS = "instructions"
    COMPREHENSION = "comprehension"
    TASK = "task"
    JUDGMENTS = "judgments"
    AFTER = "after"
    DEBRIEF = "debrief"


def questions_at(condition: Condition, step: Step) -> list[Question]:
    if step is not Step.JUDGMENTS:
        return [question for question in condition.questions if question.when == step.value]
    # Named by position, because the browser must not learn the options' names.
    judgment = {"text": condition.texts.judgment, "kind": "number", "min": 0, "max": 100}
    positions = range(len(condition.task.options) if condition.task.judgments else 0)
    return [Question.model_validate({**judgment, "name": f"judgment_{k}"}) for k in positions]


def steps_of(condition: Condition) -> list[Step]:
    always = (Step.INSTRUCTIONS, Step.TASK, Step.DEBRIEF)
    return [step for step in Step if step in always or questions_at(condition, step)]


def step_after(condition: Condition, step: Step) -> Step:
    steps = steps_of(condition)
    return steps[steps.index(step) + 1]


def instructions_of(condition: Condition) -> str:
    task, texts = condition.task, condition.texts
    if task.description_only:
        return texts.instructions_description_only
    added = texts.instructions_described if task.has_descriptions else ""
    return f"{texts.instructions}\n\n{added}"


def with_plain_numbers(
    questions: Sequence[Question], form: Mapping[str, str], language: str
) -> dict[str, str]:
    """The typed answers, with a number written in the study's language, such as 2,5, as 2.5."""
    typed = {question.name: form.get(question.name, "") for question in questions}
    locale = Locale.parse(language, sep="-")
    for name in (question.name for question in questions if question.rules.answers == "number"):
        if re.fullmatch(r"[-+]?[\d.,]{1,25}", answer := typed[name].strip().rstrip(" %％")):
            with suppress(numbers.NumberFormatError):  # the question then judges it as typed
                typed[name] = f"{numbers.parse_decimal(answer, locale, strict=True):f}"
    return typed
