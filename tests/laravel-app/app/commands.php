<?php

use App\Jobs\LabJob;
use Illuminate\Queue\Queue;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Schema;
use Illuminate\Support\Str;

App\TruthLog::listen(app('events'));

Artisan::command('lab:dispatch', function () {
    Queue::createPayloadUsing(function ($connection, $queue, $payload) {
        $this->line($payload['uuid']);

        return [];
    });
    foreach (json_decode(stream_get_contents(STDIN), true) as $fields) {
        $job = new LabJob;
        foreach ($fields as $name => $value) {
            $job->{Str::camel($name)} = $value;
        }
        dispatch($job);
    }
})->purpose('Dispatch the JSON list of jobs on standard input, and print their uuids');

// Runs the framework's own migration stubs, so the tables are the ones a real application has.
Artisan::command('lab:tables', function () {
    if (config('database.default') === 'sqlite') {
        touch(config('database.connections.sqlite.database'));
    }
    $root = dirname((new ReflectionClass(Illuminate\Queue\Worker::class))->getFileName(), 2);
    foreach (['jobs', 'failed_jobs', 'job_batches', 'cache', 'cache_locks'] as $table) {
        Schema::dropIfExists($table);
    }
    $stubs = ['jobs' => 'Queue/Console/stubs/jobs', 'failed_jobs' => 'Queue/Console/stubs/failed_jobs',
        'job_batches' => 'Queue/Console/stubs/batches', 'cache' => 'Cache/Console/stubs/cache'];
    foreach ($stubs as $table => $stub) {
        $name = Str::studly($table);
        $code = strtr(file_get_contents("$root/$stub.stub"), ['{{table}}' => $table, '{{tableClassName}}' => $name]);
        // Laravel 8 stubs declare a named class; later ones return an anonymous one.
        $class = "Create{$name}Table";
        (eval('?>'.$code) ?: new $class)->up();
    }
})->purpose('Drop and create the queue and cache tables');
