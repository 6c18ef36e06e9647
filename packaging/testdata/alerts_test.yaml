rule_files: [../alerts.yaml]
evaluation_interval: 15s

tests:
  - interval: 15s
    input_series:
      - {series: 'sluice_paused{instance="stuck"}', values: 1+0x60}
      - {series: 'sluice_pauses_total{instance="stuck"}', values: 7+0x60}
      - {series: 'sluice_paused{instance="busy"}', values: 1+0x60}
      - {series: 'sluice_pauses_total{instance="busy"}', values: 0+900x60}
      - {series: 'sluice_paused{instance="idle"}', values: 0+0x60}
      - {series: 'sluice_pauses_total{instance="idle"}', values: 7+0x60}
      - {series: 'sluice_held_flowfiles{instance="stuck"}', values: 3+0x60}
      - {series: 'sluice_held_flowfiles{instance="busy"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: SluicePausedForLong, eval_time: 4m, exp_alerts: []}
      - alertname: SluicePausedForLong
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: critical}
            exp_annotations: {summary: "stuck has been in one pause for over 5 minutes. `sluice status` says why."}
      - alertname: SluiceHoldsFlowFiles
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: "stuck holds 3 FlowFiles. `sluice held list` shows their errors."}
