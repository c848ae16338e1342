"""URLs and listen addresses."""

from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from laravel_queue_exporter.model.addresses import RedisAddress, SqlAddress, Tls
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.settings.addresses import parse_database_url, parse_listen, parse_redis_url
from laravel_queue_exporter.settings.file.variables import substitute_in_url

FOLDER = Path("/etc/lqe")
ENCODE = (
    "has a character that must be percent-encoded; "
    "in a password write / as %2F, ? as %3F, # as %23 and @ as %40"
)
UNCHECKED = Tls(verify=False, check_hostname=False)
passwords = st.text(min_size=1).filter(lambda text: text != "null")


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("redis://cache", {}),
        (" REDIS://Cache/\n", {}),
        ("redis://cache:6380/2", {"port": 6380, "database": 2}),
        ("redis://[::1]", {"host": "::1"}),
        ("redis://monitor:p%2F%25+@cache", {"username": "monitor", "password": "p/%+"}),
        ("redis://:p@s:s@cache", {"password": "p@s:s"}),
        ("redis://null:null@cache", {}),
        ("tcp://cache?database=3&password=a+b&read_timeout=60", {"database": 3, "password": "a+b"}),
        ("tls://cache", {"tls": Tls()}),
        ("rediss://cache?ssl_cert_reqs=none", {"tls": UNCHECKED}),
        ("rediss://cache?ssl_check_hostname=false", {"tls": Tls(check_hostname=False)}),
        (
            "rediss://cache?ssl_ca_certs=ca.pem&ssl_certfile=/c.pem&ssl_keyfile=/k.pem",
            {"tls": Tls(ca_file="/etc/lqe/ca.pem", cert_file="/c.pem", key_file="/k.pem")},
        ),
        ("unix:///run/r@1.sock?db=4", {"host": "", "port": 0, "socket": "/run/r@1.sock", "database": 4}),
        ("unix://:pw@/run/r.sock", {"host": "", "port": 0, "socket": "/run/r.sock", "password": "pw"}),
    ],
)
def test_redis_url(url, parts):
    assert parse_redis_url(url, FOLDER) == RedisAddress(**{"host": "cache", "port": 6379} | parts)


