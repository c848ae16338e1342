"""Logins with a planted password that a server accepts."""

from tests.support.product.planted import secret


def redis_login(place, *servers):
    """Makes the user `place` on each server or Sentinel. Returns its `user:password`."""
    for server in servers:
        server.guard.add_user(place, secret(place))
    return f"{place}:{secret(place)}"


def is_logged_in(place, server):
    return any(client["user"] == place for client in server.client.client_list())


def database_url(place, database):
    """SQLite has no users."""
    user, password = f"{place}_{database.name}", secret(place)  # Databases share their server's users.
    if database.server:
        database.server.guard.add_user(user, password)
    return database.url_for(user, password)
