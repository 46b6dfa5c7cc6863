"""The Recruit and Pay tabs, without a browser."""

import re
from dataclasses import replace

from app.services import studies
from app.services.paying import pay, settle
from tests.admin.researcher import Researcher
from tests.fake_prolific import TOKEN, drop_connection
from tests.recruit.recruits import digest_on, only_sqlite, owed, without_token
from tests.recruit.test_sync import export_of
from tests.support import Server, small_study

RECRUIT, PAY = "/admin/studies/small/recruit", "/admin/studies/small/pay"


@only_sqlite
def test_a_study_edited_since_its_review_is_not_published(lab, small, admin, prolific):
    review = admin.submit(f"{RECRUIT}/review", page=RECRUIT, platform="prolific", places="3")
    assert "£8.00" in review.text and TOKEN not in review.text
    studies.publish(lab, small_study(("fixed = 2.00", "fixed = 20.00")))
    form = {"platform": "prolific", "places": "3", "digest": digest_on(review)}
    answer = admin.submit(f"{RECRUIT}/publish", page=f"{RECRUIT}/review", **form)
    assert "nothing was published" in answer.text and prolific.study["status"] == "UNPUBLISHED"


@only_sqlite
def test_places_are_added_only_after_their_cost_is_agreed(recruits, admin, prolific):
    assert "£8.00" in admin.submit(f"{RECRUIT}/places", page=RECRUIT, places="103").text
    assert prolific.study["total_available_places"] == 100
    for _ in range(2):
        admin.submit(f"{RECRUIT}/places", page=RECRUIT, places="103", agreed="yes")
    assert prolific.study["total_available_places"] == 103
    assert "Resume advert" in admin.submit(f"{RECRUIT}/state", page=RECRUIT, state="paused").text


@only_sqlite
def test_only_the_list_that_was_seen_is_paid_and_a_double_click_pays_once(
    recruits, admin, prolific
):
    recruits.finish()
    stale = digest_on(admin.submit(f"{PAY}/review", page=PAY))
    recruits.finish()
    fresh = digest_on(admin.submit(f"{PAY}/review", page=PAY))
    assert "nothing was done" in admin.submit(f"{PAY}/send", page=PAY, digest=stale).text
    assert not prolific.paid
    assert "Paid £1.50 to 2 people" in admin.submit(f"{PAY}/send", page=PAY, digest=fresh).text
    admin.submit(f"{PAY}/send", page=PAY, digest=fresh)
    assert recruits.all_paid_once()


@only_sqlite
def test_an_unknown_payment_is_shown_until_the_platform_has_it(recruits, admin, prolific):
    recruits.finish()
    prolific.after["pay"].append(drop_connection)
    agreed = digest_on(admin.submit(f"{PAY}/review", page=PAY))
    assert "no clear answer came" in admin.submit(f"{PAY}/send", page=PAY, digest=agreed).text
    assert "does not show that money" in admin.submit(f"{PAY}/check", page=PAY).text
    prolific.catch_up()
    assert "no clear answer came" not in admin.submit(f"{PAY}/check", page=PAY).text


@only_sqlite
def test_an_adjustment_sent_twice_counts_once(lab, recruits, admin):
    person = recruits.finish()
    pseudonym = pay.plan(lab, "small").due[0].participant
    page = f"/admin/studies/small/participants/{pseudonym}"
    form = {"who": person.id, "amount": "0.25", "reason": "<b>Slow</b> server", "sequence": "0"}
    for _ in range(2):
        answer = admin.submit(f"{PAY}/adjust", page=page, **form)
    assert owed(lab) == 100 and "&lt;b&gt;Slow&lt;/b&gt; server" in answer.text


@without_token
def test_a_study_can_be_run_from_the_pages_with_files_alone(lab, small, recruits, admin, prolific):
    person, by_hand = recruits.finish(), recruits.finish()
    assert recruits.code in admin.get(RECRUIT).text
    files = {"file": ("export.csv", export_of(prolific))}
    assert person.id in admin.submit(f"{RECRUIT}/sync", page=RECRUIT, files=files).text
    paid = {"paid": f"{by_hand.id},0.75"}
    agreed = digest_on(admin.submit(f"{PAY}/reconcile", page=PAY, **paid))
    admin.submit(f"{PAY}/reconcile", page=PAY, digest=agreed, **paid)
    for _ in range(2):
        admin.submit(f"{PAY}/file", page=PAY)
    batch = pay.open_file(lab, "small")
    assert admin.get(f"{PAY}/{batch}.csv").text == f"{person.id},0.75\n"
    admin.submit(f"{PAY}/decide", page=PAY, batch=batch, verdict="paid")
    assert admin.get(f"{PAY}/{batch}.csv").status_code == 400
    assert [line.batch.channel for line in settle.batches(lab, "small")] == ["file", "found"]
    assert owed(lab) == 0


@only_sqlite
def test_nonsense_in_any_form_is_refused_and_changes_nothing(lab, app, recruits, admin, prolific):
    recruits.finish()
    names = "platform places state count digest batch verdict paid who amount reason existing"
    rules = [rule for rule in app.url_map.iter_rules() if re.search("/(recruit|pay)/", rule.rule)]
    for rule in (rule for rule in rules if "POST" in rule.methods):
        for junk in ("\x00²", "9" * 5000):
            form = dict.fromkeys(names.split(), junk)
            answer = admin.submit(rule.rule.replace("<name>", "small"), page=PAY, **form)
            assert answer.status_code in (200, 400), rule
    assert not prolific.paid and settle.batches(lab, "small") == [] and owed(lab) == 75
    assert (prolific.study["status"], prolific.study["total_available_places"]) == ("ACTIVE", 100)


@only_sqlite
def test_no_link_is_offered_without_a_host(lab, recruits, settings):
    set_up = replace(settings, public_url="")
    with Server(set_up, "small") as server, Researcher(base_url=server.url) as admin:
        page = admin.log_in(lab).get("/admin/studies/small/recruit").text
    assert "The link cannot be shown" in page and "PROLIFIC_PID" not in page
