# Alerting rules for a scrape job named `threadsift`. docs/operating.md explains the metrics.
groups:
  - name: threadsift
    rules:
      - alert: ThreadsiftDown
        expr: up{job="threadsift"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: It does not answer. See `systemctl status threadsift`.

      - alert: ThreadsiftNotReady
        expr: threadsift_ready == 0 unless rate(threadsift_restored_entries_total[5m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: It neither reads events nor restores state. Run `threadsift check --online`.

      - alert: ThreadsiftFallingBehind
        expr: min_over_time(threadsift_lag_events[10m]) > 1000 and deriv(threadsift_lag_events[10m]) >= 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Events come faster than they are processed. Add a core, or an instance.

      - alert: ThreadsiftInputLost
        expr: increase(threadsift_lost_offsets_total[1h]) > 0 or (threadsift_lost_offsets_total > 0 unless threadsift_lost_offsets_total offset 1h)
        labels: { severity: critical }
        annotations:
          summary: Kafka deleted events before they were read. The log names their offsets.

      - alert: ThreadsiftDeadLetters
        expr: >-
          increase(threadsift_records_total{type="dead_letter"}[15m]) > 0
          or increase(threadsift_rejected_events_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A producer sends bad events. The dead-letter Kafka topic or the log says why.

      - alert: ThreadsiftTooManyAlerts
        expr: >-
          increase(threadsift_records_total{type="alert"}[6h])
          > ignoring (type) 0.5 * (increase(threadsift_records_total{type="score"}[6h]) > 100)
        labels: { severity: warning }
        annotations:
          summary: More than half of all replies alert. Run `threadsift calibrate`.

      - alert: ThreadsiftDeliveriesFailing
        expr: >-
          sum without (outcome) (rate(threadsift_deliveries_total{outcome=~"failed|refused|dead"}[15m]))
          > 0.5 * sum without (outcome) (rate(threadsift_deliveries_total[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most deliveries by {{ $labels.channel }} fail. The page's status lists the destinations.

      - alert: ThreadsiftForumSilent
        expr: rate(threadsift_discourse_checks_total{outcome="unanswered"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The forum does not answer, so notifications wait. Run `threadsift check --online`.

      # Such a post is asked about at least hourly, so the window spans one wait and `for` outlasts it.
      - alert: ThreadsiftForumUnclear
        expr: increase(threadsift_discourse_checks_total{outcome="unclear"}[70m]) > 0
        for: 90m
        labels: { severity: warning }
        annotations:
          summary: The forum keeps giving an error for some thread or post, whose notifications wait and will expire. The log names it.

      - alert: ThreadsiftWebhookRefused
        expr: increase(threadsift_discourse_hooks_total{outcome=~"bad_signature|malformed|no_list|unavailable"}[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: Discourse's webhook is refused ({{ $labels.outcome }}), and its posts are missed.
