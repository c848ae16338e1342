<?php

namespace App\Jobs;

use App\TruthLog;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;

/** Waits, then returns, throws, releases itself or kills its worker. Job in tests/support/laravel/app.py has the fields. */
class LabJob implements ShouldQueue
{
    use Batchable, InteractsWithQueue, Queueable;

    public $timeout, $tries, $backoff, $failOnTimeout;

    public $sleep, $pastDeadline, $throws, $releases, $kills, $releaseDelay;

    public function handle()
    {
        $attempt = $this->attempts();
        TruthLog::write($this->job, 'start');
        $this->work($attempt);

        if ($attempt <= $this->kills) {
            TruthLog::write($this->job, 'end', 'kill');
            posix_kill(getmypid(), SIGKILL);
        } elseif ($attempt <= $this->throws) {
            TruthLog::write($this->job, 'end', 'throw');
            throw new \RuntimeException("Attempt $attempt failed on purpose");
        } elseif ($attempt <= $this->releases) {
            TruthLog::write($this->job, 'end', 'release');
            $this->release($this->releaseDelay);
        } else {
            TruthLog::write($this->job, 'end', 'ok');
        }
    }

    private function work($attempt)
    {
        $seconds = (array) $this->sleep;
        $until = $attempt === 1 && $this->pastDeadline !== null
            ? TruthLog::$deadline + $this->pastDeadline
            : microtime(true) + ($seconds[$attempt - 1] ?? end($seconds));
        // A signal cuts a sleep short.
        while (($left = $until - microtime(true)) > 0) {
            usleep((int) ceil(min($left, 1) * 1e6));
        }
    }
}
