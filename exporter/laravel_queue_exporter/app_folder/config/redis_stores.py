"""The entries of `database.redis`, as the phpredis and Predis connectors read them."""

from dataclasses import dataclass, replace
from pathlib import Path

from laravel_queue_exporter.app_folder.config.section import Section, as_name, require, section_of, try_read
from laravel_queue_exporter.app_folder.config.servers import (
    host_and_port,
    optional_path,
    optional_text,
    with_url,
)
from laravel_queue_exporter.app_folder.php import PhpArray
from laravel_queue_exporter.app_folder.php.values import UndecidableError
from laravel_queue_exporter.model.addresses import RedisAddress, Sentinel, Tls
from laravel_queue_exporter.model.app_config import RedisStore
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of
from laravel_queue_exporter.model.hash_tags import on_a_cluster

_REDIS_PORT, _SENTINEL_PORT = 6379, 26379


@dataclass(frozen=True, slots=True)
class RedisStores:
    """Finds Redis connections by name."""

    redis: Section
    folder: Path
    # Before Laravel 9.12, with phpredis, the shared prefix overrides a connection's own.
    old_phpredis: bool
    # From Laravel 13.5, a server's `context` need not have its TLS options under `stream`.
    wraps_context: bool
    # Horizon before 5.46 replaces its connection with its cluster's first node, for the whole app.
    replaced_by_horizon: str | None
    # Horizon uses a cluster as a cluster from 5.46, with Laravel 13.5. Otherwise it uses the first node.
    horizon_uses_clusters: bool

    def store(self, name: Fact[str]) -> RedisStore:
        """One server wins over a cluster of the same name, as in Laravel."""
        name = as_name(name)
        if value_of(name) == self.replaced_by_horizon and self.redis["clusters"][name].array:
            return _first_node(self._store(name, is_cluster=True))
        return self._store(name, is_cluster=not self.redis[name].is_set)

    def horizon_store(self, name: Fact[str], prefix: Fact[str]) -> RedisStore:
        """A cluster wins over one server of the same name, as in `Horizon::use`."""
        name = as_name(name)
        if not self.redis["clusters"][name].is_set:
            return self._store(name, prefix, is_cluster=False)
        if not self.horizon_uses_clusters:
            return _first_node(self._store(name, prefix, is_cluster=True))
        if isinstance(prefix, Known):
            prefix = Known(on_a_cluster(prefix.value), prefix.places)
        return self._store(name, prefix, is_cluster=True)

    def _store(
        self, name: Fact[str], prefix_option: Fact[str] | None = None, *, is_cluster: bool
    ) -> RedisStore:
        """`prefix_option` replaces the connection's `options.prefix`, as Horizon does."""
        single = self.redis[name]
        config = self.redis["clusters"][name] if is_cluster else with_url(single) if single.is_set else single
        shared = self.redis["options"]
        if is_cluster:
            shared = shared.overridden_by(self.redis["clusters"]["options"])
        options = shared.overridden_by(config["options"])
        option = Section(prefix_option) if prefix_option else options["prefix"]
        shared_wins = self.old_phpredis and not self._is_predis
        chosen = option | config["prefix"] if shared_wins else config["prefix"] | option
        prefix = chosen.non_empty_text(Known(""))
        store = RedisStore(name=name, address=Unknown("unread"), prefix=prefix)
        if not config.is_set:
            cause = Unknown(f"database.redis has no connection named {require(name)}", name.places)
            return replace(store, address=cause)
        found = try_read(lambda: self._located(store, config, options, is_cluster=is_cluster))
        return found.value if isinstance(found, Known) else replace(store, address=found)

    @property
    def _is_predis(self) -> bool:
        return value_of(self.redis["client"].text()) == "predis"

    def _located(
        self, store: RedisStore, config: Section, options: Section, *, is_cluster: bool
    ) -> RedisStore:
        parameters = options["parameters"][store.name] | options["parameters"]
        nodes = [with_url(node) for key, node in require(config.entries()).items() if key.isdigit()]
        places = (config["host"] | config).places
        if nodes and require(options["replication"].text()) == "sentinel":
            sentinels = tuple(self._predis_sentinel(node, parameters) for node in nodes)
            return self._under_sentinel(store, sentinels, options["service"], parameters)
        if config["sentinel_host"].is_set or config["sentinel_hosts"].is_set:
            master = self._layered(config, options, parameters)
            return self._under_sentinel(
                store, self._named_sentinels(config), config["sentinel_service"], master
            )
        if nodes and is_cluster:
            layered = (self._layered(node, options, parameters) for node in nodes)
            seeds = tuple(self._address(node, stream=options["context"]) for node in layered)
            return replace(store, address=Known(seeds[0], places), cluster_seeds=seeds)
        if nodes or is_cluster:
            raise UndecidableError(Unknown("the Redis connection is not one server or a cluster", places))
        return replace(store, address=Known(self._server(self._layered(config, options, parameters)), places))

    def _layered(self, config: Section, options: Section, parameters: Section) -> Section:
        """Predis takes its defaults from `parameters`, while phpredis lets the options win."""
        return parameters.overridden_by(config) if self._is_predis else config.overridden_by(options)

    def _predis_sentinel(self, node: Section, parameters: Section) -> RedisAddress:
        """A Sentinel's address. It has the master's TLS settings, but not its credentials."""
        shared = _picked(scheme=parameters["scheme"], ssl=parameters["ssl"])
        return self._address(shared.overridden_by(node), _SENTINEL_PORT)

    def _named_sentinels(self, config: Section) -> tuple[RedisAddress, ...]:
        """Reads the Sentinels from the keys that the phpredis Sentinel package uses."""
        shared = {key: config[f"sentinel_{key}"] for key in ("host", "port", "username", "password")}
        base = section_of({key: optional_text(item) for key, item in shared.items()}, config.places)
        ssl = config["sentinel_ssl"]
        base = base.overridden_by(_picked(ssl=ssl))
        nodes = [*map(base.overridden_by, require(config["sentinel_hosts"].entries()).values())] or [base]
        return tuple(self._address(node, _SENTINEL_PORT, stream=ssl) for node in nodes)

    def _under_sentinel(
        self, store: RedisStore, sentinels: tuple[RedisAddress, ...], service: Section, master: Section
    ) -> RedisStore:
        first = section_of({"host": sentinels[0].host, "port": sentinels[0].port}, service.places)
        return replace(
            store,
            address=Known(self._server(master.overridden_by(first)), service.places),
            sentinel=Sentinel(nodes=sentinels, service=require(service.text("mymaster"))),
        )

    def _server(self, config: Section) -> RedisAddress:
        context = config["context"]
        return self._address(
            config, stream=context["stream"] | context if self.wraps_context else context["stream"]
        )

    def _address(
        self, config: Section, default_port: int = _REDIS_PORT, *, stream: Section | None = None
    ) -> RedisAddress:
        """`stream` holds the TLS options for phpredis. With no scheme, any array there turns TLS on."""
        in_host, _, host_text = require(config["host"].text("127.0.0.1")).rpartition("://")
        from_url = require(config["driver"].text()).lower()
        scheme = (
            from_url if from_url in {"tcp", "tls"} else in_host or require(config["scheme"].text())
        ).lower()
        password = config["password"]
        username, password = (password[0], password[1]) if password.array else (config["username"], password)
        address = RedisAddress(
            username=optional_text(username),
            password=optional_text(password) if require(password.flag()) else None,
            database=require(config["database"].number(0)),
        )
        if scheme == "unix" or host_text.startswith("/"):
            on_path = self._is_predis or not host_text.startswith("/")
            return replace(
                address, socket=(on_path and optional_path(config["path"], self.folder)) or host_text
            )
        host, port = host_and_port(config["host"], config["port"], default_port, host_text)
        implied = not (scheme or self._is_predis) and stream is not None and _is_array(stream)
        tls = self._tls(config) if implied or scheme in {"tls", "ssl", "rediss"} else None
        return replace(address, host=host, port=port, tls=tls)

    def _tls(self, config: Section) -> Tls:
        """Reads the TLS options. If they are unknown, certificate checks stay on."""
        context = config["context"]
        options = config["ssl"] | context["stream"] | context["ssl"] | context

        def read() -> Tls:
            verify = require(options["verify_peer"].flag(default=True))
            return Tls(
                verify=verify,
                check_hostname=verify and require(options["verify_peer_name"].flag(default=True)),
                ca_file=optional_path(options["cafile"], self.folder),
                cert_file=optional_path(options["local_cert"], self.folder),
                key_file=optional_path(options["local_pk"], self.folder),
            )

        return value_of(try_read(read)) or Tls()


def _first_node(store: RedisStore) -> RedisStore:
    """A lone node may be a plain server, and a plain address finds a cluster too. Several are a cluster."""
    return replace(store, cluster_seeds=()) if len(store.cluster_seeds) == 1 else store


def _picked(**settings: Section) -> Section:
    return Section(Known(PhpArray({key: each.value for key, each in settings.items() if each.value})))


def _is_array(setting: Section) -> bool:
    if isinstance(setting.value, Unknown):
        raise UndecidableError(setting.value)
    return setting.array is not None
