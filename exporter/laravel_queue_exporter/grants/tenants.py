"""The SQL privileges for the tenants of an entry, and the step that covers those made later."""

from collections.abc import Iterator, Sequence

from laravel_queue_exporter.grants.sql_needs import (
    Need,
    by_database,
    first_step,
    mysql_account,
    needs_of,
    selects_of,
)
from laravel_queue_exporter.model.grants import Grants
from laravel_queue_exporter.model.settings import TenantGroup
from laravel_queue_exporter.model.tenants import is_per_tenant, like_pattern

# It skips what is granted already, so that two tenants' migrations can run it at once.
_LOOP = """DO $grants$ DECLARE item record; BEGIN
  FOR item IN SELECT schemaname, tablename, privilege FROM pg_tables
    JOIN (VALUES {tables}) AS needed (tablename, privilege) USING (tablename)
    WHERE {where}
    AND NOT (has_schema_privilege({user}, schemaname, 'USAGE')
      AND has_any_column_privilege({user}, format('%I.%I', schemaname, tablename), 'SELECT'))
  LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', item.schemaname, {user});
    EXECUTE format('GRANT %s ON %I.%I TO %I', item.privilege, item.schemaname, item.tablename, {user});
  END LOOP;{last}
  END $grants$;"""
_CONNECT = """
  IF {where} THEN
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), {user});
  END IF;"""
_LATER = "PostgreSQL has no wildcard. For later tenants, run the DO statement as their last migration."


def tenant_grants(group: TenantGroup, user: str) -> Iterator[Grants]:
    if group.kind == "databases" and (listing := group.address.direct).dialect == "pgsql":
        database, role = listing.quoted(listing.database), listing.quoted(user)
        yield Grants(
            title=f"PostgreSQL on {listing.server}, database {listing.database}",
            notes=(first_step(listing, user), f"The tenants of {group.entry} are listed from here."),
            statements=(f"GRANT CONNECT ON DATABASE {database} TO {role};",),
            comment_mark="--",
        )
    for needs in by_database(need for need in needs_of(group.template) if is_per_tenant(need.address, group)):
        if needs[0].address.dialect == "mysql":
            yield _mysql_databases(group.pattern, needs, user)
        else:
            yield (_databases if group.kind == "databases" else _schemas)(group.pattern, needs, user)


def _mysql_databases(glob: str, needs: Sequence[Need], user: str) -> Grants:
    address = needs[0].address
    account, pattern = mysql_account(address, user), address.quoted(like_pattern(glob, "\\"))
    return Grants(
        title=f"MySQL or MariaDB on {address.server}, databases {glob}",
        notes=(
            first_step(address, user),
            "A wildcard covers later tenants, but as whole databases: this user can read ALL their tables.",
            "To allow less, or if partial_revokes is on, run these instead as each tenant's last migration:",
            *selects_of(needs, "", account),
            "Leave out the tables that tenants do not have. A tenant is then found once it has these grants.",
        ),
        statements=(f"GRANT SELECT ON {pattern}.* TO {account};",),
        comment_mark="--",
    )


def _databases(glob: str, needs: Sequence[Need], user: str) -> Grants:
    address, matches = needs[0].address, _like(glob)
    schemas = (need.table.rpartition(".")[0] for need in needs if "." in need.table)
    listed = ", ".join(map(_literal, dict.fromkeys([*(address.search_path or ["public"]), *schemas])))
    is_tenant = f"current_database() {matches}"
    connect = _CONNECT.format(where=is_tenant, user=_literal(user))
    return Grants(
        title=f"PostgreSQL on {address.server}, databases {glob}",
        notes=(
            first_step(address, user),
            "Save the DO statement as tenant.sql, and run it in each database. It changes only tenants:",
            """psql -At -c 'SELECT datname FROM pg_database WHERE datallowconn' postgres |""",
            """while IFS= read -r name; do PGDATABASE="$name" psql -f tenant.sql; done""",
            _LATER,
        ),
        statements=(_loop(needs, f"{is_tenant} AND schemaname IN ({listed})", user, connect),),
        comment_mark="--",
    )


def _schemas(glob: str, needs: Sequence[Need], user: str) -> Grants:
    address = needs[0].address
    role = address.quoted(user)
    return Grants(
        title=f"PostgreSQL on {address.server}, database {address.database}",
        notes=(
            first_step(address, user),
            f"The DO statement covers the schemas that match {glob} now.",
            _LATER,
            "Or run these once, as the role that makes tenants. They expose ALL its later tables here:",
            f"ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO {role};",
            f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role};",
        ),
        statements=(
            f"GRANT CONNECT ON DATABASE {address.quoted(address.database)} TO {role};",
            _loop(needs, f"schemaname {_like(glob)}", user),
        ),
        comment_mark="--",
    )


def _loop(needs: Sequence[Need], where: str, user: str, last: str = "") -> str:
    tables = (f"({_literal(need.table.rpartition('.')[2])}, {_literal(need.privilege)})" for need in needs)
    return _LOOP.format(tables=", ".join(dict.fromkeys(tables)), where=where, user=_literal(user), last=last)


def _like(glob: str) -> str:
    return f"LIKE {_literal(like_pattern(glob, '!'))} ESCAPE '!'"


def _literal(text: str) -> str:
    """A dollar sign could end the DO statement, so it is written as an escape."""
    quoted = text.replace("'", "''")
    if "$" in text or "\\" in text:
        return "E'" + quoted.replace("\\", "\\\\").replace("$", "\\044") + "'"
    return f"'{quoted}'"
