# A sample: it moves files from /var/lib/sluice/in to /var/lib/sluice/out.
# Put your own flow here, and then run `systemctl reload sluice`.
name: sluice

engine:
  flow_limit: true

triggers:
  files:
    type: GetFile
    input_directory: in
    to: save

processors:
  save:
    type: PutFile
    directory: out
