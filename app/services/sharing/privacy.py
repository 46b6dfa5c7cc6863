"""One person's rights: a copy of their data, and its erasure."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from app.design.export_format import File, json_file
from app.services import audit
from app.services.lab import Lab
from app.services.paying import payees
from app.services.sharing import export
from app.services.watching import review
from app.store.admin_tables import Action, StoredReport
from app.store.tables import Erased, Event, Participant, Source

AFTERWARDS = (
    "Erased. Only a count and the payment record remain. "
    "Exports, reports and backups that you saved earlier still hold their data."
)


def own_files(lab: Lab, name: str, who: str) -> Iterator[File]:
    """An export of one person, even one who withdrew, with all that other exports leave out."""
    record = review.record(lab, name, who)
    person = record.person
    with lab.db.write() as session:
        review.log(lab, session, person, "Exported a participant's own data")

    def files() -> Iterator[File]:
        with export.snapshot(lab, name, person.source, person.pseudonym) as data:
            yield from replace(data, versions=[]).files()  # study files can name other people
        yield json_file("personal.json", _personal_details(record))

    return files()


def _personal_details(record: review.Record) -> dict[str, object]:
    def fields(row: object, *names: str) -> dict[str, object]:
        return {name: getattr(row, name) for name in names}

    return {
        **fields(record.person, "pseudonym", "platform", "external_id", "attempt_id", "code"),
        "answers": [fields(answer, "name", "attempt", "value") for answer in record.answers],
        "event_details": [
            fields(e, "saved_at", "event", "detail") for e in record.events if e.detail
        ],
        "payments": [vars(payment) for payment in record.payments],
    }


def erase(lab: Lab, name: str, who: str) -> None:
    """Leave only a count, a keyed hash that keeps them barred, and the payment record."""
    with lab.db.write() as session:
        person = review.find(session, name, who, lock=True)
        scope = {"study_id": person.study_id}
        payees.before_erasure(lab, session, person)
        if person.source is Source.LIVE:
            fingerprint = lab.fingerprint(person.platform, person.external_id)
            session.merge(Erased(**scope, fingerprint=fingerprint))
        _remove_mentions(session, person)
        session.execute(delete(StoredReport).filter_by(**scope))  # it has a row for each person
        session.delete(person)  # and with it their deal, trials, answers and events
        audit.record(lab, session, "Erased a participant", study_id=person.study_id)
    _empty_journal(lab)


def _remove_mentions(session: Session, person: Participant) -> None:
    """Notes on them go whole. In other notes, such as "Same person as ...", their ids go."""
    session.execute(update(Action).filter_by(participant_id=person.id).values(detail=""))
    ids = [id for id in (person.pseudonym, person.external_id, person.attempt_id) if id]
    ids = [id for id in ids if not re.fullmatch(r"\d{1,3}", id)]  # or any small number would match
    mention = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, ids))})(?![\w-])", re.IGNORECASE)
    in_study = select(Participant.id).filter_by(study_id=person.study_id)
    for kind, note, ours in (
        (Action, Action.detail, Action.study_id == person.study_id),
        (Participant, Participant.exclusion_reason, Participant.study_id == person.study_id),
        (Event, Event.detail, Event.participant_id.in_(in_study)),
    ):
        may_mention = or_(*(note.icontains(id, autoescape=True) for id in ids))
        for row in session.scalars(select(kind).where(ours, note.is_not(None), may_mention)):
            setattr(row, note.key, mention.sub("[erased]", getattr(row, note.key)))


def _empty_journal(lab: Lab) -> None:
    """SQLite's journal holds old pages until they are reused. An export in progress keeps them."""
    if lab.db.is_sqlite:
        with lab.db.engine.connect() as connection:
            connection.detach()  # so that its impatience stays out of the pool
            connection.exec_driver_sql("PRAGMA busy_timeout=100")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
