"""Seeded random PHP: the evaluator never raises, and what it calls known is what PHP gives."""

import random

import pytest

from laravel_queue_exporter.app_folder.php.slug import slug
from laravel_queue_exporter.app_folder.php.values import UndecidableError
from laravel_queue_exporter.model.facts import Known, Unknown
from tests.support.laravel.app_folders import skeleton
from tests.support.laravel.real_php import Thrown, agrees, ask_php

ATOMS = [
    "0", "1", "2", "3", "7", "90", "(-1)", "(-5)", "010", "0x1F", "1_000", "1.5", "0.1", "2.0", "1e3",
    "PHP_INT_MAX", "true", "false", "null", "''", "'0'", "'1'", "'90'", "' 90'", "'90 '", "'90s'", "'1e2'",
    "'1.50'", "'-0'", "'a'", "'A b'", "'a,b,,c'", "'é'", "'on'", "'007'", '"x\\ty"', '"$a-{$b}"',
    "'redis://u:p@h:1/2?x=y'", "'[1,{\"a\":2}]'", "'%s:%d'", "[]", "$a", "$b", "$c", "$c", "$unset",
    # The evaluator does not know these.
    "ctype_digit('1')", "ctype_digit('x')", "strrev('ba')", "array_flip(['k', 'm'])", "range(1, 2)",
]  # fmt: skip
KEYS = ["'k'", "'m'", "'k'", "0", "1", "5", "'1'", "true", "strrev('k')", "$a"]
OPERATORS = [".", "+", "-", "*", "/", "%", "**", "&&", "||", "??", "?:", "and", "or", "xor", "|", "&"]
COMPARISONS = ["==", "!=", "===", "!==", "<", "<=", ">", ">=", "<=>"]
PREFIXES = ["!", "- ", "+ ", "(int) ", "(bool) ", "(string) ", "(float) ", "(array) ", "@"]
CALLS = [
    "abs(#)", "array_filter(#)", "array_filter(#, fn ($x) => $x > 1)", "array_key_exists(#, #)",
    "array_keys(#)", "array_map(fn ($x) => $x . #, #)", "array_map('trim', #)",
    "array_map(fn ($x, $y) => [$x, $y], #, #)", "array_merge(#, #)", "array_replace(#, #)",
    "array_replace_recursive(#, #)", "array_unique(#)", "array_values(#)", "blank(#)", "boolval(#)",
    "ceil(#)", "count(#)", "empty(#)", "explode(',', #)", "explode(#, #, 2)", "filled(#)",
    "filter_var(#, FILTER_VALIDATE_BOOL)", "filter_var(#, FILTER_VALIDATE_INT)",
    "filter_var(#, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE)", "floatval(#)", "floor(#)", "implode(#, #)",
    "in_array(#, #)", "in_array(#, #, true)", "intdiv(#, #)", "intval(#)", "is_array(#)", "is_int(#)",
    "is_numeric(#)", "is_string(#)", "isset($c['k'])", "json_decode(#, true)", "ltrim(#, #)", "max(#, #)",
    "min(#, #, #)", "max(#)", "parse_url(#)", "parse_url(#, PHP_URL_PORT)", "sprintf(#, #, #)",
    "str_contains(#, #)", "str_replace(#, #, #)", "str_starts_with(#, #)", "strlen(#)", "strpos(#, #)",
    "strtoupper(#)", "substr(#, #)", "substr(#, #, #)", "trim(#)", "value(#)",
    "match (#) { 1, 'a' => #, default => # }", "(# ? # : #)",
    "(function (int $x) use ($a): string { return $x . $a; })(#)",
]  # fmt: skip


def expression(rng, depth):
    def inner():
        return expression(rng, depth - 1)

    def array():
        forms = [
            inner,
            lambda: f"{rng.choice(KEYS)} => {inner()}",
            lambda: f"{rng.choice(KEYS)} => {inner()}",
        ]
        spread = [rng.choice(["...$c", "...range(1, 2)", "...array_flip(['k'])"])] * (rng.random() < 0.2)
        items = [rng.choice(forms)() for _ in range(rng.randrange(4))] + spread
        return f"[{', '.join(rng.sample(items, len(items)))}]"

    def chain():
        """With no inner brackets, so that the parser's precedence is tested too."""
        first, second = rng.choice(OPERATORS), rng.choice(OPERATORS + COMPARISONS)
        return f"({rng.choice(['', *PREFIXES])}{inner()} {first} {inner()} {second} {inner()})"

    def call():
        head, *rest = rng.choice(CALLS).split("#")
        return head + "".join(inner() + piece for piece in rest)

    if depth <= 0 or rng.random() < 0.15:
        return rng.choice(ATOMS)
    forms = [
        array,
        call,
        call,
        chain,
        lambda: f"({inner()} {rng.choice(OPERATORS + COMPARISONS)} {inner()})",
        lambda: f"({rng.choice(PREFIXES)}{inner()})",
        lambda: f"$c[{rng.choice(KEYS)}]",
    ]
    return rng.choice(forms)()


