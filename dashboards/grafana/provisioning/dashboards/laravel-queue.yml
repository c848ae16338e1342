# Goes in /etc/grafana/provisioning/dashboards/. The JSON files go in the folder at `path`.
apiVersion: 1
providers:
  - name: laravel-queue
    folder: Laravel queues
    type: file
    options:
      path: /var/lib/grafana/dashboards/laravel-queue
