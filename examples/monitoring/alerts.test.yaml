# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a kind that is out of touch fires before admission fails, and the others stay quiet
    interval: 1m
    input_series:
      - {series: 'berthd_ready{instance="a"}', values: 1x10}
      - {series: 'berthd_config_max_staleness_seconds{instance="a"}', values: 300x10}
      - {series: 'berthd_mirror_staleness_seconds{instance="a",kind="Pod"}', values: 0+60x10}
      - {series: 'berthd_mirror_staleness_seconds{instance="a",kind="Node"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: BerthdDown, exp_alerts: []}
      - eval_time: 4m
        alertname: BerthdMirrorGoingStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: Pod}
            exp_annotations:
              summary: a is out of touch with Pod. Past maxStaleness, reviews that read it fail.

  - name: a replica that is there but not ready counts as down
    interval: 1m
    input_series:
      - {series: 'berthd_ready{instance="a"}', values: 0x10}
    alert_rule_test:
      - eval_time: 3m
        alertname: BerthdDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No berthd is ready. Writes that fail closed are refused, and the rest go unreviewed.
