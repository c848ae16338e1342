"""Reads an entry's `databases` or `schemas`, and decides which of its stores are each tenant's own."""

from dataclasses import replace

from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import no_database_name
from laravel_queue_exporter.settings.drafts.setting import is_given, known
from laravel_queue_exporter.settings.drafts.store import StoreDraft
from laravel_queue_exporter.settings.file.document import Node, Section
from laravel_queue_exporter.settings.tenants import TenantPattern

_NOTHING_TO_REPEAT = {
    "databases": "needs a MySQL, MariaDB or PostgreSQL url with no database, such as mysql://monitor@127.0.0.1",
    "schemas": "needs a PostgreSQL url with no search path, such as pgsql://monitor@127.0.0.1/shop",
}


class TenantReader:
    """`pattern` is None for an entry that has no tenants, and after a mistake."""

    def __init__(self, entry: Section) -> None:
        self._entry = entry
        self.pattern: TenantPattern | None = None
        if schemas := entry.setting("schemas", _parse_glob):
            self.pattern = TenantPattern("schemas", schemas)
        if databases := entry.setting("databases", _parse_glob):
            self.pattern = TenantPattern("databases", databases)
            entry.refuse_key("schemas", "cannot be combined with databases; keep one")

    def placed(self, store: StoreDraft, node: Node) -> StoreDraft:
        """Marks a store whose URL leaves the tenant open. `node` is the section that it was read from."""
        address = known(store.url)
        if not is_given(store.url) or not isinstance(address, SqlAddress):
            return store
        refuse, kind = self._entry.document.refuse, self.pattern and self.pattern.kind
        # In a name such as `central.jobs`, the first part is PostgreSQL's schema or MySQL's database.
        is_qualified = "." in store.table_or("")
        if address.database:
            is_open = kind == "schemas" and address.dialect == "pgsql" and not address.search_path
            return replace(store, per_tenant=is_open and not is_qualified)
        if "databases" not in self._entry:
            refuse(node["url"], no_database_name(address.dialect))
        elif is_qualified and address.dialect == "mysql":
            refuse(
                node, "has a table that names its database, so it is no tenant's; name that database in url"
            )
        return replace(store, per_tenant=kind == "databases")

    def refuse_as_unused(self) -> None:
        if self.pattern:
            self._entry.refuse_key(self.pattern.kind, _NOTHING_TO_REPEAT[self.pattern.kind])


def _parse_glob(text: str) -> str:
    if "%" in text:
        raise SettingsError("must be a glob such as tenant_*; write * for any text, and ? for a % in a name")
    return values.parse_name(text)
