<?php

namespace App;

use Illuminate\Queue\Events;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Support\Facades\DB;

/**
 * Writes a JSON line to the LAB_LOG file for each of these events:
 *
 * reserved     a worker took the job, whether or not it will run it
 * start, end   the job's code ran; the outcome is ok, throw, release or kill
 * failed       Laravel recorded a failure; the outcome is the exception's class
 * lease_ended  the worker is done with the job, and storage no longer holds its lease
 */
class TruthLog
{
    /** The stored deadline of this worker's latest lease. */
    public static $deadline;

    private static $leased;

    public static function listen($events)
    {
        $events->listen(Events\JobProcessing::class, function ($event) {
            [self::$leased, self::$deadline] = [$event->job, self::storedDeadline($event->job)];
            self::write($event->job, 'reserved');
        });
        $events->listen(Events\JobFailed::class, function ($event) {
            self::write($event->job, 'failed', class_basename($event->exception));
        });
        // No event follows the release after an exception, so the next loop stands in for one.
        $events->listen([Events\JobProcessed::class, Events\JobFailed::class, Events\Looping::class], function () {
            self::noteLeaseEnd();
        });
    }

    public static function write($job, $event, $outcome = null)
    {
        $line = [
            'event' => $event, 'uuid' => $job->uuid(), 'attempt' => $job->attempts(), 'queue' => $job->getQueue(),
            'pid' => getmypid(), 'time' => round(microtime(true) - (float) getenv('LAB_CLOCK_OFFSET'), 3),
            'deadline' => self::$deadline, 'outcome' => $outcome,
        ];
        file_put_contents(getenv('LAB_LOG'), json_encode($line)."\n", FILE_APPEND | LOCK_EX);
    }

    private static function noteLeaseEnd()
    {
        // Storage is asked because a delete can fail, as on SQLite with "database is locked".
        if (self::$leased && ! self::isHeld(self::$leased)) {
            self::write(self::$leased, 'lease_ended');
        }
        self::$leased = null;
    }

    private static function storedDeadline($job)
    {
        if ($job instanceof RedisJob) {
            $queue = $job->getRedisQueue();
            $key = $queue->getQueue($job->getQueue()).':reserved';

            return (int) $queue->getConnection()->zscore($key, $job->getReservedJob()) ?: null;
        }

        return $job->getJobRecord()->reserved_at + config('queue.connections.database.retry_after');
    }

    private static function isHeld($job)
    {
        return $job instanceof RedisJob
            ? self::storedDeadline($job) !== null
            : DB::table('jobs')->where(['id' => $job->getJobId(), 'attempts' => $job->attempts()])->exists();
    }
}
