"""Scrapers get a new counter series as zero first, and never a zero after its real value."""

import asyncio
import gzip
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import make_mocked_request
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.model.publication import Family, Publication
from laravel_queue_exporter.web import new_series, scrapes
from laravel_queue_exporter.web.new_series import MAX_HOLD_SECONDS, NewSeries
from laravel_queue_exporter.web.scrapers import MAX_SCRAPERS, Scrapers, scraper_of
from tests.support.product.counted_snapshot import COUNTERS, SHOP, SHOP_DOWN, counted_snapshot
from tests.support.product.metrics import Metrics

ONE, TWO, CURL = 1, 2, None
HOUR = 3600
PROMETHEUS = {"X-Prometheus-Scrape-Timeout-Seconds": "10", "User-Agent": "Prometheus/2.42.0"}


class Exporter:
    """The daemon from its snapshot to the body of a scrape, on a clock that the test steps."""

    def __init__(self, monkeypatch, runner):
        self.now = 0
        monkeypatch.setattr(scrapes, "time", SimpleNamespace(monotonic=lambda: self.now))
        self._scrapes, self._renderer, self._runner = scrapes.Scrapes(), Renderer(), runner
        self.publish(SHOP)

    def publish(self, snapshot):
        text = self._renderer.render(samples_of(snapshot))
        self.publication = Publication(
            snapshot=snapshot, metrics=text, gzipped_metrics=b"", families=self._renderer.families
        )

    def body(self, scraper=ONE, after=5):
        self.now += after
        return self._runner.run(self._scrapes.body(self.publication, scraper))

    def breaches(self, *scrapers, after=5):
        """What each of these gets, in turn."""
        bodies = (self.body(scraper, after).plain.decode() for scraper in scrapers)
        return [Metrics(text).value("lease_breaches_total") for text in bodies]


@pytest.fixture
def exporter(monkeypatch):
    with asyncio.Runner() as runner:
        yield Exporter(monkeypatch, runner)


@pytest.fixture
def scraped(exporter):
    """One scraper has long had the first breach."""
    exporter.publish(counted_snapshot(1))
    assert exporter.breaches(*[ONE] * 4)[-1] == 1
    return exporter


def test_after_a_start_every_counter_is_zero_for_scrapers_and_nothing_else_differs(exporter):
    exporter.publish(counted_snapshot(7, queue='a "b"\n 7.0'))

    body, real = exporter.body(), Metrics(exporter.body(CURL).plain.decode()).samples

    assert {sample.value for sample in real if sample.name in COUNTERS} == {7}
    zeroed = [sample._replace(value=0) if sample.name in COUNTERS else sample for sample in real]
    assert Metrics(body.plain.decode()).samples == zeroed
    assert gzip.decompress(body.gzipped) == body.plain


def test_a_first_event_follows_two_zeros_and_other_clients_see_it_at_once(exporter):
    exporter.breaches(ONE, ONE, ONE, after=60)
    exporter.publish(counted_snapshot(1))

    assert exporter.breaches(CURL, CURL, ONE, CURL, ONE, ONE) == [1, 1, 0, 1, 0, 1]


def test_an_old_series_keeps_its_value_beside_a_new_one(scraped):
    old, new = counted_snapshot(1), counted_snapshot(1, queue="mail")
    scraped.publish(replace(old, queues=old.queues + new.queues))

    metrics = Metrics(scraped.body().plain.decode())

    assert [metrics.value("lease_breaches_total", queue=name) for name in ("default", "mail")] == [1, 0]


def test_an_event_between_the_start_and_a_replicas_first_scrape_is_counted(exporter):
    exporter.publish(counted_snapshot(0))
    exporter.body(ONE)
    exporter.publish(counted_snapshot(1))

    assert exporter.breaches(TWO, ONE, TWO, ONE, TWO) == [0, 0, 0, 1, 1]


def test_a_new_scraper_gets_no_zero_for_what_another_has_had(scraped):
    assert scraped.breaches(TWO, ONE, TWO) == [1, 1, 1]


def test_the_first_scraper_of_an_old_daemon_gets_no_spike(exporter):
    exporter.publish(counted_snapshot(155))

    assert exporter.breaches(ONE, after=HOUR) + exporter.breaches(ONE) == [155, 155]


def test_a_scraper_that_was_down_counts_what_began_meanwhile(exporter):
    exporter.body()
    exporter.publish(counted_snapshot(3))

    assert exporter.breaches(ONE, after=HOUR) + exporter.breaches(ONE, ONE) == [0, 0, 3]


def test_a_scraper_that_has_left_is_not_waited_for(exporter):
    exporter.breaches(TWO, TWO, TWO, ONE, ONE, ONE)
    exporter.publish(counted_snapshot(1))

    assert exporter.breaches(ONE, ONE, ONE) == [0, 0, 1]


