"""The .env reader against real phpdotenv."""

import random

import pytest

from laravel_queue_exporter.app_folder.env_file import parse_env
from laravel_queue_exporter.model.facts import Known, Place, Unknown
from tests.support.laravel.real_php import Thrown, ask_php

AWKWARD = [
    "K=abc#def", "K=#c", "K=a #c", "O=1\nK='${O}'", "K=${UNSET}", "K=${O}\nO=1", "K=${UNSET:-d}",
    'O=1\nK="\\${O}"', "K='a\\\\b'", "K=two words", 'K="c:\\dir"', "K='it\\'s'", "A-B=1", 'K="x" y',
    'A=1\nK="open\nB=2', "export K=1", "export KEY=1", "K = 1 ", "A=1\r\nK=2\r\n", "A=1\rK=2",
    'K="a\nb"\nL=1', "O=1\nK=$O", "K=1\nK=2", "K=a=b", "K=1\nK", "=1", "'K'=1", 'K="a\\nb\\"c"',
    "B=C\nAC=x\nK=${A${B}}", '# K="open\nL=1', "K='{{ a \"b\" }}'", 'K=""', 'K="a\nb=="\nL=1',
]  # fmt: skip
PIECES = [
    "A", "B", "x1", "é", "=", "=", '="', '"', '"', "'", " ", "\t", "#", "$", "${A}", "${B}", "${", "}", "\\",
    "\\\\", "\\n", "\n", "\n", "\r\n", "\nB=", '\nA="', "export ", "-", ".", "(", "\u00a0", "\f", "\v",
]  # fmt: skip
IS_BEFORE_5_5 = """
    $source = file_get_contents((new ReflectionClass(Dotenv\\Parser\\Lines::class))->getFileName());
    return ! str_contains($source, 'startsOnCurrentLine');
"""


def disagreements(contents):
    [old] = ask_php("code", [IS_BEFORE_5_5])
    found = []
    for content, answer in zip(contents, ask_php("env", contents), strict=True):
        read = parse_env(content, ".env", before_5_5=old)
        if any(problem.rejected_by_laravel for problem in read.problems):
            ours = Thrown("Dotenv\\Exception\\InvalidFileException")
        else:
            ours = {name: fact.value for name, fact in read.variables.items()}
        theirs = answer
        if isinstance(answer, dict):
            theirs = {str(name): value for name, value in answer.items() if value is not None}
        if ours != theirs:
            found.append((content, ours, theirs))
    return found


def test_awkward_entries_are_read_as_phpdotenv_reads_them():
    assert disagreements(AWKWARD) == []


@pytest.mark.parametrize("seed", range(2))
def test_random_files_are_read_as_phpdotenv_reads_them(seed):
    rng = random.Random(seed)
    starts = ["", "A=", "A=1\nB=", 'A=1\nB="', "B='"]
    contents = [rng.choice(starts) + "".join(rng.choices(PIECES, k=rng.randrange(8))) for _ in range(3000)]
    assert disagreements(contents) == []


def test_a_value_is_placed_at_its_line_and_then_at_those_that_it_refers_to():
    read = parse_env('# note\nA="two\nlines"\nB=1\nC=${B}0', ".env")
    assert read.variables["C"] == Known("10", (Place(".env", 5), Place(".env", 4)))


def test_a_rejected_line_is_named_without_its_value_and_the_rest_is_read():
    read = parse_env("A=1\nPASSWORD=hunter two\nB=2", ".env")
    [problem] = read.problems
    assert (problem.place, problem.rejected_by_laravel) == (Place(".env", 2), True)
    assert isinstance(read.variables["PASSWORD"], Unknown)
    assert read.variables["B"].value == "2"
    assert "hunter" not in repr(read) + repr(read.variables["PASSWORD"])


def test_an_unclosed_quote_is_reported_although_laravel_says_nothing():
    [problem] = parse_env('A=1\nB="open\nC=3', ".env").problems
    assert (problem.place.line, problem.rejected_by_laravel) == (2, False)


def test_a_newer_phpdotenv_ends_a_multi_line_value_at_its_padding():
    assert parse_env('K="a\nb=="\nL=1', ".env").variables["L"].value == "1"


def test_references_that_double_a_value_stop_at_the_limit():
    assert "limit" in parse_env("A=xx\n" + "A=${A}${A}\n" * 60, ".env").variables["A"].why
