apiVersion: v2
name: laravel-queue-exporter
description: Prometheus exporter and alerting daemon for Laravel queues
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
