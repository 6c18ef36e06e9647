//go:build integration

package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestBenchmarksPassTheirChecks(t *testing.T) {
	// Building Benthos takes minutes.
	benchmarks := slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool { return strings.Contains(b.summary, "Benthos") })
	var table strings.Builder
	err := run(t.Context(), benchmarks, options{size: 0.002, rounds: 2, dir: os.TempDir()}, &table)
	t.Log(&table)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(table.String(), "peak memory"); got < len(benchmarks) {
		t.Errorf("%d of %d benchmarks printed figures", got, len(benchmarks))
	}
}
