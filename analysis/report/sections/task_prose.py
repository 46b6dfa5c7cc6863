"""A study's task and payment, in the words of a methods section."""

from collections.abc import Callable, Iterator, Sequence

from babel import Locale, numbers

from analysis.data import Cell
from analysis.report.numbers import in_words, number, term_name
from app.design import Condition, Option, Pay, Study, Task, format_money
from app.design.wording import percent
from app.words import count, listing, sentence_case

Tasks = dict[str, Condition]

DEALING = {
    "fixed": "outcomes came in a fixed order that was the same for everyone",
    "independent": "each outcome was drawn independently",
    "shuffled": "outcomes came in freshly shuffled sets of {} that held their exact proportions",
}
FEEDBACK = {
    "partial": "only the chosen option’s outcome was shown after each choice",
    "full": "every option’s outcome, obtained or forgone, was shown after each choice",
}
GATES = {
    "hover": "between trials, participants moved the pointer back to a button below the options",
    "click": "between trials, participants clicked a button below the options",
    "none": "",
}


def _tasks(cells: Sequence[Cell]) -> Tasks:
    return {cell.condition: cell.design for cell in cells if cell.design}


def _said(tasks: Tasks, clause: Callable[[Task], str]) -> Iterator[str]:
    """A sentence for what all conditions share, or else one for each group that shares it."""
    groups: dict[str, list[str]] = {}
    for name, condition in tasks.items():
        groups.setdefault(clause(condition.task), []).append(name)
    for text, names in groups.items():
        if text and len(groups) == 1:
            yield f"{sentence_case(text)}."
        elif text:
            yield f"In {_conditions(names, tasks)}, {text}."


def _conditions(names: Sequence[str], tasks: Tasks) -> str:
    """The shortest way to name some conditions: one by one, by the others, or by a factor."""
    ways = [f"condition{'s' * (len(names) > 1)} {listing(names)}"]
    if 0 < len(others := [name for name in tasks if name not in names]) < len(names):
        ways.append(f"all conditions but {listing(others)}")
    for factor in tasks[names[0]].factors if len(names) > 1 else ():
        levels = dict.fromkeys(tasks[name].factors.get(factor, "") for name in names)
        if [name for name, c in tasks.items() if c.factors.get(factor) in levels] == names:
            if all(map(str.isupper, levels)):  # a label such as DE
                ways.append(f"the {listing(levels)} conditions")
            else:
                ways.append(f"the conditions with {term_name(factor)} = {listing(levels, 'or')}")
    return min(ways, key=len)


def describe(study: Study, cells: Sequence[Cell], on_screen: bool) -> Iterator[str]:
    """`on_screen` adds what is known only of people who took part through Decklab."""
    tasks = _tasks(cells)
    repeated = {name: c for name, c in tasks.items() if not c.task.description_only}
    if repeated:
        yield _choices([condition.task for condition in repeated.values()])
        yield from _gambles([condition.task for condition in tasks.values()])
        yield from _said(repeated, lambda task: DEALING[task.dealing].format(task.set_size))
        yield from _said(repeated, lambda task: FEEDBACK[task.feedback])
    for clause in (_described, _conflict, _single_choice):
        yield from _said(tasks, clause)
    if on_screen:
        yield from _screen(study, tasks, repeated)


def _choices(tasks: Sequence[Task]) -> str:
    trials = listing(sorted({task.trials for task in tasks}), "or")
    options = listing(map(in_words, sorted({len(task.options) for task in tasks})), "or")
    things = listing({"decks of cards" if t.kind == "cards" else "buttons": 0 for t in tasks}, "or")
    among = "between" if options == "two" else "among"
    return f"Participants made {trials} choices {among} {options} {things} ([[payoffs]])."


def _gambles(tasks: Sequence[Task]) -> Iterator[str]:
    """Payoffs in a few words: prizes and chances for buttons, and otherwise the means."""
    versions: dict[str, list[Option]] = {}
    for option in (option for task in tasks for option in task.options):
        versions.setdefault(option.name, []).append(option)
    alike: dict[str, list[str]] = {}
    for name, options in sorted(versions.items()):
        alike.setdefault(_pays(options), []).append(name)
    clauses = [f"{_options(names, tasks[0])} {pays}" for pays, names in alike.items()]
    yield f"{sentence_case('; '.join(clauses))}."