def statement(rng, depth, *, in_loop=False):
    def block(*, loop=in_loop):
        return (
            "{ " + " ".join(statement(rng, depth - 1, in_loop=loop) for _ in range(rng.randint(1, 2))) + " }"
        )

    value, key = expression(rng, 1), rng.choice(KEYS)
    test = rng.choice([value, "ctype_digit('1')", "ctype_digit('x')"])
    simple = [
        f"$a = {value};", f"$b .= {value};", f"$b ??= {value};", "$b++;", f"$c[{key}] = {value};",
        f"$c[] = {value};", f"$c['m'][{key}] = {value};", f"unset($c[{key}]);", f"[$a, $b] = [$b, {value}];",
        f"{test} && $a = 4;", "array_pop($c);", "Illuminate\\Support\\Arr::set($c, 'm.k', 8);",
        f"if ({test}) return [$b, $a, $c];", *[f"if ({test}) break;", f"if ({test}) continue;"] * in_loop,
    ]  # fmt: skip
    if depth <= 0 or rng.random() < 0.5:
        return rng.choice(simple)
    nested = [
        lambda: f"if ({test}) {block()}",
        lambda: f"if ({test}) {block()} elseif ({expression(rng, 0)}) {block()} else {block()}",
        lambda: f"foreach ({rng.choice(['$c', '[1, 2]', 'range(1, 2)'])} as $k => $a) {block(loop=True)}",
        lambda: f"foreach ([0] as $k) {block(loop=True)}",
        lambda: (
            f"switch ({test}) {{ case 1: {block(loop=False)} case 'a': {block(loop=False)} break;"
            " default: $a = 6; }"
        ),
        lambda: f"try {block()} finally {{ }}",
        lambda: "$b = &$a;",
    ]
    return rng.choice(nested)()


START = "$a = 2; $b = '30'; $c = ['k' => 1, 'm' => ['k' => 'x'], 3];"


def known_share(programs, value_of):
    """Checks each program that PHP can run, and gives the share of all whose result is known."""
    pairs = [
        (code, value_of(code), answer)
        for code, answer in zip(programs, ask_php("code", programs), strict=True)
    ]
    ran = [(code, value, answer) for code, value, answer in pairs if not isinstance(answer, Thrown)]
    assert [(code, answer) for code, value, answer in ran if not agrees(value, answer)] == []
    return sum(isinstance(value, Known) for _, value, _ in ran) / len(programs)


@pytest.mark.parametrize("seed", range(2))
def test_a_known_expression_equals_phps(seed, value_of):
    rng = random.Random(seed)
    programs = [f"{START} return {expression(rng, rng.randint(1, 3))};" for _ in range(2500)]
    assert known_share(programs, value_of) > 0.4


@pytest.mark.parametrize("seed", range(2))
def test_what_is_known_after_statements_equals_phps(seed, value_of):
    rng = random.Random(seed)
    bodies = (" ".join(statement(rng, 2) for _ in range(rng.randint(1, 3))) for _ in range(1000))
    assert known_share([f"{START} {body} return [$a, $b, $c];" for body in bodies], value_of) > 0.4


def test_damaged_files_never_raise(value_of):
    rng = random.Random(0)
    sources = [content[5:] for name, content in skeleton(horizon=True).items() if name.endswith(".php")]
    sources += [f"{START} {statement(rng, 3)} return {expression(rng, 3)};" for _ in range(50)]
    for _ in range(1500):
        source = rng.choice(sources)
        start = rng.randrange(len(source))
        scrap = rng.choice(["", "&", "...", "$", "[]", "(...)", "::", "->", "\\", "/**/", '"', "?>", *ATOMS])
        assert isinstance(
            value_of(source[:start] + scrap + source[start + rng.randrange(12) :]), Known | Unknown
        )


def test_a_known_slug_equals_laravels():
    rng = random.Random(0)
    points = [
        *range(1, 0x250),
        *range(0x1E00, 0x2030),
        *range(0x3041, 0x3100),
        0x4E00,
        0x9FA0,
        0xAC00,
        0x1F680,
    ]
    titles = [f"a{chr(point)}b" for point in points]
    titles += ["".join(rng.choices("aZ9 _-@.&éßØ日\t", k=rng.randrange(10))) for _ in range(500)]
    cases = [[title, rng.choice("-_")] for title in titles]
    known = {}
    for case, answer in zip(cases, ask_php("slug", cases), strict=True):
        try:
            known[case[0]] = slug(*case), answer
        except UndecidableError:
            continue
    assert {title: pair for title, pair in known.items() if pair[0] != pair[1]} == {}
    assert len(known) > 900
