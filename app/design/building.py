"""Puts a study together from its file's keys, checking that the parts agree."""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from math import lcm

from babel import Locale, numbers

from app.design.money import format_money
from app.design.section import Mistake, Place
from app.design.study import Condition, Study
from app.design.studyfile import StudyFile, TaskKeys
from app.design.task import Option, Outcome, Task
from app.design.texts import FACTS, PLACEHOLDER, Texts, fill
from app.design.wording import format_number, percent
from app.words import suggest

STATISTICS_TERMS = ("block", "condition", "participant", "study", "trial")


def build_study(file: StudyFile, source: str) -> Study:
    _check_conditions(file)
    _check_questions(file)
    conditions = tuple(_Builder(file, index).condition() for index in range(len(file.conditions)))
    return Study(
        name=file.name,
        source=source,
        language=file.language,
        conditions=conditions,
        pay=file.pay,
        texts=_texts_for_all(file, conditions),
        default_texts=_default_texts(file),
        varied_texts=_varied_texts(file),
        questions=file.questions,
        comprehension_tries=file.comprehension_tries,
        analysis=file.analysis,
        recruitment=file.recruitment,
    )


def _check_known(place: Place, name: str | None, known: Collection[str], what: str) -> None:
    if name is not None and name not in known:
        raise Mistake(place, f'There is no {what} named "{name}". {suggest(name, known)}')


def _check_unique(table: str, names: Sequence[str], reserved: Collection[str] = ()) -> None:
    for index, name in enumerate(names):
        if name in names[:index] or name in reserved:
            raise Mistake((table, index, "name"), f'The name "{name}" is taken. Choose another')


def _check_conditions(file: StudyFile) -> None:
    names = [condition.name for condition in file.conditions]
    _check_unique("conditions", names)
    factors = file.conditions[0].factors
    for index, condition in enumerate(file.conditions):
        place = ("conditions", index, "factors")
        if odd := sorted(condition.factors.keys() ^ factors.keys()):
            raise Mistake(place, f'Give the factor "{odd[0]}" in every condition, or in none')
        if taken := [name for name in condition.factors if name in STATISTICS_TERMS]:
            raise Mistake(place, f'The statistics use the name "{taken[0]}". Choose another')
        if "consent" in condition.texts.model_fields_set:
            message = "Consent comes before a condition is assigned. Move this text to [texts]"
            raise Mistake(("conditions", index, "texts", "consent"), message)
    _check_known(("analysis", "split_by"), file.analysis.split_by, factors, "factor")
    _check_known(("analysis", "baseline"), file.analysis.baseline, names, "condition")


def _check_questions(file: StudyFile) -> None:
    _check_unique("questions", [question.name for question in file.questions], reserved=["step"])
    conditions = [condition.name for condition in file.conditions]
    for index, question in enumerate(file.questions):
        for name in question.conditions:
            _check_known(("questions", index, "conditions"), name, conditions, "condition")


