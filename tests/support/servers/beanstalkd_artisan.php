<?php
// Artisan for the test app's config, with its queue on beanstalkd through Debian's pheanstalk.

namespace App\Jobs;

use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation;
use Illuminate\Queue\Queue;
use Symfony\Component\Console;

require '/usr/share/php/Illuminate/autoload.php';
require '/usr/share/php/Pheanstalk/autoload.php';

class SlowJob implements ShouldQueue
{
    public $seconds;

    public function handle()
    {
        sleep($this->seconds);
    }
}

$storage = getenv('LAB_STORAGE');
$_SERVER['APP_SERVICES_CACHE'] = "$storage/services.php";
$_SERVER['APP_PACKAGES_CACHE'] = "$storage/packages.php";

$app = new Foundation\Application(__DIR__.'/../../laravel-app');
$app->useStoragePath($storage);
$app->singleton(ExceptionHandler::class, Foundation\Exceptions\Handler::class);
$kernel = $app->make(Foundation\Console\Kernel::class);
$kernel->bootstrap();

config([
    'cache.default' => 'array',
    'cache.stores.array' => ['driver' => 'array'],
    'queue.failed.driver' => null,
    'queue.default' => 'tubes',
    'queue.connections.tubes' => [
        'driver' => 'beanstalkd', 'host' => '127.0.0.1', 'port' => (int) getenv('BEANSTALKD_PORT'), 'queue' => 'default',
    ],
]);

$kernel->command('lab:dispatch {retry_after} {seconds}', function ($retry_after, $seconds) {
    config(['queue.connections.tubes.retry_after' => (int) $retry_after]);
    Queue::createPayloadUsing(function ($connection, $queue, $payload) {
        $this->line($payload['uuid']);

        return [];
    });
    $job = new SlowJob;
    $job->seconds = (int) $seconds;
    app('queue')->push($job);
});

exit($kernel->handle(new Console\Input\ArgvInput, new Console\Output\ConsoleOutput));
