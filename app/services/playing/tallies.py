"""Counts the people who leave before consenting, of whom nothing else may be kept."""

from sqlalchemy.orm import Session

from app.design.exits import Exit
from app.design.task import short_hash
from app.store.tables import Tally, Value

REMEMBERED = 200


def add_one(session: Session, study_id: int, way: Exit, page: str | None) -> None:
    """Call under the study's lock. A page that lost the reply asks again, and counts once."""
    if page and _was_counted(session, study_id, short_hash("f", page)):
        return
    key = {"study_id": study_id, "reason": way.value}
    tally = session.get(Tally, key) or Tally(**key, people=0)
    tally.people += 1
    session.add(tally)


def _was_counted(session: Session, study_id: int, page: str) -> bool:
    name = f"counted/{study_id}"
    latest = stored.value.split() if (stored := session.get(Value, name)) else []
    if page not in latest:
        session.merge(Value(name=name, value=" ".join([*latest, page][-REMEMBERED:])))
    return page in latest
