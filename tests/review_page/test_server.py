import http.client
import json
from urllib.parse import urlsplit

import pytest

from edge_reid import identify, review
from edge_reid.core.errors import InputError
from tests.helpers import LEFT, RIGHT, cli, detections, save, scene, shot


def ask(server, route, body=None, secret=True, **headers):
    address = urlsplit(server.url)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("GET" if body is None else "POST", (address.path if secret else "/") + route, body, headers)
    with connection.getresponse() as response:
        response.body = response.read()
    return response


def read(server, route):
    return json.loads(ask(server, f"api/{route}").body)


def as_shown(question, **more):
    return json.dumps({"versions": {each["id"]: each["version"] for each in question["sightings"]}} | more)


@pytest.mark.parametrize(
    "change",
    [
        {"secret": False},
        {"Host": "elsewhere.example"},
        {"Host": "caf\xe9"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
    ],
)
def test_only_the_page_itself_can_read_or_change(server, change):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    question = read(server, "question")["question"]
    crop = f"crops/{question['sightings'][0]['id']}"
    for request in (("",), ("page.js",), ("api/individuals",), (crop,), ("api/reject", as_shown(question))):
        assert ask(server, *request, **change).status == 403
    assert read(server, "status")["waiting"] == 3


def test_every_answer_carries_the_security_policy(server):
    answers = [ask(server, ""), ask(server, "api/status"), ask(server, "nothing"), ask(server, "", secret=False)]
    assert [each.status for each in answers] == [200, 200, 404, 403]
    for answer in answers:
        policy = answer.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert answer.getheader("X-Content-Type-Options") == "nosniff"


def test_the_address_works_without_its_last_slash(server):
    answer = ask(server, urlsplit(server.url).path.strip("/"), secret=False)
    assert (answer.status, answer.getheader("Location")) == (303, server.url)


def test_a_bad_request_gets_a_message_and_changes_nothing(server, capfd):
    question = read(server, "question")["question"]
    expected = {
        ("../study.db", None): 404,
        ("../server.py", None): 404,
        ("api/reject", None): 405,
        ("api/reject", "{"): 400,
        ("api/reject", "[" * 100_000): 400,
        ("api/reject", '{"versions": {"x": "y"}}'): 400,
        ("api/reject", '{"versions": {"x": 0}}'): 409,
        ("api/reject", '{"versions": {}}'): 409,
        ("api/name", as_shown(question)): 400,
        ("api/name", as_shown(question, name="\ud800")): 400,
        ("api/name", as_shown(question, name=" ")): 409,
        ("api/sightings?skip=-1", None): 400,
        (f"api/sightings?skip={10**30}", None): 409,
        ("api/sightings?first_day=tomorrow", None): 409,
        ("api/individuals?search=%ff", None): 400,
        ("crops/nothing", None): 409,
        ("frames/nothing", None): 409,
    }
    answers = {request: ask(server, *request) for request in expected}
    assert {request: answer.status for request, answer in answers.items()} == expected
    assert all(json.loads(answer.body)["error"] for answer in answers.values())
    assert ask(server, "api/reject", "", **{"Content-Length": str(10**9)}).status == 413
    assert read(server, "status") == {"waiting": 3, "last_verdict": None}
    assert "Traceback" not in capfd.readouterr().err


def test_a_frame_is_served_only_while_its_file_is_the_one_that_was_logged(gallery, tmp_path):
    path = save(tmp_path / "card/a.jpg", shot(31))
    identify(gallery, path, log=True)
    with review(gallery) as server:
        route = f"frames/{read(server, 'sightings')['items'][0]['id']}"
        assert ask(server, route).getheader("Content-Type") == "image/jpeg"
        save(path, shot(32))
        assert ask(server, route).status == 404
        path.unlink()
        assert ask(server, route).status == 404


def test_a_file_whose_name_is_not_unicode_can_be_reviewed(gallery, tmp_path):
    save(tmp_path / "card/caf\udce9.jpg", shot(31))
    identify(gallery, tmp_path / "card", log=True)
    with review(gallery) as server:
        assert ask(server, "api/reject", as_shown(read(server, "question")["question"])).status == 200


def test_the_page_gets_the_answer_and_reason_that_identify_gave(gallery, tmp_path):
    save(tmp_path / "card/twins.jpg", scene(0, 0))
    boxes = detections(tmp_path / "d.json", {"twins.jpg": [LEFT, RIGHT]})
    rows = list(identify(gallery, tmp_path / "card", detections=boxes, log=True))
    shown = []
    with review(gallery) as server:
        while question := read(server, "question")["question"]:
            shown.append((question["status"], question["reason"], question["confidence"]))
            ask(server, "api/skip", as_shown(question))
    assert shown == [("uncertain", row.reason, pytest.approx(row.confidence)) for row in rows]


def test_a_page_past_the_end_is_the_last_page(server):
    page = read(server, "sightings?skip=240")
    assert (page["skip"], len(page["items"]), page["total"]) == (0, 4, 4)


def test_a_port_in_use_is_refused_and_closing_ends_the_wait(server, study):
    with pytest.raises(InputError, match="cannot be used"):
        review(study, port=urlsplit(server.url).port)
    server.close()
    server.wait()


def test_the_command_passes_the_false_match_rate_on(study):
    done = cli("review", study, "--false-match-rate", "0.9", timeout=120)
    assert done.returncode and "false-match rate" in done.stderr
