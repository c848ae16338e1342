"""Masters and supervisors, and what the queues learn from them."""

import json
from dataclasses import replace

import pytest

from laravel_queue_exporter.model.settings import HorizonStore
from tests.support.laravel.horizon import address_of, application
from tests.support.laravel.payloads import JOB_CLASS
from tests.support.system.programs import run_program


def aged(saved, seconds):
    for key, kept in saved.horizon.items():
        saved.horizon[key] = replace(
            kept, alive_at=kept.alive_at - seconds, working_at=kept.working_at - seconds
        )
    return saved


def test_workers_add_up_over_hosts_against_the_maximum(horizon, monitor):
    horizon.beat("web-1-aaaa", pools={"redis:default": 3, "redis:mail": 1})
    horizon.beat("web-2-bbbb", pools={"redis:high,default": 2}, balance="", maxProcesses=2)

    metrics = monitor.poll()

    for queue, workers, most in (("default", 5, 11), ("mail", 1, 9), ("high", 2, 2)):
        assert metrics.value("horizon_workers", queue=queue) == workers
        assert metrics.value("horizon_max_workers", queue=queue) == most
    assert metrics.value("horizon_supervisor_workers") == 6
    assert metrics.value("horizon_supervisor_max_workers") == 12
    assert {each.labels["balance"] for each in metrics.find("horizon_supervisor_info")} == {"auto", "off"}


@pytest.mark.parametrize("connection", ["redis", "jobs"])
def test_a_live_timeout_shows_an_unsafe_ladder_through_a_deploy(connection, horizon, monitor):
    horizon.beat(pools={f"{connection}:default": 1}, timeout="300")
    horizon.reserve(horizon.push(), 1)
    assert monitor.poll().value("duplicate_risk_jobs", reason="unsafe_timeout") == 1
    horizon.push()

    horizon.terminate()
    metrics = monitor.poll()

    assert metrics.value("timeout_margin_seconds") == 90 - 300
    assert (metrics.value("horizon_up"), metrics.value("horizon_workers")) == (0, 0)
    assert [(each.severity, each.state) for each in monitor.problems("HorizonDown")] == [
        ("warning", "pending")
    ]

    horizon.beat("web-1-next", pools={f"{connection}:default": 1}, timeout="80")
    assert monitor.poll().value("timeout_margin_seconds") == 10


def test_a_queue_is_paused_only_when_all_its_supervisors_are(horizon, monitor):
    horizon.beat("web-1-aaaa", pools={"redis:default": 1, "redis:mail": 1}, status="paused")
    horizon.beat("web-2-bbbb")
    monitor.poll()

    metrics = monitor.poll()

    assert (metrics.value("paused", queue="default"), metrics.value("paused", queue="mail")) == (0, 1)


def with_connection(app, name, **fields):
    return replace(app, connections=(*app.connections, replace(app.connections[0], name=name, **fields)))


def test_a_pool_on_another_store_is_not_this_queues_whatever_its_name(horizon, redis_server, start_monitor):
    horizon.beat("web-1-aaaa", pools={"redis-long:default": 5}, status="paused")
    horizon.beat("web-2-bbbb", pools={"redis:mail": 1})
    monitor = start_monitor(with_connection(application(redis_server), "redis-long", prefix="long_"))
    monitor.poll()

    metrics = monitor.poll()

    for connection, paused, workers in (("redis", 0, 0), ("redis-long", 1, 5)):
        assert metrics.value("paused", connection=connection, queue="default") == paused
        assert metrics.value("horizon_workers", connection=connection, queue="default") == workers


@pytest.mark.parametrize("configured", [False, True])
def test_a_pool_on_this_store_serves_the_queue_and_obeys_its_own_connections_pause(
    configured, horizon, redis_server, start_monitor
):
    horizon.beat(pools={"redis:default": 1, "slow:video": 2})
    app = application(redis_server)
    monitor = start_monitor(with_connection(app, "slow") if configured else app)

    def video_when_paused_on(connection):
        horizon.client.set(f"shop_database_illuminate:queue:paused:{connection}:video", "b:1;")
        metrics = [monitor.poll() for _ in range(3)][-1]
        return [
            metrics.value(name, connection="redis", queue="video") for name in ("horizon_workers", "paused")
        ]

    assert video_when_paused_on("redis") == [2, 0]
    assert video_when_paused_on("slow") == [2, 1]


# Writes each member and hash value again through phpredis, as a Horizon with these options would have.
REPACK = """
[$socket, $password, $serializer, $compression] = json_decode(stream_get_contents(STDIN));
[$plain, $packed] = [new Redis, new Redis];
foreach ([$plain, $packed] as $client) { $client->connect($socket); $client->auth($password); }
$packed->setOption(Redis::OPT_SERIALIZER, constant("Redis::SERIALIZER_$serializer"));
$packed->setOption(Redis::OPT_COMPRESSION, constant("Redis::COMPRESSION_$compression"));
foreach ($plain->keys('shop_horizon:*') as $key) {
    if ($plain->type($key) == Redis::REDIS_HASH) { $packed->hMSet($key, $plain->hGetAll($key)); continue; }
    foreach ($plain->zRange($key, 0, -1, true) as $member => $score) {
        $plain->zRem($key, $member);
        $packed->zAdd($key, $score, $member);
    }
}
"""


def repack(server, serializer, compression="NONE"):
    options = [str(server.socket_path), server.password, serializer, compression]
    run_program("php", "-r", REPACK, input=json.dumps(options))


