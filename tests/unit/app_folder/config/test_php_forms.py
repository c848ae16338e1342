"""The forms that real config files use, loaded by real Laravel and by the evaluator."""

import json

import pytest

from laravel_queue_exporter.app_folder.config import load_config
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.php import Project, Scope, call_method, evaluate_file, lookup
from laravel_queue_exporter.model.facts import Known, Place, Unknown
from tests.support.laravel.app_folders import make_app, write_files
from tests.support.laravel.real_php import agrees, ask_php, plain

ENV = {
    "SITE": '"Café & Co"', "EMPTY": "", "NOTHING": "null", "YES": "(TRUE)", "QUOTED": '"false"',
    "BLANK": "empty", "TWICE": "\"'x'\"", "LEASE": "120", "WORD": "soon", "HOSTS": "a:1,b:2",
    "URL": "redis://u:p%40@h:7000/3",
}  # fmt: skip

CLASSES = {
    "app/Limits.php": """<?php namespace App;
        interface Bounded { const FLOOR = 5; }
        class Base implements Bounded {
            const LONG = self::FLOOR * 60;
            public static function padded(int $by = 5) { return static::LONG + $by; }
        }
        class Limits extends Base { const LONG = parent::LONG * 2; }""",
    "app/Lane.php": "<?php namespace App; enum Lane: string { case Mail = 'mail'; const MAIN = self::Mail; }",
    "app/helpers.php": """<?php if (! function_exists('or_default')) {
        function or_default(mixed $value, $default) { if ('' === $value) { return $default;
            } return $value ?? $default; }
    }""",
    "common.php": "<?php $shared = 'from another file'; return ['a' => 1];",
    "composer.json": json.dumps({"autoload": {"psr-4": {"App\\": "app/"}, "files": ["app/helpers.php"]}}),
}

KNOWN = {
    "env": "return [env('A', env('B', 30)), env('EMPTY', 1), env('NOTHING', 1), env('YES'), env('QUOTED')];",
    "env_words": """return [env('BLANK'), env('TWICE'), env('LEASE'), env('A', fn () => 3),
        env(key: 'A', default: 2)];""",
    "concatenation": "$name = env('SITE'); return [$name . '_q_', \"{$name}:$name ${name}\\x41\\u{e9}\\q\"];",
    "imports": """use App\\{Limits as L, Lane}; use function or_default as pick;
        return [L::LONG, pick('', 1)];""",
    "constants": """use App\\Limits; return [Limits::FLOOR, Limits::padded(), Limits::padded(by: 1),
        Limits::class];""",
    "enums": "return [App\\Lane::Mail->value, App\\Lane::MAIN->name];",
    "paths": "return [database_path('q.sqlite'), storage_path(), base_path('a/b'), __DIR__];",
    "slug": """use Illuminate\\Support\\Str; return [Str::slug(env('SITE'), '_'), Str::slug('a@b.c'),
        \\Str::slug('')];""",
    "ternary": "return [env('YES') ? 1 : 2, env('EMPTY') ?: 3, PHP_VERSION_ID > 80500 ? 4 : 4];",
    "options": """return extension_loaded('pdo_mysql')
        ? array_filter([PDO::MYSQL_ATTR_SSL_CA => env('WORD'), PDO::MYSQL_ATTR_SSL_KEY => env('A')]) : [];""",
    "casts": """return [(int) env('LEASE'), (int) env('WORD'), (int) env('EMPTY', 4), (bool) env('WORD'),
        (string) 1];""",
    "spread": "$base = ['host' => 'a', 'database' => 0, 7]; return [...$base, 'database' => 3, ...[8]];",
    "statements": """$c = ['write' => []];
        if (env('YES')): $c['read']['host'][] = 'r'; elseif (env('A')): $c = []; else: unset($c); endif;
            return $c;""",
    "logic": "return [env('WORD') === 'soon', env('A') !== null && ! env('B'), $never ?? []];",
    "closures": """$port = 9; return array_map(function ($host) use ($port) {
        [$name, $own] = explode(':', $host); return ['host' => $name, 'port' => $own + $port];
    }, explode(',', env('HOSTS')));""",
    "strict": "declare(strict_types=1); return [or_default(env('EMPTY'), 'cache1')];",
    "merging": "return array_merge(['a' => 1, 2], defined('PHP_EOL') ? ['a' => 3, 4] : []) + ['b' => 5];",
    "arithmetic": """return [min(max((int) env('LEASE', 50), App\\Limits::LONG + 5), 900),
        60 * 60 / 7, 2 ** 10];""",
    "loop": """foreach (explode(',', env('HOSTS')) as $i => $server) {
        $n = 0; foreach (['host', 'port'] as $key) { $all[$i][$key] = explode(':', $server)[$n++] ?? null; }
    } return $all;""",
    "url": """$url = parse_url(getenv('URL'));
        return [$url, rawurldecode($url['pass']), getenv('A'), $_ENV['A'] ?? 1];""",
    "putenv": "putenv('PUT=' . env('WORD')); return [env('PUT')];",
    "exit": "if (version_compare(PHP_VERSION, '5.0', '<')) { echo 'old'; exit(1); } return [1];",
    "match": "return [match (env('WORD')) { 'late', 'soon' => 1, default => 2 }];",
    "other_config": """return [config('app.name'), config('app.none', 2),
        config('queue.default', 'not loaded yet')];""",
    "include": "$a = require __DIR__.'/../common.php'; return [$a, $shared];",
    "heredoc": "$a = 1; return [<<<TEXT\n    x $a\n     \\ty\n    TEXT, <<<'RAW'\n  $a\\n\n  RAW];",
    "comments": """return [ // one\n 'a' /* two */ => # three\n (int) /** four */ env(/* five */ 'LEASE',
        ), ];""",
    "namespace": """namespace App; const N = 3;
        return [Limits::LONG, namespace\\Limits::FLOOR, N, \\strlen('é')];""",
}  # fmt: skip

