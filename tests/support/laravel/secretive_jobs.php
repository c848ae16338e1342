<?php
// Stands in for the framework's autoloader, to add a job that puts its data wherever a job can.

namespace App\Jobs;

require '/usr/share/php/Illuminate/autoload.php';

spl_autoload_register(function ($class) {
    if ($class !== SecretiveJob::class) {
        return;
    }

    class SecretiveJob extends LabJob
    {
        public $data, $shownAs, $error, $failsWith;

        public function displayName()
        {
            return $this->shownAs;
        }

        public function handle()
        {
            if ($this->failsWith) {
                return $this->fail(new \DomainException($this->failsWith));
            }
            if ($this->error) {
                throw new \RuntimeException($this->error);
            }
            parent::handle();
        }
    }
});
