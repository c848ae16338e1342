<?php

use App\Jobs\LabJob;
use Illuminate\Queue\Queue;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Bus;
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

$jobWith = function ($class, $properties) {
    $job = new $class;
    foreach ($properties as $name => $value) {
        $job->$name = $value;
    }

    return $job;
};

Artisan::command('lab:locking {class} {--push-fails}', function () use ($jobWith) {
    if ($this->option('push-fails')) {
        Queue::createPayloadUsing(function () {
            throw new DomainException('The push failed on purpose');
        });
    }
    try {
        dispatch($jobWith('App\\Jobs\\'.$this->argument('class'), json_decode(stream_get_contents(STDIN), true)));
    } catch (DomainException $error) {
        $this->line($error->getMessage());
    }
})->purpose('Dispatch a UniqueJob or an OverlapJob with the JSON properties on standard input');

Artisan::command('lab:batch {name} {--allow-failures}', function () use ($jobWith) {
    $jobs = array_map(function ($properties) use ($jobWith) {
        return $jobWith(LabJob::class, $properties);
    }, json_decode(stream_get_contents(STDIN), true));
    $batch = Bus::batch($jobs)->name($this->argument('name'))->allowFailures($this->option('allow-failures'));
    $this->line($batch->dispatch()->id);
})->purpose('Dispatch the JSON list of job properties on standard input as a batch, and print its id');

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
