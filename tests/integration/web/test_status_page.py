"""The status page in Chromium, served by the real daemon."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import yaml
from aiohttp import test_utils, web
from playwright.sync_api import expect

from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.web.routes import Routes
from laravel_queue_exporter.web.scrapes import Scrapes
from laravel_queue_exporter.web.server import serving
from tests.support.laravel.app import LAB_JOB_CLASS, Job
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import REDIS, job, supervisor
from tests.support.laravel.payloads import JOB_SECRET, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.browser import chromium, prefix_proxy
from tests.support.product.busy_snapshot import busy_snapshot
from tests.support.system.waiting import wait_for

PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a CSP violation or a request to another host."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def queues(redis_server):
    return RedisQueues(redis_server.client)


@pytest.fixture
def watch(redis_server, start_daemon):
    def start(retry_after=90):
        source = ["--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX]
        daemon = start_daemon(*source, "--retry-after", retry_after, "--interval", 0.5)
        daemon.wait_until_up()
        return daemon

    return start


@pytest.fixture
def publish(cleanup):
    """`publish(snapshot)` gives the URL of the daemon's HTTP side. With None it has nothing current."""
    current, urls, done = [None], [], threading.Event()

    async def serve():
        async with serving(Listen("127.0.0.1", 0), lambda: current[0]) as url:
            urls.append(url)
            await asyncio.to_thread(done.wait)

    def set_current(snapshot):
        current[0] = snapshot and Publication(snapshot=snapshot, metrics=b"", gzipped_metrics=b"")
        return wait_for(lambda: urls)[0]

    cleanup.enter_context(ThreadPoolExecutor()).submit(asyncio.run, serve())
    cleanup.callback(done.set)
    return set_current


def fits_the_screen(page):
    """Cards clip what overflows, so each is measured too."""
    return page.evaluate(
        "[...document.querySelectorAll('html, .card')].every(box => box.scrollWidth <= box.clientWidth)"
    )


def test_a_healthy_system_is_calm_and_a_refresh_keeps_the_readers_place(page, queues, watch):
    running = queues.reserved(payload(timeout=60), queue="mail")
    queues.delayed(queue="reports")
    page.set_viewport_size(PHONE)
    response = page.goto(watch().url)
    expect(page.locator("h1")).to_have_text("No problems seen")
    expect(page.locator("#jobs")).to_contain_text(running["uuid"])
    expect(page.locator("#timers")).to_contain_text("Known timeouts fit")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy

    page.get_by_role("searchbox").fill("mail")
    expect(page.locator("#queues tbody th")).to_have_text(["mail"])
    summary = page.locator("#settings summary")
    summary.press("Enter")
    queues.delayed(queue="mail")
    expect(page.locator("#queues [data-label=Delayed]")).to_have_text("1")

    expect(summary).to_be_focused()
    expect(page.locator("#settings")).to_have_attribute("open", "")
    expect(page.get_by_role("searchbox")).to_have_value("mail")
    expect(summary).to_be_in_viewport()
    assert fits_the_screen(page)
    assert JOB_SECRET not in page.content()


def test_a_real_workers_overrun_is_shown_with_its_job_and_its_fix(page, create_app, redis_server, watch):
    app = create_app(redis=redis_server, retry_after=4)
    page.goto(watch(retry_after=4).url)
    app.start_worker()

    [uuid] = app.dispatch_all([Job(sleep=600, timeout=1800, tries=3, queue="default")])

    expect(page.locator("h1")).to_have_text("Lease breached on default")
    for text in (LAB_JOB_CLASS, uuid, "Raise retry_after above 1800"):
        expect(page.locator("#verdict")).to_contain_text(text)
    expect(page.locator("#breaches")).to_contain_text(re.compile(f"may run twice.*{uuid}", re.DOTALL))
    expect(page.locator("#jobs .tag")).to_have_text("Expired")
    expect(page.locator("#timers")).to_contain_text("A timeout outlasts the lease")
    expect(page).to_have_title(re.compile("^Lease breached"))


def test_a_stall_leads_to_its_runbook_and_back_behind_a_path_prefix(
    page, queues, redis_server, start_daemon, tmp_path, cleanup
):
    connection = {"driver": "redis", "url": redis_server.url, "prefix": REDIS_PREFIX}
    alerts = {"overrides": [{"alert": "LaravelQueueStalled", "threshold": 1}]}
    config = tmp_path / "config.yaml"
    config.write_text(
        yaml.dump({"applications": {"shop": {"connections": {"redis": connection}}}, "alerts": alerts})
    )
    queues.ready(queue="reports")
    daemon = start_daemon("--config", config, "--interval", 0.5)
    url = cleanup.enter_context(prefix_proxy(daemon.url, "/ops/queues"))
    missing = []
    page.on("response", lambda response: response.status == 404 and missing.append(response.url))
    page.goto(url)
    expect(page.locator("h1")).to_have_text("No worker is taking jobs from reports")

    page.locator("#verdict").get_by_role("link", name="Show this queue").click()
    expect(page.locator("#queues tbody th")).to_have_text(["reports"])
    page.locator("#verdict").get_by_role("link", name="runbook").click()
    expect(page.locator("h2")).to_have_text(["Meaning", "Impact", "Diagnosis", "Mitigation"])
    page.get_by_role("link", name="Back").click()

    expect(page).to_have_url(url)
    assert missing == []


