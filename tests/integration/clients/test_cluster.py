"""Redis Cluster."""

from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.product.fired_alerts import pages
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.system.waiting import wait_for

# Between them, on every primary.
NAMES = ("default", "mail", "video", "reports", "imports", "a")


def backlogs(metrics):
    return {sample.labels["queue"]: sample.value for sample in metrics.find("backlog_jobs")}


def servers(metrics):
    return {sample.labels["server"] for sample in metrics.find("redis_info")}


def fill(cluster, name, jobs=1, **options):
    for _ in range(jobs):
        cluster.queues(name, **options).ready(queue=name)


def pause(cluster, name):
    key = f"{REDIS_PREFIX}laravel_cache_illuminate:queue:paused:redis:{name}"
    cluster.holder(key).client.set(key, 1)


def test_one_node_leads_to_every_queue_and_every_primary(cluster, watch):
    for jobs, name in enumerate(NAMES, 1):
        fill(cluster, f"{{{name}}}", jobs)
    assert all(node.client.dbsize() for node in cluster.primaries)
    fill(cluster, "{app}", prefix="{shop}_")
    fill(cluster, "bare", 2, prefix="{shop}_")
    pause(cluster, "mail")
    pause(cluster, "{video}")  # Only an app that types the braces has them here.
    cluster.queues("untagged:delayed").delayed(queue="untagged")

    daemon = watch(cluster.primaries[1].url)

    metrics = daemon.wait_for_metrics(lambda metrics: metrics.total("paused") == 2)
    ours = {s.labels["queue"]: s.value for s in metrics.find("backlog_jobs", application="laravel")}
    assert ours == {"default": 1, "mail": 2, "{video}": 3, "reports": 4, "imports": 5, "a": 6, "untagged": 0}
    assert (backlogs(metrics)["app"], backlogs(metrics)["bare"]) == (1, 2)
    assert {sample.labels["queue"] for sample in metrics.find("paused") if sample.value} == {
        "mail",
        "{video}",
    }
    assert servers(fresh_scrape(daemon)) == {node.address for node in cluster.primaries}
    assert [u["what"] for u in daemon.status()["unseen"] if "no hash tag" in u["why"]] == [
        "Any work on the queue untagged"
    ]


def test_a_real_worker_on_a_name_typed_with_braces_is_counted_once(
    cluster, create_app, start_daemon, tmp_path
):
    app = create_app(redis=cluster.holder("{default}"), retry_after=3)
    (tmp_path / "config.yaml").write_text(
        f"applications:\n  shop:\n    connections:\n      redis:\n        driver: redis\n"
        f"        url: {cluster.url}\n"
        f"        prefix: {REDIS_PREFIX}\n        retry_after: 3\n        queues: ['{{default}}']\n"
    )
    daemon = start_daemon("--config", tmp_path / "config.yaml", "--interval", 0.5)
    slow, _ = app.dispatch(2, queue="{default}", sleep=60)
    assert backlogs(fresh_scrape(daemon)) == {"{default}": 2}

    app.start_worker(queue="{default}")

    daemon.wait_for(daemon.logged_breaches)
    assert fresh_scrape(daemon).value("jobs", state="reserved") == 1
    assert daemon.logged_breaches() == [(slow, 1)]


def test_scan_and_keys_are_followed_through_resharding(cluster, open_client):
    keys = {f"queues:{number}".encode() for number in range(300)}
    for key in keys:
        cluster.holder(key.decode()).client.set(key, 1)
    source = cluster.holder("{a}")
    source.client.mset({"{a}queues:1": "one", "{a}queues:2": "two"})
    client = open_client(cluster.url)
    one, two, absent = (("GETRANGE", f"{{a}}queues:{number}", 0, -1) for number in (1, 2, 3))
    both = [one, ("EXISTS", "queues:1"), two, absent]
    assert client.run(both) == [b"one", 1, b"two", b""]

    with cluster.moving_slot_of(
        "{a}", next(node for node in cluster.primaries if node is not source)
    ) as move:
        move("{a}queues:1")
        assert client.run(both) == [b"one", 1, b"two", b""]
    assert client.run(both) == [b"one", 1, b"two", b""]

    cursor, found = None, []
    while cursor != b"0":
        cursor, step = client.run([("SCAN", cursor or b"0", "MATCH", "queues:*", "COUNT", 20)])[0]
        found += step
    assert set(found) == keys


def test_a_failover_is_followed_when_the_only_seed_dies(cluster, watch):
    old = cluster.holder("{default}")
    fill(cluster, "{default}", 20)
    finished = cluster.queues("{default}", retry_after=600).reserved(queue="{default}")
    new = cluster.add_replica(old)
    daemon = watch(old.url)
    assert fresh_scrape(daemon, polls=3).value("jobs", state="reserved") == 1

    old.kill()
    cluster.wait_for_failover(old, new)
    cluster.queues("{default}").delete(finished, queue="{default}")

    daemon.wait_for_metrics(lambda metrics: servers(metrics) == {node.address for node in cluster.primaries})
    metrics = fresh_scrape(daemon, polls=3)
    assert (metrics.value("backlog_jobs"), metrics.value("jobs", state="reserved")) == (20, 0)
    assert (metrics.total("redis_recent_data_loss"), daemon.logged_breaches()) == (0, [])
    assert pages(daemon) == []

    new.client.flushall()

    lost = daemon.wait_for_value("redis_recent_data_loss", 1, server=new.address)
    assert lost.total("redis_recent_data_loss") == 1
    assert daemon.wait_for(lambda: pages(daemon)) == ["critical LaravelQueueRedisDataLost"]


def test_tls_and_the_password_are_used_on_the_nodes_that_a_seed_names(start_redis, closed_port, open_client):
    options = ("--cluster-enabled", "yes", "--cluster-port", closed_port, "--tls-cluster", "yes")
    node = start_redis(*options, tls=True)
    node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_for(lambda: "cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO"))

    client = open_client(f"{node.url}?ssl_ca_certs={node.certificates.ca_file}")

    assert client.run([("EXISTS", "queues:default")]) == [0]
    assert client.layout().primaries == (node.address,)
