<?php

namespace App\Jobs;

use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Queue\Middleware\WithoutOverlapping;

class UniqueJob extends LabJob implements ShouldBeUnique
{
    public $uniqueId, $uniqueFor = 0;
}

class OverlapJob extends LabJob
{
    public $key, $expireAfter = 0, $releaseAfter;

    /** With no `releaseAfter`, a job that finds the lock held is dropped, as under dontRelease(). */
    public function middleware()
    {
        return [new WithoutOverlapping($this->key, $this->releaseAfter, $this->expireAfter)];
    }
}
