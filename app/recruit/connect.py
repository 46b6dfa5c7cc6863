"""CloudResearch Connect, which adds its ids to the link and takes people back by redirect."""

from app.design.exits import Exit
from app.design.recruitment import Recruitment
from app.recruit.platform import Arrival, Platform, Query, WayBack, read_id


def _read(query: Query) -> Arrival | None:
    participant = read_id(query, "participantId")
    return Arrival("connect", participant, read_id(query, "assignmentId")) if participant else None


def _way_back(arrival: Arrival, way: Exit, code: str, recruitment: Recruitment) -> WayBack | None:
    url = recruitment.connect_redirects.get(way)
    return WayBack(url) if url else None


PLATFORM = Platform(
    "connect",
    "CloudResearch Connect",
    "",
    _read,
    _way_back,
    min_hourly_cents={"USD": 750},
    is_told_codes=True,
    summary="Gives you the link and the code for a Connect project. Bonuses are paid with a file.",
    by_hand="Make a project on Connect with these settings; it adds its ids to the link by itself. "
    "Give it the first code, or put its redirects in `connect_redirects` under [recruitment].",
)