@pytest.mark.parametrize(
    ("url", "dialect", "parts"),
    [
        ("mysql://u:p%40@db/shop?charset=utf8mb4", "mysql", {"username": "u", "password": "p@"}),
        ("mariadb://db:3307/shop", "mysql", {"port": 3307}),
        ("mysql://localhost/shop?unix_socket=/run/m.sock", "mysql", {"host": "", "socket": "/run/m.sock"}),
        ("mysql://db/shop?ssl_ca=ca.pem", "mysql", {"tls": Tls(ca_file="/etc/lqe/ca.pem")}),
        ("mysql://db/shop?ssl-mode=REQUIRED", "mysql", {"tls": UNCHECKED}),
        ("mysql://db/shop?ssl=true&ssl_verify_cert=false", "mysql", {"tls": UNCHECKED}),
        ("pgsql://db/shop?sslmode=prefer&search_path=public", "pgsql", {"search_path": ("public",)}),
        ('pgsql://db/shop?schema="My App",%20b', "pgsql", {"search_path": ("My App", "b")}),
        ("pgsql://db/shop?sslmode=disable", "pgsql", {"refuses_tls": True}),
        ("mysql://db/shop?ssl-mode=DISABLED", "mysql", {"refuses_tls": True}),
        ("postgres://db/shop?sslmode=require", "pgsql", {"tls": UNCHECKED}),
        ("postgres://db/shop?sslmode=verify-ca", "pgsql", {"tls": Tls(check_hostname=False)}),
        ("postgres://db/shop?sslmode=verify-full&sslrootcert=system", "pgsql", {"tls": Tls()}),
        (
            "postgres://db/shop?sslmode=require&sslrootcert=/ca.pem",
            "pgsql",
            {"tls": Tls(check_hostname=False, ca_file="/ca.pem")},
        ),
        (
            "pgsql://db/shop?sslmode=prefer&sslcert=/c&sslkey=/k",
            "pgsql",
            {"tls": Tls(verify=False, check_hostname=False, cert_file="/c", key_file="/k")},
        ),
        ("postgresql:///shop?host=/run/pg", "pgsql", {"host": "", "socket": "/run/pg"}),
        ("pgsql://:5433/shop?host=/run/pg", "pgsql", {"host": "", "socket": "/run/pg", "port": 5433}),
        ("pgsql:///shop?unix_socket=/pg/.s.PGSQL.5433", "pgsql", {"host": "", "socket": "/pg", "port": 5433}),
    ],
)
def test_database_url(url, dialect, parts):
    usual = {"host": "db", "port": {"mysql": 3306, "pgsql": 5432}[dialect], "database": "shop"}
    assert parse_database_url(url, FOLDER) == SqlAddress(dialect=dialect, **usual | parts)


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("sqlite:///data/app.sqlite?foreign_key_constraints=true", "/etc/lqe/data/app.sqlite"),
        ("sqlite:////srv/my%20app@2/db.sqlite", "/srv/my app@2/db.sqlite"),
    ],
)
def test_sqlite_url(url, path):
    assert parse_database_url(url, FOLDER) == SqlAddress(dialect="sqlite", database=path)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (
            "cache:6379",
            "must start with redis://, rediss://, tls://, unix://, redis+sentinel:// or redis+cluster://",
        ),
        ("redis://", "has no host"),
        ("redis://user:secret", "has a port that is not a number from 1 to 65535"),
        ("redis://cache:65536", "has a port that is not a number from 1 to 65535"),
        ("redis://a:1,b:2", "must have one host, written as name:port or [IPv6]:port"),
        ("redis://cache/jobs", "has a database that is not a number, as in redis://127.0.0.1:6379/0"),
        ("redis://cache/1?db=2", "has one database in its path and another in its options"),
        ("redis://cache?db=1&database=2", "has the options db and database, which disagree"),
        ("redis://cache?db=1&db=2", "has the same option twice"),
        ("redis://:12/34@cache", ENCODE),
        ("redis://:a@b?c@cache", ENCODE),
        ("redis://cache?password=a#b", ENCODE),
        ("redis://:a\nb@cache", "must be printable text on one line"),
        ("redis://c?password=a&b", "has an unknown option after the password; in a password write & as %26"),
        ("redis://cache?password:a", "has an option that is not written as name=value"),
        ("rediss://cache?ssl_ca_cert=a", "has the unknown option ssl_ca_cert; did you mean ssl_ca_certs?"),
        ("redis://cache?ssl_ca_certs=a", "has the option ssl_ca_certs, which needs rediss://"),
        ("rediss://cache?ssl_cert_reqs=x", "has a wrong ssl_cert_reqs; use one of required, optional, none"),
        ("rediss://cache?ssl_keyfile=k", "has a client key but no client certificate"),
        ("unix://run/r.sock", "must give the socket's absolute path, as in unix:///run/redis.sock?db=0"),
    ],
)
def test_wrong_redis_url(url, cause):
    with pytest.raises(SettingsError) as error:
        parse_redis_url(url)
    assert str(error.value) == cause


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (
            "sqlsrv://db/shop",
            "must start with mysql://, mariadb://, pgsql://, postgres://, postgresql:// or sqlite://",
        ),
        ("mysql:///shop", "has no host"),
        ("mysql://db", "has no database name, as in mysql://monitor@127.0.0.1/shop"),
        ("mysql://db/shop?colour=red", "has the unknown option colour"),
        (
            "mysql://db/shop?prefix=app_",
            "has the option prefix; give the prefixed name as table in a config file instead",
        ),
        (
            "mysql://db/shop?search_path=app",
            "has a search path, which only PostgreSQL has",
        ),
        (
            "pgsql://db/shop?sslmode=prefer&sslrootcert=ca",
            "has TLS options but does not require TLS; use sslmode=verify-full",
        ),
        (
            "pgsql://db/shop?sslmode=disable&sslcert=c",
            "has TLS options but does not require TLS; use sslmode=verify-full",
        ),
        ("sqlite://db.sqlite", "must be sqlite:///relative/path or sqlite:////absolute/path"),
        ("sqlite:///:memory:", "names an in-memory database, which no other process can read"),
    ],
)
def test_wrong_database_url(url, cause):
    with pytest.raises(SettingsError) as error:
        parse_database_url(url)
    assert str(error.value) == cause


