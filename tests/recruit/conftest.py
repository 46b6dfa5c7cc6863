from dataclasses import replace

import httpx
import pytest

from app.recruit.prolific import http as prolific_http
from app.services import studies
from tests.admin.researcher import Researcher
from tests.fake_prolific import TOKEN, FakeProlific, serving
from tests.recruit.recruits import PUBLIC_URL, Recruits
from tests.support import small_study


@pytest.fixture(autouse=True)
def _no_waiting_between_tries(monkeypatch):
    monkeypatch.setattr(prolific_http, "WAITS_S", (0, 0))


@pytest.fixture
def prolific():
    fake = FakeProlific()
    with serving(fake.app) as url:
        fake.url = f"{url}/api/v1"
        yield fake


@pytest.fixture
def token():
    """Parametrize as "" for a lab that has none."""
    return TOKEN


@pytest.fixture
def settings(settings, prolific, token):
    return replace(
        settings, public_url=PUBLIC_URL, prolific_token=token, prolific_api_url=prolific.url
    )


@pytest.fixture
def admin(app, lab):
    with Researcher(transport=httpx.WSGITransport(app), base_url=PUBLIC_URL) as client:
        yield client.log_in(lab)


@pytest.fixture
def small(lab):
    return studies.publish(lab, small_study())


@pytest.fixture
def recruits(lab, http, prolific, small):
    """The small study, launched on Prolific."""
    return Recruits(lab, http, prolific, "small")
