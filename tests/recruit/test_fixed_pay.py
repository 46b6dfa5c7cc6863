"""Finishers whom no platform pays get their fixed pay with their bonus, once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from app.errors import DecklabError
from app.services import studies
from app.services.paying import fixed_pay
from app.services.paying.ledger import digest
from app.services.recruiting import sync
from tests.recruit.recruits import digest_on, only_sqlite, owed, play_through
from tests.support import Person, small_study

PAY = "/admin/studies/small/pay"


def test_those_who_timed_out_or_returned_get_it_once(lab, recruits, prolific, decklab):
    states = ("AWAITING REVIEW", "TIMED-OUT", "RETURNED", "REJECTED")
    people = [recruits.finish(state) for state in states]
    prolific.finish(recruits.arrive().link, None, "RETURNED")
    assert "fixed pay of £4.00 to 2 people" in decklab("pay", "small", input="n\n").output
    for _ in range(2):
        decklab("pay", "small", "--add-fixed", "--yes")
    assert [prolific.paid[person.id] for person in people] == [[75], [275], [275], [75]]
    assert len(prolific.paid) == 4 and owed(lab) == 0
    assert [line.external_id for line in sync.compare(lab, "small").no_fixed_pay] == [people[3].id]


@only_sqlite
def test_a_late_approval_that_would_pay_it_twice_is_pointed_out(lab, recruits, prolific, decklab):
    late = recruits.finish("TIMED-OUT")
    decklab("pay", "small", "--add-fixed", input="y\nn\n")
    prolific.finish(late.link, recruits.code, "APPROVED")
    assert "Fixed pay twice: 1" in decklab("sync", "small").output


@only_sqlite
def test_a_plain_links_finishers_get_that_of_their_own_version(lab, small, http, decklab, tmp_path):
    play_through(lab, Person(http, participant="first"))
    studies.publish(lab, small_study(("fixed = 2.00", "fixed = 3.00")))
    play_through(lab, Person(http, participant="second"))
    Person(http, participant="unfinished")
    decklab("pay", "small", "--add-fixed", "--file", "all.csv", "--yes")
    assert (tmp_path / "all.csv").read_text() == "first,2.75\nsecond,3.75\n"


@only_sqlite
def test_the_page_adds_only_the_list_that_was_seen(lab, small, http, admin):
    play_through(lab, Person(http, participant="first"))
    assert "Add the fixed pay" in admin.get(PAY).text
    stale = digest_on(admin.submit(f"{PAY}/fixed", page=PAY))
    play_through(lab, Person(http, participant="second"))
    assert "nothing was done" in admin.submit(f"{PAY}/fixed", page=PAY, digest=stale).text
    fresh = digest_on(admin.submit(f"{PAY}/fixed", page=PAY))
    assert "£4.00 to 2 people" in admin.submit(f"{PAY}/fixed", page=PAY, digest=fresh).text
    assert owed(lab) == 550 and "Add the fixed pay" not in admin.get(PAY).text


def test_two_researchers_at_once_add_it_once(lab, small, http):
    play_through(lab, Person(http))
    agreed = digest(fixed_pay.lacking(lab, "small"))

    def add(_):
        with suppress(DecklabError):
            return fixed_pay.add(lab, "small", agreed)

    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(add, range(4)))) == 1
    assert owed(lab) == 275
