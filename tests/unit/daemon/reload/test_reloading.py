"""When an app's files count as changed, and which collectors a change replaces."""

import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.daemon.reload.deploy_watch import DeployWatch
from laravel_queue_exporter.daemon.reload.reloader import Reloader
from laravel_queue_exporter.daemon.scheduler import Scheduler
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.app_folders import write_files
from tests.support.laravel.deployed_app import DeployedApp
from tests.support.product.collectors import open_collectors
from tests.support.system.waiting import wait_for

WORKERS = "deploy/workers.conf"


@pytest.fixture
def site(tmp_path, closed_port):
    return DeployedApp(tmp_path, SimpleNamespace(port=closed_port))


def load(site):
    given = {"app": Given(str(site.current), "--app"), "listen": Given("0", "--listen")}
    return resolve(given, {}, VOCABULARY)


def watch_files(site):
    watching = DeployWatch()
    watching.follow([load(site).applications[0].folder])
    return watching


def due_at(watching, *times):
    return [now for now in times if watching.is_due(now)]


@pytest.mark.parametrize(
    "change",
    [
        lambda site: site.deploy(),
        lambda site: site.set_env(QUEUE_RETRY_AFTER=5),
        lambda site: write_files(site.current, {"config/queue.php": "<?php return [];"}),
        lambda site: write_files(site.current, {WORKERS: "[program:a]"}),
        lambda site: write_files(site.current, {"bootstrap/cache/config.php": "<?php return [];"}),
    ],
)
def test_a_change_is_due_once_when_it_has_settled(site, change):
    watching = watch_files(site)
    assert due_at(watching, 10, 20) == []
    change(site)
    assert due_at(watching, 30, 31, 32, 34, 200) == [32]


@pytest.mark.parametrize("content", [None, ""])
def test_a_file_that_vanished_or_was_emptied_is_waited_for(site, content):
    watching = watch_files(site)
    write_files(site.current, {WORKERS: content})
    assert due_at(watching, 10, 12, 69, 70) == [70]


def test_a_deploy_during_the_reading_is_not_missed(site):
    folder = load(site).applications[0].folder
    site.deploy()
    watching = DeployWatch()
    watching.follow([folder])
    assert due_at(watching, 10, 20) == [10]


def test_only_the_collectors_whose_settings_changed_are_replaced(site, tmp_path):
    site.set_env(DB_DATABASE=tmp_path / "shared.sqlite")
    collectors = open_collectors(load(site))
    context = collectors.context
    before = collectors.runners()

    site.deploy({WORKERS: "; A comment moves every line.\n" + (site.current / WORKERS).read_text()})
    assert collectors.swap(replace(context, settings=load(site))) is None
    site.set_env(QUEUE_RETRY_AFTER=120)
    collectors.swap(replace(context, settings=load(site)))

    assert [type(each.collector).__name__ for each in before if each not in collectors.runners()] == [
        "QueueCollector"
    ]
    assert len(collectors.runners()) == len(before) > 1
    collectors.close()


def test_listen_and_state_dir_need_a_restart(site, tmp_path, caplog, cleanup):
    caplog.set_level(logging.INFO, "laravel_queue_exporter")
    settings = load(site)
    monitor = Monitor(settings)
    reloader = Reloader(
        monitor, lambda: replace(settings, listen=Listen(), state_dir=tmp_path, interval=7), 1
    )
    for running in (monitor, Scheduler([reloader.task])):
        running.start()
        cleanup.callback(running.stop)

    reloader.ask()
    wait_for(lambda: "The settings were reloaded" in caplog.text)

    assert "listen and state_dir cannot change without a restart" in caplog.text
    assert monitor.settings == replace(settings, interval=7)
