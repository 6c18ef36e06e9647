# Relays requests to a slow service, with little room for history.
name: soak

parameters:
  target: http://127.0.0.1:9000/lines

engine:
  flow_limit: true
  provenance: {max_size: 100MB}

triggers:
  requests:
    type: ListenHTTP
    address: 127.0.0.1:0
    path: /lines
    max_wait: 100ms
    to: post

processors:
  post:
    type: InvokeHTTP
    method: POST
    url: "#{target}"
