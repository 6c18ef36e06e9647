package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/component/componenttest"
	"github.com/sluice/sluice/flowfile"
)

func TestFactor(t *testing.T) {
	h := componenttest.Processor(t, newFactor, "number: ${n}")
	h.One(prime, "", "n", "97")
	h.One(component.Failure, "", "n", "ninety")
	if got := h.One(composite, "", "n", "91").Attributes["factor"]; got != "7" {
		t.Errorf("the least factor of 91 is given as %q", got)
	}
}

type stuck struct{}

func (stuck) Spec() component.Spec {
	return component.Spec{Type: "Stuck", Relationships: []component.Relationship{{Name: component.Success}}}
}

func (stuck) Process(ctx context.Context, _ component.Step, _ *flowfile.FlowFile) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func TestCountPausesAtTheFlowLimit(t *testing.T) {
	h := componenttest.Flow(t, component.Registry{newCount, func() component.Component { return stuck{} }}, `
engine: {flow_limit: true, shutdown_timeout: 10ms}
triggers: {numbers: {type: Count, last: 1000, to: sink}}
processors: {sink: {type: Stuck}}`)
	h.Until("the pause", func() bool { return h.Status().State == "paused" })
	if status := h.Status(); status.Active != 5 || status.Queued != 50 {
		t.Errorf("paused with %d active and %d queued, want 5 and 50", status.Active, status.Queued)
	}
}

func TestTheCommandRunsTheFlowAndKeepsItsProvenance(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "embed.exe")
	run := func(in string, command ...string) string {
		t.Helper()
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = in
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v: %s", command, err, output)
		}
		return string(output)
	}
	flow, err := filepath.Abs("primes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	run(".", "go", "build", "-o", program)
	run(dir, program, "run", flow, "--once", "--listen", "off")
	if primes, err := os.ReadFile(filepath.Join(dir, "out", "primes.txt")); len(strings.Fields(string(primes))) != 1229 {
		t.Errorf("there are 1,229 primes up to 10,000, but the flow saved %d (%v)", len(strings.Fields(string(primes))), err)
	}
	if events := run(dir, program, "provenance", "search", "--attr", "number=91"); !strings.Contains(events, "sift → composite") || !strings.Contains(events, "factor=7") {
		t.Errorf("the events of 91 are:\n%s", events)
	}
}