def _options(names: Sequence[str], task: Task) -> str:
    plural = "s" * (len(names) > 1)
    if task.kind == "cards":
        return f"deck{plural} {listing(names)}"
    return f"the {listing(names)} option{plural}"


def _pays(versions: Sequence[Option]) -> str:
    prizes = [[outcome for outcome in option.outcomes if outcome.points] for option in versions]
    if any(len(own) != 1 for own in prizes) or len({own[0].points for own in prizes}) > 1:
        means = (
            number(float(mean)).rstrip("0").rstrip(".")
            for mean in sorted({o.mean for o in versions})
        )
        return f"paid {listing(means, 'or')} points on average"
    prize, chances = count(prizes[0][0].points, "point"), sorted({own[0].chance for own in prizes})
    if chances == [1]:
        return f"always paid {prize}"
    often = listing((f"{percent(chance)}%" for chance in chances), "or")
    return f"paid {prize} with a chance of {often}, and otherwise nothing"


def _described(task: Task) -> str:
    if not task.has_descriptions:
        return ""
    return "a description of each option’s outcomes and their chances was on display throughout"


def _conflict(task: Task) -> str:
    wrong = [o.name for o in task.options if o.described and set(o.described) != set(o.outcomes)]
    if not wrong:
        return ""
    return f"the description of {_options(wrong, task)} conflicted with what was really paid"


def _single_choice(task: Task) -> str:
    if not task.description_only:
        return ""
    return f"participants chose only once, and the computer played that choice {task.trials} times"


def _judged(task: Task) -> str:
    return (
        "after the last trial, participants judged how often each option had paid (0–100%)"
        * task.judgments
    )


def _screen(study: Study, tasks: Tasks, repeated: Tasks) -> Iterator[str]:
    language = Locale.parse(study.language, sep="-").english_name
    yield f"The task was self-paced and ran in a web browser, in {language}."
    sizes = {len(condition.task.options) for condition in tasks.values()}
    how = ["counterbalanced within each condition"] * (2 in sizes)
    how += ["randomised for each participant"] * (max(sizes) > 2)
    if len(how) > 1:
        how = [f"{how[0]} that had two, and otherwise {how[1]}"]
    yield f"The options’ positions were {how[0]}."
    yield from _said(repeated, lambda task: GATES[task.gate])
    yield from _said(tasks, _judged)
    if checks := [question for question in study.questions if question.when == "comprehension"]:
        yield (
            f"Before the task, participants had {count(study.comprehension_tries, 'attempt')} "
            f"to pass a comprehension check of {count(len(checks), 'question')}."
        )


def payment(pay: Pay, cells: Sequence[Cell], observed: str) -> Iterator[str]:
    """`observed` is the bonuses' mean and spread, in parentheses."""

    def money(amount: object) -> str:
        # A rate may be a fraction of a cent.
        return numbers.format_currency(
            str(amount), pay.currency, locale="en", decimal_quantization=False
        )

    def rate(task: Task) -> str:
        if task.rate is None:
            return "points earned no money"
        points = count(task.rate.points, "point") if task.rate.points > 1 else "point"
        return f"the bonus was {money(task.rate.money)} for every {points}"

    tasks = _tasks(cells)
    has_bonus = any(condition.task.rate for condition in tasks.values())
    paid = [f"a fixed {format_money(pay.fixed_cents, pay.currency)}"] * bool(pay.fixed_cents)
    paid += [f"a bonus for their points{observed}"] * has_bonus
    if paid:
        yield f"Participants earned {' plus '.join(paid)}."
    yield from _said(
        tasks,
        lambda t: f"they started with {count(t.start_points, 'point')}" * bool(t.start_points),
    )
    yield from _said(tasks, rate)
    limits = [f"at least {money(pay.floor)}"] * bool(pay.floor)
    limits += [f"at most {money(pay.cap)}"] if pay.cap is not None else []
    if has_bonus and limits:
        yield f"Bonuses were {listing(limits)}."
    options = (option for condition in tasks.values() for option in condition.task.options)
    if has_bonus and not pay.floor and any(o.points < 0 for x in options for o in x.outcomes):
        yield "A negative total earned no bonus."
