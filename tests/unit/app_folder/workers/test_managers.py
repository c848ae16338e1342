"""Each kind of file that starts a worker."""

import math

import pytest

from laravel_queue_exporter.model.app_workers import Deployment
from laravel_queue_exporter.model.facts import Known, Place, Unknown

WORK = "php artisan queue:work"

SUPERVISOR = """\
[program:worker]
; command=php artisan queue:work --timeout=1
command = php %(ENV_DIR)s/artisan queue:work redis
    --timeout=%(ENV_LIMIT)s --tries=%(ENV_TRIES)s ; long jobs
environment=LIMIT="80",OTHER=x
numprocs=8
stopwaitsecs=3600

[program:plain]
command=php artisan queue:work

[program:off]
command=php artisan queue:work
numprocs=0
"""
SYSTEMD = """\
[Service]
Environment="LIMIT=80" OTHER=x
ExecStartPre=php artisan queue:work --once
  ExecStart=-/usr/bin/php /srv/artisan queue:work redis \\
# a comment
--timeout=${LIMIT} --queue=%i
TimeoutStopSec=1min 30s
"""
COMPOSE = """\
x-worker: &worker
  image: shop
  command: >
    php artisan queue:work redis
      --timeout=${LIMIT}
  healthcheck:
    test: php artisan queue:work --once
services:
  first:
    <<: *worker
    stop_grace_period: 1m30s
    deploy: {replicas: 4}
  second:
    <<: *worker
    environment: [WAIT=70]
    command: ["sh", "-c", "php artisan queue:work --timeout=$$WAIT"]
  third:
    extends: first
    scale: 2
"""
KUBERNETES = """\
kind: Service
---
kind: Deployment
spec:
  replicas: 3
  template:
    spec:
      terminationGracePeriodSeconds: 120
      initContainers:
        - command: [php, artisan, "queue:work", --once]
      containers:
        - name: worker
          env: [{name: LIMIT, value: "80"}]
          command: [php, artisan]
          args:
            - queue:work
            - --timeout=$(LIMIT)
            - --tries=$(TRIES)
"""
HELM_TEMPLATE = """\
{{- if .Values.worker.enabled }}
kind: Deployment
metadata:
  name: {{ include "shop.name" . }}-worker
  labels:
    {{- include "shop.labels" . | nindent 4 }}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: {{ .Values.worker.grace }}
      containers:
        - name: worker
          args:
            - php
            - artisan
            - queue:work
            - "--timeout={{ .Values.worker.timeout }}"
            {{- toYaml .Values.worker.extra | nindent 12 }}
{{- end }}
"""


def summary(facts):
    assert facts.unread == ()
    return [
        (worker.name, *(getattr(fact, "value", "?") for fact in (worker.timeout, worker.launch.stop_wait)))
        for worker in facts.workers
    ]


def test_supervisor(read):
    facts = read({"deploy/worker.conf": SUPERVISOR})
    assert summary(facts) == [("worker", 80, 3600), ("plain", 60, 10)]
    worker = facts.workers[0]
    assert worker.timeout.places == (Place("deploy/worker.conf", 4),)
    assert worker.launch.stop_wait.places == (Place("deploy/worker.conf", 7),)
    assert worker.processes.value == 8
    assert isinstance(worker.tries, Unknown)


def test_a_supervisor_command_that_is_all_one_variable_is_listed(read):
    (unread,) = read({"worker.conf": "[program:queue]\ncommand=%(ENV_QUEUE_COMMAND)s\n"}).unread
    assert unread.places == (Place("worker.conf", 2),)
    assert "QUEUE_COMMAND" in unread.why


def test_systemd(read):
    facts = read({"deploy/queue@.service": SYSTEMD})
    assert summary(facts) == [("queue@", 80, 90)]
    assert facts.workers[0].timeout.places == (Place("deploy/queue@.service", 6),)
    assert isinstance(facts.workers[0].queues, Unknown)


def test_a_drop_in_overrides_its_unit(read):
    override = f"[Service]\nExecStart=\nExecStart={WORK} --timeout=5\nTimeoutStopSec=infinity\n"
    facts = read({"queue.service": SYSTEMD, "queue.service.d/override.conf": override})
    assert summary(facts) == [("queue", 5, math.inf)]


def test_procfile_and_crontab(read):
    facts = read(
        {
            "Procfile": f"web: heroku-php-apache2\n# old: {WORK}\nworker: {WORK} --timeout=20\n",
            "deploy/jobs": f"*/5 * * * * cd /srv && {WORK}\n@daily php artisan queue:prune-failed\n",
        }
    )
    assert summary(facts) == [("worker", 20, 30), ("schedule", 60, math.inf)]
    assert facts.prunes_failed_jobs == Known(value=True, places=(Place("deploy/jobs", 2),))


def test_compose(read):
    facts = read({"compose.yaml": COMPOSE}, env={"LIMIT": 80})
    assert summary(facts) == [("first", 80, 90), ("second", 70, 10), ("third", 80, 90)]
    assert [worker.processes.value for worker in facts.workers] == [4, 1, 2]
    assert facts.workers[0].timeout.places == (Place("compose.yaml", 5),)


