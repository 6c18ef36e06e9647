# Posts each line of a file to a slow service.
name: concurrency

parameters:
  in: in
  target: http://127.0.0.1:9000/lines
  concurrency: 5

engine:
  flow_limit: true

triggers:
  files:
    type: GetFile
    input_directory: "#{in}"
    to: lines

processors:
  lines:
    type: SplitText
    line_split_count: 1
    concurrency: "#{concurrency}"
    to: post

  post:
    type: InvokeHTTP
    method: POST
    url: "#{target}"
