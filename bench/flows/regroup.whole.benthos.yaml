# regroup.yaml's work for Benthos, with the whole file in memory.
http:
  enabled: false
logger:
  level: none
metrics:
  none: {}
input:
  file:
    paths: ["${INPUT}"]
    auto_replay_nacks: false
    scanner:
      to_the_end: {}
pipeline:
  processors:
    - mapping: root = content().trim_suffix("\n") # or the last piece would be empty
    - unarchive:
        format: lines
    - split:
        size: 1000
    - archive:
        format: lines
output:
  stdout: {}