def test_a_compose_overlay_replaces_its_base(read):
    facts = read(
        {
            "docker-compose.yml": f"services:\n  queue:\n    image: shop\n    command: {WORK}\n",
            "docker-compose.prod.yml": "services:\n  queue:\n    stop_grace_period: 2m\n",
            "docker-compose.override.yml": "services:\n  queue:\n    stop_grace_period: 1s\n",
        }
    )
    assert summary(facts) == [("queue", 60, 120)]
    assert facts.workers[0].launch.deployment == Deployment("compose", "docker-compose.prod.yml")


def test_yaml_that_the_config_file_refuses_is_read_in_a_compose_file(read):
    compose = f"""services:
  worker:
    environment: {{EMPTY}}
    ports: !reset []
    command: {WORK} --timeout=1
    command: {WORK} --timeout=2
"""
    facts = read({"compose.yml": compose})
    assert ([worker.timeout.value for worker in facts.workers], facts.unread) == ([2], ())


def test_kubernetes(read):
    facts = read({"k8s/worker.yaml": KUBERNETES})
    assert summary(facts) == [("worker", 80, 120)]
    assert facts.workers[0].timeout.places == (Place("k8s/worker.yaml", 17),)
    assert facts.workers[0].processes.value == 3
    assert isinstance(facts.workers[0].tries, Unknown)


def test_each_helm_values_file_is_a_deployment(read):
    facts = read(
        {
            "chart/Chart.yaml": "name: shop\n",
            "chart/templates/worker.yaml": HELM_TEMPLATE,
            "chart/values.yaml": "worker: {timeout: 50, grace: 70}\n",
            "chart/values-prod.yaml": "worker: {timeout: 300}\n",
        }
    )
    assert summary(facts) == [("worker", 300, 70), ("worker", 50, 70)]
    assert len({worker.launch.deployment for worker in facts.workers}) == 2
    assert isinstance(facts.workers[0].tries, Unknown)


def test_a_command_in_helm_values(read):
    values = (
        f"queue:\n  command: {WORK} --timeout=300\n  livenessProbe: {{command: '{WORK}'}}\n"
        f"unused:\n  enabled: false\n  command: {WORK}\n"
    )
    assert summary(read({"helm/values.yaml": values})) == [("queue", 300, "?")]


def test_a_service_gives_its_stop_wait_to_the_script_and_the_image_that_it_runs(read):
    facts = read(
        {
            "docker/queue.sh": f'exec {WORK} "$@"\n',
            "Dockerfile": "FROM shop\nENV LIMIT 45\nCMD php artisan queue:work --timeout=$LIMIT\n",
            "compose.yml": "services:\n  a: {image: x, command: /queue.sh --timeout=7}\n  b: {build: .}\n",
        }
    )
    assert summary(facts) == [("a", 7, 10), ("b", 45, 10)]


def test_a_shared_entry_point_does_not_make_every_service_a_worker(read):
    facts = read(
        {
            "start.sh": f'if [ "$ROLE" = queue ]; then\n  {WORK}\nelse\n  php-fpm\nfi\n',
            "compose.yml": "services:\n  web: {image: x, command: ./start.sh}\n",
        }
    )
    assert summary(facts) == [("start.sh", 60, "?")]


@pytest.mark.parametrize(
    ("steps", "has_pcntl"),
    [
        ("FROM php:8.3-cli AS base\nRUN docker-php-ext-install -j$(nproc) gd\n# pcntl\nFROM base", False),
        ("FROM php:8.3-cli\nRUN docker-php-ext-install gd \\\n  pcntl", True),
        ("FROM php:8.3-cli\nRUN install-php-extensions $EXTENSIONS", "?"),
        ("FROM php:8.3-cli\nRUN ./install.sh", "?"),
        ("FROM serversideup/php:8.3-cli", None),
    ],
)
def test_pcntl(read, steps, has_pcntl):
    facts = read(
        {
            "Dockerfile": f"{steps}\nCOPY docker/worker.conf /etc/\n" + 'CMD ["./artisan", "queue:work"]',
            "docker/worker.conf": f"[program:worker]\ncommand={WORK}\n",
        }
    )
    found = [worker.launch.has_pcntl for worker in facts.workers]
    assert [fact and getattr(fact, "value", "?") for fact in found] == [has_pcntl, has_pcntl]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("README.md", f"```\n{WORK}\n```"),
        ("docs/worker.conf", SUPERVISOR),
        ("tests/run.sh", WORK),
        ("scripts/dev.sh", WORK),
        ("Procfile.dev", f"queue: {WORK}"),
        ("docker-compose.dev.yml", COMPOSE),
        ("templates/compose/other.yaml", COMPOSE),
        ("vendor/package/run.sh", WORK),
        ("docker-compose.yml", COMPOSE.replace("image: shop", "image: sail-8.4/app")),
        ("docker-compose.yml", f"services:\n  q: {{command: '{WORK}', environment: {{APP_ENV: local}}}}"),
        ("app/Installer.php", f"<?php $unit = '[Service]\nExecStart={WORK}';"),
    ],
)
def test_files_that_are_not_for_production_are_ignored(read, name, content):
    assert summary(read({name: content})) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [("w.conf", SUPERVISOR), ("w.service", SYSTEMD), ("compose.yml", COMPOSE), ("w.yaml", KUBERNETES)],
)
def test_a_file_saved_or_pasted_another_way_reads_the_same(read, name, content):
    clean = read({name: content}).workers
    assert clean
    assert read({name: "\ufeff" + content.replace("\n", "\r\n")}).workers == clean
    assert read({name: content.replace("\n", "\r").replace("n q", "n\xa0q")}).workers == clean