@given(passwords)
def test_an_encoded_password_is_read_back(password):
    assert parse_redis_url(f"redis://:{quote(password, safe='')}@cache").password == password


@given(passwords, st.sampled_from(["mysql://u:${P}@db/shop", "mysql://u@db/shop?password=${P}&charset=utf8"]))
def test_a_substituted_password_may_hold_anything(password, template):
    address = parse_database_url(substitute_in_url(template, {"P": password}))
    assert (address.username, address.password, address.server) == ("u", password, "db:3306")


@given(
    st.lists(st.sampled_from([*"/#?@:&=[] 1", "zq", "zq"]), min_size=1).map("".join),
    st.sampled_from([(parse_redis_url, "redis://u:{}@db/0"), (parse_database_url, "pgsql://u:{}@db/shop")]),
)
def test_a_raw_password_works_or_is_refused_and_never_shows(password, case):
    parse, template = case
    try:
        address = parse(template.format(password))
    except SettingsError as error:
        shown = str(error)
    else:
        assert (address.password, address.host) == (password, "db")
        shown = repr(address) + address.describe()
    assert "zq" not in shown


def test_a_lone_redis_login_is_masked():
    assert parse_redis_url("redis://secret@cache").describe() == "redis://***@cache:6379/0"


@pytest.mark.parametrize(
    ("text", "listen"),
    [
        ("localhost:0", Listen("localhost", 0)),
        ("[::1]:9000", Listen("::1", 9000)),
        (":9000", Listen("0.0.0.0", 9000)),
        ("9000", Listen("127.0.0.1", 9000)),
    ],
)
def test_listen(text, listen):
    assert parse_listen(text) == listen


def test_sentinels_have_their_own_credentials():
    address = parse_redis_url("rediss+sentinel://u:pw@b,a:5000/mymaster/2?sentinel_password=s3")
    assert (address.username, address.password, address.database, address.tls) == ("u", "pw", 2, Tls())
    assert address.sentinel.nodes == (
        RedisAddress(host="b", port=26379, password="s3", tls=Tls()),
        RedisAddress(host="a", port=5000, password="s3", tls=Tls()),
    )
    assert address.server == "b:26379/mymaster"
    assert address.describe() == "rediss+sentinel://u:***@b:26379,a:5000/mymaster/2 (TLS)"
    assert "s3" not in repr(address)
    assert not parse_redis_url("rediss+sentinel://a/m?sentinel_ssl=false").sentinel.nodes[0].tls


def test_the_order_of_nodes_does_not_make_another_store():
    first, second = (parse_redis_url(f"redis+cluster://:pw@{nodes}") for nodes in ("a:1,[::1]", "[::1],a:1"))
    assert first.server_identity == second.server_identity
    assert first.describe() == "redis+cluster://:***@a:1,[::1]:6379"
    masters = {
        parse_redis_url(f"redis+sentinel://{rest}").server_identity for rest in ("a,b/m", "b,a/m", "a,b/n")
    }
    assert len(masters) == 2


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis+sentinel://a,b", "must name the master"),
        ("redis+sentinel://a/m/x", "has a database that is not a number"),
        ("redis+cluster://a,b/1", "a cluster has only database 0"),
        ("redis+cluster://a,", "has an empty host in its list"),
        ("redis+cluster://a?sentinel_password=x", "has the unknown option sentinel_password"),
        ("redis://a,b", "must have one host"),
    ],
)
def test_a_wrong_list_of_nodes_is_refused(url, message):
    with pytest.raises(SettingsError, match=message):
        parse_redis_url(url)
