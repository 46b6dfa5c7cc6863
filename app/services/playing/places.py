"""Counts the places that a study's participants hold."""

from collections import Counter
from datetime import datetime

from sqlalchemy import and_, bindparam, func, select, union_all
from sqlalchemy.orm import Session

from app.design import Study
from app.store.tables import IDLE_LIMIT, Participant, Source, is_included, is_playing

_cell = (Participant.condition, Participant.task, Participant.leftmost)
_ours = and_(
    Participant.study_id == bindparam("study_id"), Participant.source == bindparam("source")
)
_counts = select(*_cell, func.count()).where(_ours).group_by(Participant.status, *_cell)
_playing = is_playing(bindparam("since"))
# In two parts, so that the many who have finished are counted from an index alone.
HOLDERS = union_all(_counts.where(is_included()), _counts.where(_playing))
EVERYONE = select(func.count()).where(_ours)


def count_places(
    session: Session, study_id: int, study: Study, now: datetime, source: Source = Source.LIVE
) -> dict[str, Counter[str]]:
    """For each condition, its place holders by the option that they had on the left.

    Those who faced another task under the same condition's name hold no place in this one.
    """
    places: dict[str, Counter[str]] = {condition.name: Counter() for condition in study.conditions}
    values = {"study_id": study_id, "source": source, "since": now - IDLE_LIMIT}
    for condition, task, leftmost, people in session.connection().execute(HOLDERS, values).all():
        if condition in places and task == study.condition(condition).task.hash:
            places[condition][leftmost] += people
    return places


def may_be_full(session: Session, study_id: int, study: Study) -> bool:
    """Far quicker than counting the places."""
    values = {"study_id": study_id, "source": Source.LIVE}
    return session.execute(EVERYONE, values).scalar_one() >= study.places


def totals(places: dict[str, Counter[str]]) -> dict[str, int]:
    return {condition: by_side.total() for condition, by_side in places.items()}
