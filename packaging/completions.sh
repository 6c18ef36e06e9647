#!/bin/sh
# Writes the completion scripts that the archives and the .deb carry.
set -eu
mkdir -p completions
program=$(mktemp)
trap 'rm -f "$program"' EXIT
CGO_ENABLED=0 go build -trimpath -o "$program" ./cmd/sluice
for shell in bash zsh fish powershell; do
	"$program" completion "$shell" >"completions/sluice.$shell"
done
mv completions/sluice.powershell completions/sluice.ps1