def test_clients_that_never_return_hold_a_series_for_a_limited_time(exporter):
    exporter.publish(counted_snapshot(1))

    assert exporter.breaches(1, 2, 3, 4, after=MAX_HOLD_SECONDS / 2) == [0, 0, 1, 1]


def test_an_outage_of_the_source_is_no_reset(scraped):
    scraped.publish(SHOP_DOWN)
    assert scraped.breaches(ONE, ONE, after=HOUR) == [None, None]

    scraped.publish(counted_snapshot(1))

    assert scraped.breaches(ONE) == [1]


def test_a_series_that_an_outage_hid_while_it_was_held_gets_its_zeros_afterwards(exporter):
    exporter.publish(counted_snapshot(1))
    exporter.body()
    exporter.publish(SHOP_DOWN)
    exporter.breaches(ONE, ONE, after=HOUR)

    exporter.publish(counted_snapshot(1))

    assert exporter.breaches(ONE, ONE, ONE) == [0, 0, 1]


@pytest.mark.parametrize("between", [SHOP, replace(SHOP, sources=())], ids=["queue", "application"])
def test_a_series_is_new_again_after_the_end_of_its(between, scraped):
    for snapshot in (SHOP_DOWN, between):
        scraped.publish(snapshot)
        scraped.body()

    scraped.publish(counted_snapshot(1))

    assert scraped.breaches(ONE, ONE, ONE) == [0, 0, 1]


def test_absent_series_are_limited_in_number(scraped, monkeypatch):
    monkeypatch.setattr(new_series, "MAX_ABSENT", 1)
    scraped.publish(replace(counted_snapshot(1, queue="mail"), sources=SHOP_DOWN.sources))
    scraped.breaches(ONE, ONE, ONE)
    scraped.publish(SHOP_DOWN)
    scraped.body()

    scraped.publish(counted_snapshot(1))

    assert scraped.breaches(ONE) == [0]


def test_nothing_is_rendered_unless_a_held_series_is_above_zero_and_then_only_once(exporter):
    exporter.publish(counted_snapshot(0))
    assert exporter.body(ONE).plain is exporter.publication.metrics

    exporter.publish(counted_snapshot(1))
    assert exporter.body(TWO) is exporter.body(ONE)

    exporter.body(TWO)
    assert exporter.body(ONE).plain is exporter.publication.metrics


def publication_of(kind, *series):
    family = Family(("le",), list(series), [1.0] * len(series), [], b"# TYPE wait " + kind, b"")
    return Publication(snapshot=SHOP, metrics=b"", gzipped_metrics=b"", families=(family,))


def test_the_series_of_a_histogram_are_held_like_counters():
    buckets = {("1",), ("+Inf",)}

    assert list(NewSeries(0).held(publication_of(b"histogram", *buckets), ONE, 1).values()) == [buckets]


SCHEDULES = st.tuples(st.sampled_from([5, 15, 60]), st.floats(0, 1))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(SCHEDULES, min_size=1, max_size=3), st.floats(0, 1), st.floats(130, 190))
def test_whatever_their_intervals_scrapers_and_their_hidden_twins_get_zeros_and_then_the_value(
    schedules, twin_phase, born_at
):
    """Each scraper has a replica that cannot be told from it."""
    scrapes_due = sorted(
        (start + phase * interval, scraper, replica)
        for scraper, (interval, own_phase) in enumerate(schedules)
        for replica, phase in enumerate((own_phase, twin_phase))
        for start in range(0, 420, interval)
    )
    series, held = NewSeries(0), {}
    before, after = publication_of(b"counter"), publication_of(b"counter", ("1",))
    for now, scraper, replica in scrapes_due:
        answer = bool(series.held(after if now >= born_at else before, scraper, now))
        if now >= born_at:
            held.setdefault((scraper, replica), []).append(answer)

    for answers in held.values():
        assert (answers[0], answers[-1]) == (True, False)
        assert answers == sorted(answers, reverse=True)


def test_a_scraper_is_known_by_its_header_and_told_from_others_by_what_it_sends():
    def scraper(method="GET", path="/metrics", headers=PROMETHEUS):
        return scraper_of(make_mocked_request(method, path, headers))

    assert scraper(headers={"User-Agent": "curl/8"}) is scraper("HEAD") is None
    assert scraper() == scraper()
    changes = ({"User-Agent": "vm_promscrape"}, {"X-Forwarded-For": "192.0.2.1"}, {"Forwarded": "for=a"})
    others = {scraper(headers=PROMETHEUS | change) for change in changes}
    assert len({None, scraper(), scraper(path="/metrics?replica=c"), *others}) == 6


def test_the_number_of_scrapers_is_limited_and_one_that_keeps_coming_stays():
    scrapers = Scrapers()

    for stranger in range(10, 10 + 2 * MAX_SCRAPERS):
        scrapers.note(stranger, 0)
        scrapers.note(ONE, 0)

    assert ONE in scrapers
    assert sum(each in scrapers for each in range(1000)) == MAX_SCRAPERS
