# regroup.yaml's work for Benthos, in bounded memory. Run it with GOGC=400.
http:
  enabled: false
logger:
  level: none
metrics:
  none: {}
input:
  batched:
    child:
      file:
        paths: ["${INPUT}"]
        auto_replay_nacks: false
        scanner:
          lines: {}
    policy:
      count: 1000
      period: 100ms
pipeline:
  threads: 2
  processors:
    - archive:
        format: lines
output:
  stdout: {}