# Each has a `sure` key that must be known, and an `unsure` one that must not be.
PARTLY_KNOWN = {
    "chain": "return ['sure' => 1, 'unsure' => collect([1])->merge([2])->all()];",
    "condition": "return ['sure' => 1, 'unsure' => extension_loaded('redis') ? 1 : 2];",
    "key": "return ['unsure' => 1, Redis::OPT_PREFIX => 2, 'sure' => 3];",
    "spread": "return ['unsure' => 1, ...array_flip(['unsure']), 'sure' => 3];",
    "branch": "$c = ['sure' => 1, 'unsure' => 1]; if (gethostname()) { $c['unsure'] = 2; } return $c;",
    "early_return": """if (gethostname()) { return ['sure' => 1, 'unsure' => 1];
        } return ['sure' => 1, 'unsure' => 2];""",
    "loop": "$c = ['sure' => 1, 'unsure' => 1]; while ($c['unsure'] < 3) { $c['unsure']++; } return $c;",
    "secrets": """$p = 'a'; if (is_file('/run/none')) { $p = file_get_contents('/run/none'); }
        return ['sure' => 1, 'unsure' => $p];""",
    "by_reference": """$c = ['sure' => 1, 'unsure' => 1];
        Illuminate\\Support\\Arr::set($c, 'unsure', 2); return $c;""",
    "closure": "$n = 1; $f = function () use (&$n) { $n++; }; $f(); return ['sure' => 1, 'unsure' => $n];",
    "putenv": "putenv('HOST=' . gethostname()); return ['sure' => env('LEASE'), 'unsure' => env('HOST')];",
}  # fmt: skip


@pytest.fixture(scope="module", params=["\n", "\r\n"], ids=["lf", "crlf"])
def loaded(request, tmp_path_factory):
    """Gives the evaluator's reading of a config file, and Laravel's."""
    forms = {f"form_{name}": code for name, code in KNOWN.items()}
    forms |= {f"part_{name}": code for name, code in PARTLY_KNOWN.items()}
    files = {
        f"config/{name}.php": f"<?php\n{code}".replace("\n", request.param) for name, code in forms.items()
    }
    folder = make_app(tmp_path_factory.mktemp("app"), 8, horizon=True, env=ENV, files=CLASSES | files)
    project = load_config(folder).project
    project.file("app/Limits.php")  # its parents are not where PSR-4 would look
    [answer] = ask_php("config", [str(folder)])
    return lambda name: (project.functions["config"]([Known(name)]), answer[name])


@pytest.mark.parametrize(
    "name", [*(f"form_{name}" for name in KNOWN), "app", "cache", "database", "horizon", "queue"]
)
def test_a_form_is_known_and_equals_laravels_reading(name, loaded):
    value, answer = loaded(name)
    assert plain(value) == answer
    assert agrees(value, answer)


@pytest.mark.parametrize("name", PARTLY_KNOWN)
def test_one_unknown_does_not_affect_the_rest_of_the_file(name, loaded):
    value, answer = loaded(f"part_{name}")
    assert agrees(value, answer)
    assert isinstance(lookup(value, "sure"), Known)
    assert lookup(value, "unsure").places[0].file == f"config/part_{name}.php"
    assert isinstance(lookup(value, "unsure"), Unknown)


def test_a_constructor_reads_any_config_file_through_a_trait(tmp_path):
    files = {
        "config/export.php": "<?php return [\n'limit' => (int) env('LIMIT', 200)];",
        "app/Timed.php": """<?php namespace App; trait Timed { static function limit() {
            return config('export.limit'); } }""",
        "app/Export.php": """<?php namespace App; class Export { use Timed;
            function __construct($tries = 3) { $this->timeout = self::limit(); $this->tries = $tries; } }""",
    }
    project = load_config(make_app(tmp_path, files=files)).project
    export = project.find_class("App\\Export")
    _, properties = call_method(Scope(project, export.file, export), "__construct")
    assert properties["this->timeout"].value == 200
    assert properties["this->timeout"].places[0] == Place("config/export.php", 2)
    assert isinstance(properties["this->tries"], Unknown)
    assert tmp_path / "config/export.php" in project.files.consulted


@pytest.mark.parametrize(
    "code",
    [
        "return " + "(" * 5000 + "1" + ")" * 5000 + ";",
        "return 1" + " + 1" * 5000 + ";",
        "function f() { return f(); } return f();",
        "function f($n) { return $n ? f($n - 1) + f($n - 1) : 1; } return f(20);",
        "$s = 'xx';" + "$s .= $s;" * 60 + "return $s;",
        "$a = [1];" + "$a = [$a, $a];" * 15 + "return $a;",
        "class A { const B = self::B; } return A::B;",
        "$a = [" + "1," * 100 + "];" + "foreach ($a as $x) " * 5 + "{} return 1;",
    ],
    ids=["brackets", "chain", "recursion", "branching", "string", "array", "constant", "loops"],
)
def test_runaway_code_stops_at_a_stated_limit(code, tmp_path):
    project = Project(AppFiles(write_files(tmp_path, {"runaway.php": f"<?php {code}"})))
    assert "limit of" in evaluate_file(project, project.file("runaway.php")).why
