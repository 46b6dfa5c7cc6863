"""From a link to a place in a condition."""

import logging
import secrets
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum

import numpy as np
from sqlalchemy import and_, bindparam, exists, func, or_, select
from sqlalchemy.orm import Session

from app import __version__
from app.design import Study, draw_deal
from app.design.allocation import is_full, least_filled
from app.design.exits import Exit
from app.design.steps import steps_of
from app.recruit import LINK, Arrival
from app.services import studies
from app.services.lab import Lab, NotFound, new_code
from app.services.playing import tallies
from app.services.playing.places import count_places, may_be_full, totals
from app.services.recruiting import arrivals
from app.services.studies import Ticket
from app.store.tables import Erased, Participant, Source, State, StoredDeal, StoredStudy

MAX_ARRIVALS_A_MINUTE = 5000  # for each study, not each address, since a lab shares one

log = logging.getLogger(__name__)

# A launch brings a crowd, and building a statement takes longer than running it.
_by_name = and_(StoredStudy.name == bindparam("address"), StoredStudy.platform.is_(None))
STUDY_AT = select(StoredStudy).where(or_(StoredStudy.alias == bindparam("address"), _by_name))
LOCK_STUDY_AT = STUDY_AT.with_for_update(key_share=True)
_in_study = Participant.study_id == bindparam("study_id")
_same_person = and_(
    Participant.platform == bindparam("platform"),
    Participant.external_id == bindparam("external_id"),
)
ENROLMENT = select(Participant).where(_in_study, _same_person)
_barred = select(StoredStudy.id).where(StoredStudy.name.in_(bindparam("names", expanding=True)))
IS_BARRED = select(
    exists().where(Participant.study_id.in_(_barred), _same_person)
    | exists().where(Erased.study_id.in_(_barred), Erased.fingerprint == bindparam("fingerprint"))
)
ARRIVALS = select(func.count()).where(_in_study, Participant.started_at > bindparam("since"))


class Refusal(StrEnum):
    FULL = "full"
    CLOSED = "closed"
    REPEAT = "repeat"  # took a barred study, was erased, or came back as another attempt
    WRONG_LINK = "wrong_link"  # did not come from the platform that the study is launched on
    BUSY = "busy"


@dataclass(frozen=True)
class Visit:
    """A person at a study's door."""

    address: str
    arrival: Arrival
    ticket: str | None = None
    page: str | None = None  # the random key of the page whose form they sent


@dataclass(frozen=True)
class Door:
    """What they find there: their run, a refusal, or else the consent form."""

    stored: StoredStudy
    study: Study
    ticket: Ticket
    arrival: Arrival
    page: str | None
    token: str | None = None
    refusal: Refusal | None = None

    @property
    def is_open(self) -> bool:
        return self.token is None and self.refusal is None

    def code(self, way: Exit) -> str:
        return studies.exit_code(self.stored, self.study, way)


def look(lab: Lab, visit: Visit) -> Door:
    """Changes nothing."""
    with lab.db.read() as session:
        door = _door(lab, session, visit, lock=False)
        if door.is_open and _is_capped(door) and may_be_full(session, door.stored.id, door.study):
            places = count_places(session, door.stored.id, door.study, lab.now())
            if is_full(door.study, totals(places)):
                return replace(door, refusal=Refusal.FULL)
        return door


def enrol(lab: Lab, visit: Visit, consented_to: str | None = None) -> Door:
    """Count, assign and deal under the study's lock.

    The door stays open, with nothing stored, if `consented_to` is no longer the version on offer.
    """
    if visit.ticket is None and arrivals.can_check(lab, visit.arrival):
        door = look(lab, visit)
        if door.is_open and arrivals.is_disowned(lab, door.stored.name, visit.arrival):
            return replace(door, refusal=Refusal.WRONG_LINK)
    with lab.db.write() as session:
        door = _door(lab, session, visit, lock=True)
        if not door.is_open or consented_to not in (None, door.study.hash):
            return door
        if _is_busy(lab, session, door.stored):
            return replace(door, refusal=Refusal.BUSY)
        return _admit(lab, session, door)


def turn_away(lab: Lab, visit: Visit, way: Exit) -> Door:
    """Count someone who declines, or whose window is too small."""
    with lab.db.write() as session:
        door = _door(lab, session, visit, lock=True)
        if door.is_open:
            _count(session, door, way)
        return door