def test_a_source_that_is_down_is_the_verdict_and_its_figures_go(page, queues, redis_server, watch):
    queues.delayed()
    page.goto(watch().url)
    expect(page.locator("#queues tbody th")).to_have_text(["default"])

    redis_server.kill()

    expect(page.locator("h1")).to_have_text(f"Cannot read {redis_server.address}")
    expect(page.locator("#outages")).to_contain_text("is down")
    expect(page.locator("#queues")).to_have_count(0)
    expect(page.locator(".totals dd")).to_have_text(["?"] * 4)


def test_the_page_says_when_the_daemon_hangs_or_stops(page, watch):
    daemon = watch()
    page.goto(daemon.url)
    old = re.compile("not answering. The figures below are old: they are from .* UTC")

    daemon.freeze()
    expect(page.get_by_role("alert")).to_have_text(old)
    daemon.thaw()
    expect(page.get_by_role("alert")).to_be_empty()
    daemon.terminate()

    expect(page.get_by_role("alert")).to_have_text(old)
    expect(page).to_have_title(re.compile("^Out of date"))
    expect(page.locator("#live")).to_have_css("filter", "grayscale(1)")


def test_a_503_is_a_page_that_recovers_and_marks_earlier_figures_as_old(page, publish):
    assert page.goto(publish(None)).status == 503
    expect(page.locator("h1")).to_have_text("Nothing current to report")

    publish(busy_snapshot())
    expect(page.locator("h1")).to_contain_text("No worker")
    publish(None)

    expect(page.get_by_role("alert")).to_contain_text(re.compile("nothing current.*figures below are old"))


def test_hostile_names_stay_text(page, queues, watch):
    name = "<script>alert(1)</script>\"'\x1b[31m\u202e{{7*7}}" + "x" * 60
    shown = name.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")
    queues.reserved(payload(timeout=1800), queue=name)
    queues.reserved(payload("<img src=x onerror=alert(1)>"), queue=name)
    page.set_viewport_size(PHONE)
    page.goto(watch().url)

    expect(page.locator("h1")).to_have_text(f"Unsafe timeout on {shown}")
    page.get_by_role("searchbox").fill('"><script>')
    expect(page.locator("#filtered")).to_contain_text('0 of 2 queues for “"><script>”')
    page.reload()
    page.get_by_role("searchbox").fill("<script>")

    expect(page.locator("#queues tbody th")).to_have_text(shown)
    expect(page.locator("#jobs")).to_contain_text(shown)
    expect(page.locator("main script, main img")).to_have_count(0)
    assert fits_the_screen(page)


def test_200_queues_can_be_filtered_and_listed_without_javascript(browser, publish):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(publish(busy_snapshot()))
        rows = page.locator("#queues tbody th")
        expect(rows).to_have_count(15)

        page.get_by_role("searchbox").fill("tenant-0")
        page.get_by_role("searchbox").press("Enter")
        page.get_by_role("link", name="Show all 100", exact=True).first.press("Enter")

        expect(rows).to_have_count(100)


def test_a_public_listener_shows_no_settings_or_paths(redis_server, start_daemon, tmp_path):
    env = REDIS | {"REDIS_HOST": redis_server.socket_path, "REDIS_PORT": 0}
    files = job(body="public $timeout = 1800;") | supervisor("queue:work --timeout=$LIMIT")
    daemon = start_daemon("--app", make_app(tmp_path / "my shop", env=env, files=files))
    wait_for(lambda: daemon.get("/api/status").status == 200)
    private = daemon.get("/api/status").data.decode()

    async def ask_in_public():
        """Tests listen on loopback only, so the real status goes through routes that are told otherwise."""
        snapshot = msgspec.json.decode(private, type=Snapshot)
        publication = Publication(snapshot=snapshot, metrics=b"", gzipped_metrics=b"")
        application = web.Application()
        application.add_routes(Routes(lambda: publication, Scrapes(), private=False).table())
        async with test_utils.TestClient(test_utils.TestServer(application), raise_for_status=True) as client:
            return "".join([await (await client.get(path)).text() for path in ("/", "/api/status")])

    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop.
        public = thread.submit(asyncio.run, ask_in_public()).result()

    for hidden in (
        redis_server.folder.name,
        tmp_path.name,
        "my shop",
        "Transcode.php",
        "worker.conf",
        '"origin"',
    ):
        assert hidden in private
        assert hidden not in public
