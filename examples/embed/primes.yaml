# From this directory:
#
#   go run . run primes.yaml --once
#   go run . provenance search --attr number=91
name: primes

engine:
  flow_limit: true

triggers:
  numbers:
    type: Count
    last: 10000
    to: sift

processors:
  sift:
    type: Factor
    number: ${number}
    to:
      prime: save
      composite: drop

  save:
    type: AppendFile
    path: out/primes.txt