def _door(lab: Lab, session: Session, visit: Visit, *, lock: bool) -> Door:
    stored = _study_at(session, visit.address, lock)
    ticket, arrival = Ticket(stored.name, Source.LIVE), visit.arrival
    if visit.ticket is not None:
        ticket = studies.read_ticket(lab, visit.ticket, stored)
        # Kept apart from real ids, so that a test run never stands in a participant's way.
        arrival = Arrival(LINK, f"{ticket.source}:{arrival.external_id}")
    study = lab.version(session, ticket.version or stored.version)
    door = Door(stored, study, ticket, arrival, visit.page)
    if earlier := _enrolment(session, stored, arrival):
        if earlier.attempt_id not in (None, arrival.attempt_id) or earlier.source != ticket.source:
            return replace(door, refusal=Refusal.REPEAT)
        return replace(door, token=earlier.token)
    return replace(door, refusal=_refusal(lab, session, door))


def _study_at(session: Session, address: str, lock: bool) -> StoredStudy:
    query = LOCK_STUDY_AT if lock else STUDY_AT
    if address.isprintable() and (stored := session.scalar(query, {"address": address})):
        return stored
    raise NotFound("There is no study at this address.")


def _enrolment(session: Session, stored: StoredStudy, arrival: Arrival) -> Participant | None:
    person = {"platform": arrival.platform, "external_id": arrival.external_id}
    return session.scalar(ENROLMENT, {"study_id": stored.id, **person})


def _refusal(lab: Lab, session: Session, door: Door) -> Refusal | None:
    if door.ticket.source is not Source.LIVE:
        return None
    if door.stored.state is not State.OPEN:
        return Refusal.CLOSED
    if door.stored.platform not in (None, door.arrival.platform):
        return Refusal.WRONG_LINK
    return Refusal.REPEAT if _is_barred(lab, session, door) else None


def _is_barred(lab: Lab, session: Session, door: Door) -> bool:
    person = {"platform": door.arrival.platform, "external_id": door.arrival.external_id}
    names = [door.stored.name, *door.study.recruitment.bar]
    values = {"names": names, "fingerprint": lab.fingerprint(**person), **person}
    return bool(session.scalar(IS_BARRED, values))


def _is_busy(lab: Lab, session: Session, stored: StoredStudy) -> bool:
    values = {"study_id": stored.id, "since": lab.now() - timedelta(minutes=1)}
    return session.execute(ARRIVALS, values).scalar_one() >= MAX_ARRIVALS_A_MINUTE


def _is_capped(door: Door) -> bool:
    """After a launch the platform caps the numbers, and nobody whom it sends is told "full"."""
    return door.ticket.source is Source.LIVE and door.stored.platform is None


def _count(session: Session, door: Door, way: Exit) -> None:
    if door.ticket.source is Source.LIVE:
        tallies.add_one(session, door.stored.id, way, door.page)


def _admit(lab: Lab, session: Session, door: Door) -> Door:
    study, ticket, now, rng = door.study, door.ticket, lab.now(), np.random.default_rng()
    places = count_places(session, door.stored.id, study, now, ticket.source)
    if _is_capped(door) and is_full(study, totals(places)):
        _count(session, door, Exit.FULL)
        return replace(door, refusal=Refusal.FULL)
    wanted = [condition for condition in study.conditions if condition.name == ticket.condition]
    condition = wanted[0] if wanted else least_filled(study, totals(places), rng)
    deal = draw_deal(condition.task, rng, on_the_left=places[condition.name])
    person = Participant(
        pseudonym=f"p-{new_code(10)}",
        token=secrets.token_urlsafe(24),
        study_id=door.stored.id,
        version=study.hash,
        condition=condition.name,
        task=condition.task.hash,
        leftmost=deal.options[0],
        source=ticket.source,
        software=__version__,
        platform=door.arrival.platform,
        external_id=door.arrival.external_id,
        attempt_id=door.arrival.attempt_id,
        details=door.arrival.details,
        step=steps_of(condition)[0],
        picks=[0] * len(deal.options),
        total_points=condition.task.start_points,
        currency=study.pay.currency,
        started_at=now,
        last_seen_at=now,
    )
    session.add(person)
    session.flush()
    session.add(StoredDeal(participant_id=person.id, **vars(deal)))
    log.info("%s, %s: enrolled (%s)", study.name, condition.name, ticket.source)
    return replace(door, token=person.token)
