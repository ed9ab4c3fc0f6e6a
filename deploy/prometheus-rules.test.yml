# promtool test rules deploy/prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]
tests:
  - name: of three daemons, one is sound, one restores and one is in trouble
    interval: 1m
    input_series:
      - { series: 'up{job="threadsift", instance="sound"}', values: 1x40 }
      - { series: 'threadsift_ready{instance="sound"}', values: 1x40 }
      - { series: 'threadsift_lag_events{instance="sound"}', values: 90000-2000x40 }
      - { series: 'threadsift_lost_offsets_total{instance="sound"}', values: 0x40 }
      - { series: 'threadsift_records_total{instance="sound", type="score"}', values: 0+10x40 }
      - { series: 'threadsift_records_total{instance="sound", type="alert"}', values: 0+1x40 }
      - { series: 'threadsift_records_total{instance="sound", type="dead_letter"}', values: 3x40 }
      - { series: 'threadsift_deliveries_total{instance="sound", channel="email", outcome="sent"}', values: 0+9x40 }
      - { series: 'threadsift_deliveries_total{instance="sound", channel="email", outcome="failed"}', values: 0+1x40 }
      - { series: 'threadsift_discourse_checks_total{instance="sound", outcome="public"}', values: 0+1x40 }
      - { series: 'threadsift_discourse_hooks_total{instance="sound", outcome="excluded"}', values: 0+1x40 }

      - { series: 'threadsift_ready{instance="restoring"}', values: 0x40 }
      - { series: 'threadsift_restored_entries_total{instance="restoring"}', values: 0+5000x40 }

      - { series: 'up{job="threadsift", instance="troubled"}', values: 0x40 }
      - { series: 'threadsift_ready{instance="troubled"}', values: 0x40 }
      - { series: 'threadsift_lag_events{instance="troubled"}', values: 0+500x40 }
      - { series: 'threadsift_lost_offsets_total{instance="troubled"}', values: 7x40 }
      - { series: 'threadsift_records_total{instance="troubled", type="score"}', values: 0+10x40 }
      - { series: 'threadsift_records_total{instance="troubled", type="alert"}', values: 0+8x40 }
      - { series: 'threadsift_records_total{instance="troubled", type="dead_letter"}', values: 0+1x40 }
      - { series: 'threadsift_deliveries_total{instance="troubled", channel="email", outcome="failed"}', values: 0+1x40 }
      - { series: 'threadsift_discourse_checks_total{instance="troubled", outcome="unanswered"}', values: 0+1x40 }
      - { series: 'threadsift_discourse_hooks_total{instance="troubled", outcome="bad_signature"}', values: 0+1x40 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{instance="troubled"}', value: 9 }

  - name: a post that stays unclear alerts between its hourly checks, and a passing error does not
    interval: 1m
    input_series:
      - { series: 'threadsift_discourse_checks_total{instance="lasting", outcome="unclear"}', values: 1+1x8 10x59 11x59 12x59 }
      - { series: 'threadsift_discourse_checks_total{instance="passing", outcome="unclear"}', values: 1+1x4 5x185 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 95m
        exp_samples:
          - { labels: '{instance="lasting"}', value: 1 }
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 185m
        exp_samples:
          - { labels: '{instance="lasting"}', value: 1 }
      - expr: count_over_time(ALERTS{alertstate="firing", instance="passing"}[3h])
        eval_time: 180m
        exp_samples: []
