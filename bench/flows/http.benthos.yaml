# http.yaml's work for Benthos (redpanda-data/benthos/v4, components io and pure), tuned. Run it with GOGC=400.
http:
  enabled: false
logger:
  level: none
metrics:
  none: {}
input:
  http_server:
    address: ${ADDRESS}
    path: /lines
pipeline:
  threads: 2
  processors:
    - mapping: |
        meta level = this.level
        meta service = this.service
        meta status = this.status
        meta route_key = this.service + "." + this.level
        root = if !(@level == "ERROR" || @status >= 500 || @level == "WARN") { deleted() }
output:
  stdout: {}
