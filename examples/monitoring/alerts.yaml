# Alerting rules for Prometheus. For the Prometheus Operator, put `groups` under a PrometheusRule's `spec`.
groups:
  - name: berthd
    rules:
      - alert: BerthdDown
        expr: absent(berthd_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No berthd is ready. Writes that fail closed are refused, and the rest go unreviewed.

      - alert: BerthdUnreachable
        # The API server's own count, which sees a firewall or a certificate that berthd cannot.
        expr: |
          sum by (name) (rate(apiserver_admission_webhook_fail_open_count{name=~".*berthd.*"}[5m])) > 0
          or sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".*berthd.*",error_type="calling_webhook_error"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The API server's calls to {{ $labels.name }} fail.

      - alert: BerthdAdmissionErrors
        expr: sum by (instance) (rate(berthd_admission_errors_total{code=~"5.."}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers reviews with errors. Its log gives the cause."

      - alert: BerthdMirrorGoingStale
        expr: berthd_mirror_staleness_seconds > ignoring (kind) group_left berthd_config_max_staleness_seconds / 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is out of touch with {{ $labels.kind }}. Past maxStaleness, reviews that read it fail."

      - alert: BerthdSlow
        # A quota write waits for the API server, so it is left out.
        expr: |
          histogram_quantile(0.99,
            sum by (instance, le) (rate(berthd_admission_duration_seconds_bucket{kind!="ElasticQuota"}[5m]))
          ) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes {{ $labels.instance }} more than 100 ms.

      - alert: BerthdConfigRefused
        expr: berthd_config_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration, and may not start again with it. See `berthd status`."

      - alert: BerthdTrouble
        expr: berthd_trouble == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has trouble with {{ $labels.topic }}. `berthd status` gives the cause."

      - alert: BerthdStoreUnusable
        expr: berthd_store_durable == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves from memory, so its next start needs the API server. See `berthd status`."

      - alert: BerthdUnreadableObjects
        expr: max by (kind) (berthd_mirror_unreadable_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.kind }} objects cannot be read. `berthd status` names one.

      - alert: BerthdQuotaDetached
        expr: max(berthd_quotas_detached) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some quotas are cut off from their tree. `berthd audit` names them.

      - alert: BerthdQuotaNearMax
        expr: max by (quota, resource) (berthd_quota_used / (berthd_quota_max > 0)) > 0.9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The quota {{ $labels.quota }} uses over 90% of its {{ $labels.resource }}.
