"""Reading payloads, whatever is in them."""

import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.backends.failure_reasons import failure_reason
from laravel_queue_exporter.backends.payloads import read_class, read_job, read_job_start
from tests.support.captures import CAPTURES, capture_names
from tests.support.payloads import JOB_CLASS, encode, payload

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
def test_the_class_is_never_a_jobs_own_wording(fields, job_class):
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
def test_every_kind_of_captured_job_has_a_class_and_no_wording(name):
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
