"""Reading payloads, whatever is in them."""

import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.clients.failure_reasons import failure_reason
from laravel_queue_exporter.clients.payloads import read_class, read_job, read_job_start
from tests.support.laravel.captures import CAPTURES, capture_names
from tests.support.laravel.payloads import JOB_CLASS, JOB_SECRET, encode, payload

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def captured_tables(name):
    return json.loads((CAPTURES / name / "rows.json").read_text())["tables"]


def test_numbers_stored_as_strings_are_read():
    job = read_job(encode(payload(timeout="120", tries="3", attempts=2.0, pushedAt="1800000000.25")))

    assert (job.timeout, job.max_tries, job.attempts, job.created_at) == (120, 3, 2, 1800000000.25)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "not json",
        "[]",
        "{}",
        b"\xff\xfe",
        's:9:"{"job":1}";',
        encode(payload(timeout=[])),
        encode(payload(timeout="soon")),
        encode(payload(timeout="inf")),
        encode(payload(uuid=7)),
        '{"job":"x","data":' + "[" * 100_000,
    ],
    ids=count(),
)
def test_what_is_not_a_payload_is_unreadable(text):
    assert read_job(text) is None


@pytest.mark.parametrize(
    ("fields", "job_class"),
    [
        ({"displayName": "App\\Mail\\Welcome"}, "App\\Mail\\Welcome"),
        ({"displayName": "Invoice for customer@example.com"}, JOB_CLASS),
        ({"displayName": "Surname"}, JOB_CLASS),
        ({"displayName": None}, JOB_CLASS),
        (
            {
                "displayName": "Closure (web.php:12)",
                "data": {"commandName": "Illuminate\\Queue\\CallQueuedClosure"},
            },
            "Closure",
        ),
        ({"displayName": "LegacyJob", "job": "LegacyJob@fire", "data": ["free", "form"]}, "LegacyJob"),
        ({"displayName": "Ann billed", "job": "App\\Import@run", "data": {}}, "App\\Import"),
        ({"displayName": "Import", "job": "Import", "data": {"commandName": "ann"}}, "Import"),
    ],
)
def test_the_class_is_never_a_custom_display_name(fields, job_class):
    text = encode(payload() | fields)
    assert read_job(text).job_class == read_class(text) == job_class


def test_the_start_of_a_long_payload_gives_the_same_job():
    text = encode(
        payload(
            timeout=120, displayName="own wording", data={"commandName": JOB_CLASS, "command": "x" * 9000}
        )
    )

    assert read_job_start(text[:4096], 4096) == read_job(text) is not None


def test_a_class_is_found_in_pieces_of_a_payload():
    assert read_class('"displayName":"App\\\\Jobs\\\\Pay","timeout":nu\n') == "App\\Jobs\\Pay"
    assert read_class("garbage\ngarbage") is None


@pytest.mark.parametrize("name", capture_names("laravel-*/sqlite"))
def test_every_kind_of_captured_job_has_a_class_and_no_custom_name(name):
    classes = {read_job(row["payload"]).job_class for row in captured_tables(name)["jobs"]}

    assert "Closure" in classes
    assert all(each.startswith("App\\") and " " not in each for each in classes - {"Closure"})


@pytest.mark.parametrize("name", capture_names("laravel-*/sqlite"))
def test_captured_failures_have_the_same_reasons_on_every_version(name):
    reasons = [failure_reason(row["exception"][:2048]) for row in captured_tables(name)["failed_jobs"]]

    assert reasons == ["exception", "timeout", "max_attempts", "exception", "max_attempts"]


def test_a_job_that_fails_itself_is_manual():
    assert failure_reason("Illuminate\\Queue\\ManuallyFailedException in /app/Job.php:3") == "manual"


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from([*payload(), "attempts", "createdAt", "pushedAt"]), JSON_VALUES))
def test_no_field_of_any_type_raises_or_reaches_the_class_name(fields):
    job = read_job(json.dumps(payload() | fields))

    assert job is None or all(part.isidentifier() or part.isalnum() for part in job.job_class.split("\\"))


# It has the form of a class name and of a uuid, so that only its place keeps it from being taken for one.
SECRET = "PrivateJobData"
OWN_TEXT = st.sampled_from([SECRET, f"{SECRET}@example.com", f'{SECRET} }} owes "{{', payload()["job"]])
PAYLOAD_KEYS = ("uuid", "displayName", "commandName", "command", "job", "data")
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@st.composite
def stored_payloads(draw, own_keys=PAYLOAD_KEYS):
    """An object job, or a job pushed by name with data of its own. Redis reorders the keys."""
    keys = st.sampled_from(own_keys)
    data = draw(st.dictionaries(keys, OWN_TEXT | st.dictionaries(keys, OWN_TEXT, max_size=2), max_size=3))
    if draw(st.booleans()):
        fields = payload(
            displayName=draw(st.sampled_from([JOB_CLASS, SECRET, f"Invoice for {SECRET}"])),
            data={"commandName": JOB_CLASS, "command": encode(data) + JOB_SECRET},
        )
    else:
        name = draw(st.sampled_from([JOB_CLASS, "Import"]))
        fields = payload(displayName=name, job=f"{name}@handle", data=data)
    items = list((fields | {"uuid": "0" * 32}).items())
    return encode(dict(draw(st.just(items) | st.permutations(items))))


@st.composite
def damaged_payloads(draw):
    """Its data has other keys than a payload's, since damage can move one to where the real one was."""
    stored = draw(stored_payloads(("note", "user", "command", "data"))).encode()
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(stored)))
        noise = draw(st.binary(max_size=3) | st.sampled_from([b'"', b"\\", b"}", b"{", b",", b"\\ud800"]))
        stored = stored[:at] + noise + stored[at + draw(st.integers(0, 3)) :]
    return stored[: draw(st.none() | st.integers(0, len(stored)))]


def pieces_of(text):
    """Cuts a payload into the pieces that are read from `failed_jobs`."""
    starts = (text.find(f'"{name}":') for name in ("displayName", "commandName"))
    return "\n".join(text[start : start + 512] if start >= 0 else "" for start in starts)


def read_every_way(stored, limit):
    text = stored.decode(errors="replace")
    jobs = [read_job(stored), read_job(text), read_job_start(text[:limit], limit)]
    return [*jobs, read_class(text), read_class(pieces_of(text))]


def test_a_display_name_within_a_jobs_data_is_not_its_class():
    text = encode({"data": {"displayName": "CORP\\ann"}, "displayName": JOB_CLASS, "job": f"{JOB_CLASS}@run"})

    assert read_class(pieces_of(text)) == JOB_CLASS


@seeded
@given(st.binary() | (st.text() | JSON_VALUES.map(json.dumps)).map(str.encode), st.integers(1, 50))
def test_no_bytes_raise_or_pass_for_a_job(stored, limit):
    assert not any(read_every_way(stored, limit))


@seeded
@given(stored_payloads().map(str.encode) | damaged_payloads(), st.integers(1, 600))
def test_no_imitation_damage_or_cut_raises_or_lets_a_jobs_data_out(stored, limit):
    read = repr(read_every_way(stored, limit))

    assert SECRET not in read
    assert JOB_SECRET not in read


@seeded
@given(stored_payloads(), st.integers(1, 600))
def test_the_start_of_a_payload_gives_its_own_class_or_none(text, limit):
    whole, start = read_job(text), read_job_start(text[:limit], limit)

    assert whole.job_class in {JOB_CLASS, "Import"}
    assert start is None or start.job_class == whole.job_class
