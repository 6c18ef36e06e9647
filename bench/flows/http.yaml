# route.yaml behind ListenHTTP. http.benthos.yaml and httploop do the same work.
name: http

parameters:
  address: 127.0.0.1:8080

triggers:
  lines:
    type: ListenHTTP
    address: "#{address}"
    path: /lines
    to: fields

processors:
  fields:
    type: EvaluateJsonPath
    destination: attribute
    paths:
      level: $.level
      service: $.service
      status: $.status
    to: tag

  tag:
    type: UpdateAttribute
    set:
      route_key: ${service}.${level}
    to: triage

  triage:
    type: RouteOnAttribute
    rules:
      keep: ${level:equals('ERROR'):or(${status:ge(500)}):or(${level:equals('WARN')})}
    to:
      keep: print
      unmatched: drop

  print:
    type: PutStdout # the content, then a newline
