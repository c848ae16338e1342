<?php

// Answers for real PHP and Laravel. Standard input is a JSON list of [question, argument].

require getenv('LARAVEL_AUTOLOAD') ?: '/usr/share/php/Illuminate/autoload.php';

use Illuminate\Support\Env;
use Illuminate\Support\Str;

class_alias(Str::class, 'Str');
error_reporting(0);

function tagged($value)
{
    return match (true) {
        is_array($value) => ['array', array_map(fn ($key) => [tagged($key), tagged($value[$key])], array_keys($value))],
        is_string($value) => ['string', bin2hex($value)],
        is_float($value) => ['float', var_export($value, true)],
        is_object($value) => ['object', null],
        default => ['plain', $value],
    };
}

$questions = [
    'code' => fn () => eval(func_get_arg(0)),
    'slug' => fn ($arguments) => Str::slug(...$arguments),
    'env' => function ($content) {
        $path = getenv('SCRATCH').'/.env';
        file_put_contents($path, $content);

        return Dotenv\Dotenv::createArrayBacked(dirname($path))->load();
    },
    'config' => function ($folder) {
        $app = new Illuminate\Foundation\Application($folder);
        Dotenv\Dotenv::create(Env::getRepository(), $folder)->safeLoad();
        foreach (glob("$folder/app/*.php") as $file) {
            require_once $file;
        }
        (new Illuminate\Foundation\Bootstrap\LoadConfiguration)->bootstrap($app);

        return $app['config']->all();
    },
];

$answers = [];
foreach (json_decode(stream_get_contents(STDIN), true) as [$question, $argument]) {
    try {
        $answers[] = tagged($questions[$question]($argument));
    } catch (Throwable $error) {
        $answers[] = ['error', get_class($error)];
    }
}
echo json_encode($answers);
