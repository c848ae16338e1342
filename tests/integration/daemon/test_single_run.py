"""In a single run, each collector reads once, and all of them must still agree."""

from laravel_queue_exporter.daemon.single_run import run_once
from laravel_queue_exporter.model.settings import Application, Connection, HorizonStore, Settings
from tests.support.laravel.horizon import Horizon, address_of, application


def test_horizon_is_not_blamed_for_the_work_of_an_app_in_maintenance_mode(start_redis, tmp_path):
    server, down_file = start_redis(guarded=False), tmp_path / "down"
    horizon = Horizon(server.client)
    horizon.beat()
    horizon.kill(ago=900)
    horizon.push()

    def critical_alerts():
        problems = run_once(
            Settings(applications=(application(server, maintenance_file=down_file),))
        ).problems
        return [problem.name for problem in problems if problem.severity == "critical"]

    assert critical_alerts() == ["LaravelQueueHorizonDown"]
    down_file.touch()
    assert critical_alerts() == []


def test_a_horizon_with_nothing_to_search_for_is_up(start_redis):
    address = address_of(start_redis(guarded=False))
    connection = Connection(name="redis", address=address)
    app = Application(
        name="app", named=False, connections=(connection,), horizon=HorizonStore(address=address)
    )

    sources = run_once(Settings(applications=(app,))).sources

    assert [source.up for source in sources if source.source == "horizon"] == [True]
