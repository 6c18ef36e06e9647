# Splits each file into lines, and merges them by the thousand. regroup.benthos.yaml does the same work.
name: regroup

parameters:
  in: in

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
    to: thousands

  thousands:
    type: MergeContent
    min_entries: 1000
    max_entries: 1000
    demarcator: "\n"
    to: print

  print:
    type: PutStdout
