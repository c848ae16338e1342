"""Logins with a planted password that a server accepts."""

from tests.support.planted import secret


def redis_login(place, *servers):
    """Makes the user `place` on each server or Sentinel. Returns its `user:password`."""
    for server in servers:
        server.client.execute_command("ACL SETUSER", place, "on", f">{secret(place)}", "~*", "+@all")
    return f"{place}:{secret(place)}"


def is_logged_in(place, server):
    return any(client["user"] == place for client in server.client.client_list())


def database_url(place, database):
    """Makes a user who may read this database. SQLite has none."""
    user, password = f"{place}_{database.name}", secret(place)  # Databases share their server's users.
    if database.dialect == "mysql":
        database.execute(f"CREATE USER {user} IDENTIFIED BY '{password}'")
        database.execute(f"GRANT SELECT ON {database.name}.* TO {user}")
    elif database.dialect == "pgsql":
        database.execute(f"CREATE USER {user} PASSWORD '{password}'")
        database.execute(f"GRANT CONNECT ON DATABASE {database.name} TO {user}")
        database.execute(f"GRANT USAGE ON SCHEMA public TO {user}")
        database.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {user}")
    return database.url_for(user, password)
