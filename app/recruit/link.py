"""A plain link, with an id of the researcher's choosing."""

from app.recruit.platform import Arrival, Platform, Query, read_text


def _read(query: Query) -> Arrival | None:
    participant = read_text(query, "participant")
    return Arrival("link", participant) if participant else None


PLATFORM = Platform(
    "link",
    "Plain link",
    "participant=ID",
    _read,
    summary="For your own list of people, or a lab room. Each finisher gets a code of their own.",
    by_hand="Send each person the link, with an id of their own in place of ID.",
)
