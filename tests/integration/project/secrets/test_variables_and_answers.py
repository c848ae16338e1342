"""Secrets given in `LQE_*_FILE` variables and `--web-config`, and the daemon's runbooks and errors."""

import socket

from laravel_queue_exporter.model.shipped_files import shipped
from tests.support.product.cli import run_cli
from tests.support.product.outputs import pages_of, run_commands, state_of
from tests.support.product.planted import leaks, secret
from tests.support.product.planted_logins import database_url, is_logged_in, redis_login
from tests.support.product.secured_daemon import SecuredDaemon, basic, bearer


def in_files(folder, **values):
    for name, value in values.items():
        (folder / name).write_text(f"{value}\n")
    return {f"LQE_{name.upper()}_FILE": folder / name for name in values}


def other_answers(daemon):
    """Each with its headers."""
    login = daemon.client["headers"]
    requests = {
        "health": (200, "/-/healthy", {}),
        "no login": (401, "/metrics", {}),
        "wrong password": (401, "/", basic(f"{secret('wronguser')}:{secret('wrongpassword')}")),
        "wrong token": (401, f"/?token={secret('query')}", bearer(secret("wrongtoken"))),
        "no such page": (404, f"/{secret('path')}", login),
        "no such runbook": (404, f"/runbooks/{secret('runbook')}.md", login),
    }
    for runbook in shipped("alerts/runbooks").glob("LaravelQueue*.md"):
        for form in ("text/html", "text/plain"):
            requests[f"{runbook.name} {form}"] = (200, f"/runbooks/{runbook.name}", login | {"Accept": form})
    answers = {}
    for name, (status, path, headers) in requests.items():
        response = daemon.get(path, headers=headers)
        assert response.status == status, name
        answers[name] = f"{response.headers}\n{response.data.decode()}"
    return answers


def answer_to_a_malformed_request(daemon):
    """As from a client that sends its token with the line break that its file ends in."""
    request = f"GET / HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {secret('webtoken')}\n\r\n\r\n"
    with socket.create_connection(("127.0.0.1", daemon.port), timeout=30) as link:
        link.sendall(request.encode())
        answer = link.makefile("rb").read().decode()
    assert " 400 " in answer
    return answer


def test_secrets_from_files_are_in_no_output_or_answer(redis_server, create_database, cleanup, new_folder):
    folder = new_folder("files")
    sources = in_files(
        folder,
        redis_url=f"redis://{redis_login('file', redis_server)}@{redis_server.address}/0",
        database_url=database_url("file", create_database("pgsql")),
    )
    web = folder / "web.yaml"
    web.write_text(f"basic_auth_users: {{ops: {secret('webpassword')}}}\nbearer_token: {secret('webtoken')}")
    flags = ("--web-config", web, "--log-level", "debug")
    client = {"headers": bearer(secret("webtoken"))}
    daemon = cleanup.enter_context(SecuredDaemon(new_folder("daemon"), *flags, env=sources, client=client))
    daemon.wait_for_value("source_up", 1, source="failed_jobs")
    daemon.wait_for(lambda: is_logged_in("file", redis_server))

    outputs = pages_of(daemon) | other_answers(daemon) | {"malformed": answer_to_a_malformed_request(daemon)}
    outputs |= run_commands({"check-config": ("check-config",), "status": ("status",)}, sources)
    assert all(variable in outputs["check-config"] for variable in sources)
    assert redis_server.address in outputs["status"]
    for name, values in {
        "login": {"url": f"http://ops:{secret('webpassword')}@{daemon.address}"},
        "token": {"url": daemon.url, "bearer_token": secret("webtoken")},
    }.items():
        outputs[name] = (result := run_cli("status", env=in_files(folder, **values))).stdout + result.stderr
        assert redis_server.address in outputs[name]
    in_files(folder, redis_url=f"redis//:{secret('badredis')}@x", database_url=secret("baddatabase"))
    assert not daemon.reload()
    assert all(f"{variable}: must start with" in daemon.log for variable in sources)
    assert daemon.terminate() == 0

    assert leaks(outputs | {"log": daemon.log, "state": state_of(daemon)}) == {}
