"""Where participants come from and go back to. A new platform is one module, listed here."""

from app.design.exits import Exit
from app.design.recruitment import Recruitment
from app.errors import DecklabError
from app.recruit import connect, link, mturk, prolific, sona
from app.recruit.platform import Arrival, BadArrival, Platform, Query, WayBack
from app.words import suggest

__all__ = [
    "FORM_ORIGINS",
    "FRAME_ORIGINS",
    "LINK",
    "PLATFORMS",
    "Arrival",
    "BadArrival",
    "Exit",
    "Platform",
    "WayBack",
    "find_platform",
    "read_arrival",
    "way_back",
]

# In the order in which they are offered, and in which a link's ids are looked for.
PLATFORMS: dict[str, Platform] = {
    adapter.PLATFORM.name: adapter.PLATFORM for adapter in (prolific, sona, connect, mturk, link)
}
LINK = link.PLATFORM.name
FRAME_ORIGINS = tuple(origin for p in PLATFORMS.values() for origin in p.frame_origins)
FORM_ORIGINS = tuple(origin for p in PLATFORMS.values() for origin in p.form_origins)


def find_platform(name: str) -> Platform:
    if name not in PLATFORMS:
        raise DecklabError(f'There is no platform "{name[:40]}". {suggest(name, PLATFORMS)}')
    return PLATFORMS[name]


def read_arrival(query: Query) -> Arrival | None:
    """Who a link's query says has arrived, or None when it names nobody."""
    return next(filter(None, (platform.read(query) for platform in PLATFORMS.values())), None)


def way_back(arrival: Arrival, way: Exit, code: str, recruitment: Recruitment) -> WayBack | None:
    """How to return someone to their platform, or None when showing the code is all there is."""
    return PLATFORMS[arrival.platform].way_back(arrival, way, code, recruitment)
