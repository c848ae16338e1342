"""Apps to read jobs from."""

import re

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from tests.support.laravel.app_folders import make_app

HEADER = (
    "<?php namespace App; use Illuminate\\Bus\\Queueable; "
    "use Illuminate\\Contracts\\Queue\\{ShouldQueue, ShouldBeUnique}; "
    "use Illuminate\\Queue\\Attributes\\{Timeout, Tries, Backoff, FailOnTimeout, UniqueFor, Connection}; "
    "use Illuminate\\Queue\\Middleware\\WithoutOverlapping; "
    "use Illuminate\\Support\\Facades\\{Bus, Mail, Queue}; "
)


@pytest.fixture
def read(tmp_path):
    """Reads an app in which each piece of PHP is a file, named after what it declares."""

    def read_pieces(*pieces, laravel=13, files=None):
        names = (re.search(r"(?:class|trait|interface|enum) (\w+)|$", piece)[1] or "code" for piece in pieces)
        written = {f"app/{name}.php": HEADER + piece for name, piece in zip(names, pieces, strict=True)}
        facts = read_app(make_app(tmp_path, laravel, files=written | (files or {})))
        assert facts.unread == ()
        return facts

    return read_pieces


@pytest.fixture
def job(read):
    """The class that is named Export."""

    def read_job(*pieces, **options):
        return {found.name: found for found in read(*pieces, **options).queued_classes}["App\\Export"]

    return read_job