@pytest.mark.parametrize("serializer", ["PHP", "JSON", "IGBINARY"])
def test_serialized_records_are_read(serializer, horizon, redis_server, monitor):
    monitor.poll()
    horizon.beat(status="paused")
    monitor.poll()
    horizon.terminate()
    horizon.beat("web-1-next", status="paused")
    horizon.fail(horizon.push())
    repack(redis_server, serializer)

    metrics = monitor.poll()

    assert (monitor.snapshot.horizon[0].state, metrics.value("horizon_workers")) == ("paused", 2)
    assert metrics.value("failures_total", queue="default", job_class=JOB_CLASS) == 1


@pytest.mark.parametrize("options", [("NONE", "LZF"), ("PHP", "LZ4"), ("IGBINARY", "ZSTD")])
def test_compressed_records_are_unknown_and_not_dead(options, horizon, redis_server, monitor):
    horizon.beat()
    repack(redis_server, *options)

    assert (monitor.poll().value("horizon_up"), monitor.problems("HorizonDown")) == (None, [])
    assert [each for each in monitor.snapshot.unseen if "compress" in each.why]

    horizon.beat("web-1-next")
    assert monitor.poll().value("horizon_up") == 1


def test_time_while_the_exporter_is_stopped_is_no_outage(horizon, redis_server, monitor, start_monitor):
    horizon.beat()
    monitor.poll()
    saved = aged(monitor.save(), 3600)
    saved.horizon.update(
        {key: replace(each, seen_at=each.seen_at - 3600) for key, each in saved.horizon.items()}
    )
    horizon.terminate()

    assert start_monitor(application(redis_server), saved=saved).poll().value("horizon_down_seconds") == 1


@pytest.mark.parametrize("skew", [-600, 600])
def test_a_wrong_clock_is_skew_and_not_an_outage(skew, horizon, monitor):
    def beat_and_poll():
        horizon.beat(skew=skew, life=15)
        return monitor.poll().value("horizon_clock_skew_seconds")

    assert beat_and_poll() == pytest.approx(skew, abs=5)
    assert monitor.snapshot.horizon[0].state == "running"


def test_a_master_that_another_has_pruned_still_lives(horizon, monitor):
    horizon.beat()
    monitor.poll()

    horizon.client.delete("shop_horizon:masters", "shop_horizon:supervisors")

    assert monitor.poll().value("horizon_workers") == 2


def test_up_with_no_supervisors_names_the_environment(horizon, monitor):
    horizon.beat(pools={})

    metrics = monitor.poll()

    assert (metrics.value("horizon_up"), metrics.value("horizon_masters", state="no_supervisors")) == (1, 1)
    assert "no supervisors in the environment staging" in monitor.problems("HorizonDown")[0].summary


def test_only_untaken_work_on_an_unlisted_queue_is_unserved(horizon, monitor):
    horizon.beat()
    for queue in ("default", "forgotten", "plain"):
        horizon.push(queue)
    horizon.reserve(horizon.push("plain"), 1, queue="plain")

    monitor.poll_until(lambda metrics: metrics.total("horizon_unserved_jobs"))

    assert [each.labels["queue"] for each in monitor.problems("HorizonQueueUnserved")] == ["forgotten"]


def test_a_stall_is_stranded_work_only_once_horizon_has_gone(horizon, monitor):
    horizon.beat()
    horizon.push()
    while_running = monitor.poll_until(lambda metrics: metrics.value("stalled_seconds"))

    horizon.terminate()
    after = monitor.poll_until(lambda metrics: metrics.value("horizon_stranded_seconds"))

    assert while_running.value("horizon_stranded_seconds") == 0
    assert after.value("horizon_stranded_seconds") == after.value("stalled_seconds")


@pytest.mark.parametrize("given", [False, True])
def test_a_removed_horizon_is_forgotten_and_its_alert_can_resolve(
    given, horizon, redis_server, start_monitor
):
    store = HorizonStore(address=address_of(redis_server), prefix=horizon.prefix) if given else None
    app = application(redis_server, horizon=store)
    horizon.beat()
    monitor = start_monitor(app)
    monitor.poll()
    horizon.kill(ago=90_000)

    later = start_monitor(app, saved=aged(monitor.save(), 90_000))
    metrics = later.poll()

    assert (metrics.value("horizon_up"), metrics.value("source_up", source="horizon")) == (None, 1)
    horizon.beat("web-1-back")
    assert later.poll().value("horizon_up") == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"options": "{not json", "processes": "[]"},
        {"options": '{"timeout":"soon","maxTries":[1],"maxProcesses":"1e999","balance":7,"new":{}}'},
        {"processes": '{"redis:default":"many","":1,"redis:":null}', "status": "draining"},
        {"options": b"\xff\xfe", "processes": "[" * 100_000},
    ],
)
def test_fields_that_make_no_sense_are_unknown(fields, horizon, monitor):
    horizon.beat()
    horizon.push()
    client = horizon.client
    client.hset("shop_horizon:supervisor:web-1-aB3d:supervisor-1", mapping=fields)
    client.zadd("shop_horizon:supervisors", {"half:expired": 1, "wrong:type": "inf"})
    client.mset(
        {f"shop_horizon:{key}": "x" for key in ("supervisor:wrong:type", "failed_jobs", "measured_jobs")}
    )
    client.sadd("shop_horizon:measured_queues", "shop_horizon:queue:default", "odd")
    client.hset("shop_horizon:queue:default", "throughput", "NaN")
    client.zadd("shop_horizon:snapshot:queue:default", {'{"throughput":false}': 1, "?": 2})

    metrics = monitor.poll_until(lambda metrics: metrics.value("stalled_seconds"))

    assert (metrics.value("source_up", source="horizon"), metrics.value("horizon_up")) == (1, 1)
    assert metrics.value("horizon_workers", queue="default") != 0
    assert metrics.total("horizon_unserved_jobs") == 0
