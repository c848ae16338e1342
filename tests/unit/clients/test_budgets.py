"""What `check-config` says that each server will get."""

import yaml

from tests.support.product.cli import run_cli


def test_each_server_is_listed_once(tmp_path):
    def app(driver, url):
        return {"connections": {"queues": {"driver": driver, "url": url}}}

    applications = {f"shop{n}": app("database", f"mysql://monitor@127.0.0.1:1/shop{n}") for n in range(20)}
    applications |= {f"blog{n}": app("redis", f"redis://127.0.0.1:2/{n}") for n in range(2)}
    applications["wiki"] = app("database", "pgsql://monitor@127.0.0.1:3/wiki")
    (tmp_path / "config.yml").write_text(yaml.safe_dump({"applications": applications}))

    printed = run_cli("check-config", tmp_path / "config.yml").stdout

    fewer = ", and fewer if the server's own limit is small"
    assert printed.partition("\nCONNECTIONS\n")[2].partition("\n\n")[0].splitlines() == [
        "Redis on 127.0.0.1:2: at most 10 connections for 2 applications",
        f"MySQL on 127.0.0.1:1: at most 10 connections for 20 applications{fewer}",
        f"PostgreSQL on 127.0.0.1:3: at most 3 connections for 1 application{fewer}",
    ]