class _Builder:
    """Builds one condition, whose own keys win over those in [task] and [texts]."""

    def __init__(self, file: StudyFile, index: int) -> None:
        self.file, self.index, self.own = file, index, file.conditions[index]
        changed = self.own.model_fields_set & TaskKeys.model_fields.keys()
        self.keys = file.task.model_copy(update={key: getattr(self.own, key) for key in changed})

    def place(self, key: str) -> Place:
        inherited = key in self.file.task.model_fields_set - self.own.model_fields_set
        return ("task", key) if inherited else ("conditions", self.index, key)

    def condition(self) -> Condition:
        own, task = self.own, self.task()
        texts = self.file.texts.model_copy(update=own.texts.model_dump(exclude_unset=True))
        facts = _facts(self.file, task)
        for key, text in texts:
            if missing := [n for n in PLACEHOLDER.findall(text) if n in FACTS and n not in facts]:
                message = f"{{{missing[0]}}} needs a rate. Reword the text, or set rate in [task]"
                raise Mistake(("texts", key), message)
        asked = [q for q in self.file.questions if not q.conditions or own.name in q.conditions]
        return Condition(own.name, own.places, own.factors, task, _fill(texts, facts), tuple(asked))

    def task(self) -> Task:
        keys = self.keys
        self.check_keys()
        options = tuple(self.option(name, table) for name, table in keys.options.items())
        return Task(
            kind=keys.kind,
            options=options,
            trials=keys.trials,
            dealing=keys.dealing,
            set_size=keys.set_size if keys.dealing == "shuffled" else None,
            feedback=keys.feedback,
            description_only=keys.description_only,
            judgments=keys.judgments and not keys.description_only,
            start_points=keys.start_points,
            rate=keys.rate,
            scored=keys.scored or _above_average(options, by_mean=keys.kind == "cards"),
            slots=max(keys.slots, len(options)),
            show_progress=keys.show_progress,
            gate=keys.gate,
            feedback_ms=keys.feedback_ms,
            min_view_ms=keys.min_view_ms,
        )

    def check_keys(self) -> None:
        keys = self.keys
        if not keys.options:
            raise Mistake(self.place("options"), 'Name the options, as in options = ["A", "B"]')
        if keys.dealing == "shuffled" and keys.set_size is None:
            raise Mistake(self.place("dealing"), "Shuffled dealing needs a set_size. Add one")
        if keys.description_only and not keys.descriptions:
            raise Mistake(self.place("description_only"), "Also set descriptions = true")
        if not keys.descriptions and self.own.described:
            raise Mistake(self.place("described"), "Also set descriptions = true, or remove this")
        for key in ("described", "scored"):
            for name in getattr(keys, key):
                _check_known(self.place(key), name, keys.options, "option")

    def option(self, name: str, table: str) -> Option:
        keys, outcomes = self.keys, self.outcomes(table, "options")
        described = self.outcomes(keys.described.get(name, table), "described")
        if keys.dealing == "shuffled" and keys.set_size:
            _check_set_size(table, outcomes, keys.set_size)
        order = self.order(table, outcomes) if keys.dealing == "fixed" else ()
        return Option(name, outcomes, described if keys.descriptions else (), order)

    def outcomes(self, table: str, key: str) -> tuple[Outcome, ...]:
        _check_known(self.place(key), table, self.file.payoffs, "payoff table")
        return tuple(
            Outcome(outcome.points, outcome.chance) for outcome in self.file.payoffs[table]
        )

    def order(self, table: str, outcomes: tuple[Outcome, ...]) -> tuple[int, ...]:
        if table not in self.file.orders:
            message = f"Fixed dealing needs the cards in turn. Add {table} = [...] under [orders]"
            raise Mistake(self.place("dealing"), message)
        order = self.file.orders[table]
        counts, chances = Counter(order), {o.points: o.chance for o in outcomes}
        for points in [*counts, *chances]:
            chance = chances.get(points, Fraction())
            if Fraction(counts[points], len(order)) != chance:
                raise Mistake(
                    ("orders", table),
                    f"{counts[points]} of these {len(order)} cards pay {points}, but the payoff "
                    f"table says {percent(chance)}%. Change the one to agree with the other",
                )
        return tuple(order)


def _check_set_size(table: str, outcomes: tuple[Outcome, ...], size: int) -> None:
    for outcome in outcomes:
        if (cards := outcome.chance * size).denominator != 1:
            fitting = lcm(*(outcome.chance.denominator for outcome in outcomes))
            raise Mistake(
                ("payoffs", table),
                f"{percent(outcome.chance)}% of a set of {size} is {float(cards):g} cards. "
                f"Make set_size a multiple of {fitting}, or change the chances",
            )


def _above_average(options: tuple[Option, ...], by_mean: bool) -> tuple[str, ...]:
    scores = {option.name: option.mean if by_mean else option.variance for option in options}
    average = sum(scores.values()) / len(scores)
    return tuple(name for name, score in scores.items() if score > average)


def _facts(file: StudyFile, task: Task) -> dict[str, str]:
    language, pay = file.language, file.pay
    facts = {
        "options": str(len(task.options)),
        "trials": format_number(task.trials, language),
        "start_points": format_number(task.start_points, language),
        "fixed_pay": format_money(pay.fixed_cents, pay.currency, language),
        "minutes": format_number(pay.minutes, language),
    }
    if task.rate:
        facts["rate_points"] = format_number(task.rate.points, language)
        facts["rate_money"] = numbers.format_currency(
            task.rate.money,
            pay.currency,
            locale=Locale.parse(language, sep="-"),
            decimal_quantization=False,  # a rate may be finer than a cent
        )
    return facts


def _fill(texts: Texts, facts: dict[str, str]) -> Texts:
    return texts.model_copy(update={key: fill(text, facts) for key, text in texts})


def _default_texts(file: StudyFile) -> tuple[str, ...]:
    in_all = set.intersection(*(each.texts.model_fields_set for each in file.conditions))
    written = file.texts.model_fields_set | in_all
    return tuple(key for key in Texts.model_fields if key not in written)


def _varied_texts(file: StudyFile) -> tuple[str, ...]:
    own = [each.texts.model_dump(exclude_unset=True) for each in file.conditions]
    return tuple(key for key, text in file.texts if len({o.get(key, text) for o in own}) > 1)


def _texts_for_all(file: StudyFile, conditions: tuple[Condition, ...]) -> Texts:
    first, *others = (_facts(file, condition.task) for condition in conditions)
    common = {
        name: fact for name, fact in first.items() if all(o.get(name) == fact for o in others)
    }
    texts = _fill(file.texts, common)
    if unfilled := PLACEHOLDER.search(texts.consent + texts.title):
        key = "consent" if unfilled[0] in texts.consent else "title"
        message = f"{unfilled[0]} differs between conditions, and none is assigned yet. Reword this"
        raise Mistake(("texts", key), message)
    return texts
