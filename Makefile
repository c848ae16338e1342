# Every target does its own set-up on Debian or Ubuntu, and skips what is already there.

VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# Most tests wait rather than compute, so there are more processes than cores.
TEST_JOBS ?= 5

TEST_PACKAGES := beanstalkd chromium faketime git openssl pgbouncer prometheus prometheus-alertmanager \
	prometheus-redis-exporter prometheus-sql-exporter \
	redis-server mariadb-server postgresql \
	php-cli php-laravel-framework php-mysql php-pda-pheanstalk php-pgsql php-redis php-sqlite3

# Expands to nothing while no Python is new enough and able to make a virtual environment.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
# Ubuntu 22.04's own python3 is too old.
PYTHON_PACKAGE = $(if $(shell grep -sx VERSION_CODENAME=jammy /etc/os-release),python3.11-venv,python3-venv)

define install_packages
@missing=$$(for package in $(1); do \
	dpkg-query --show --showformat='$${db:Status-Status}' $$package 2>/dev/null | grep -qx installed \
	|| echo $$package; done); \
if [ -n "$$missing" ]; then \
	echo Installing $$missing; \
	$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 $$missing; \
fi
endef

.PHONY: help demo test test-compatibility test-deployment lint generate lock bench simulate python-packages test-packages
# apt and pip each allow one run at a time.
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 22

demo: $(VENV)/runtime.stamp ## Run the exporter on a simulated Laravel app
	$(BIN)/laravel-queue-exporter demo $(ARGS)

test: test-packages $(VENV)/dev.stamp ## Run the tests
	PYTHONHASHSEED=0 $(BIN)/pytest --numprocesses=$(TEST_JOBS) --dist=worksteal $(ARGS)

lint: $(VENV)/dev.stamp ## Check style, types and import order
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-compatibility: test-packages $(VENV)/dev.stamp ## Test against Valkey, Redis 6 and 8 and MySQL; needs micromamba
	$(BIN)/python -m tests.compatibility $(VENV)/servers $(ARGS)

test-deployment: test-packages $(VENV)/dev.stamp ## Check deploy/ and build the image; needs root and micromamba
	$(call install_packages,buildah debootstrap strace systemd)
	test -x $(VENV)/tools/bin/helm || micromamba create -y -q -p $(abspath $(VENV))/tools -c conda-forge kubernetes-helm docker-compose
	PATH=$(abspath $(VENV))/tools/bin:$$PATH $(BIN)/pytest tests/deployment/check_*.py $(ARGS)

bench: test-packages $(VENV)/dev.stamp ## Run the benchmarks; ARGS=--help lists them
	$(BIN)/python -m tests.benchmarks $(ARGS)

simulate: $(VENV)/dev.stamp ## Run the daemon against a model of Laravel for 1,000 simulated hours
	$(BIN)/python -m tests.simulation $(ARGS)

generate: $(VENV)/dev.stamp ## Rewrite the rule file, its test cases and the dashboards
	$(BIN)/python -m tests.support.generated_files

# No header, since it would record the package index that was used.
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version=3.11 --no-header

lock: $(BIN)/uv ## Pin the dependencies of pyproject.toml; ARGS=--upgrade takes newer ones
	$(COMPILE) --output-file=requirements/runtime.txt $(ARGS)
	$(COMPILE) --output-file=requirements/dev.txt --extra=dev --constraint=requirements/runtime.txt $(ARGS)

python-packages:
	$(if $(PYTHON),,$(call install_packages,ca-certificates $(PYTHON_PACKAGE)))

test-packages:
	$(call install_packages,$(TEST_PACKAGES))

$(BIN)/pip: | python-packages
	$(or $(PYTHON),$(error Python 3.11 or newer is needed, with its venv module)) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(PIP_INSTALL) uv

$(VENV)/%.stamp: requirements/%.txt pyproject.toml | $(BIN)/pip
	$(PIP_INSTALL) --requirement $<
	$(PIP_INSTALL) --no-deps --editable .
	@touch $@
