package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/flowfile"
)

const prime, composite = "prime", "composite"

type factor struct{ number *expr.Expression }

func newFactor() component.Component { return &factor{} }

func (p *factor) Spec() component.Spec {
	return component.Spec{
		Type:    "Factor",
		Summary: "Routes a number by whether it is prime.",
		Reach:   component.Contained,
		Routes:  true,
		Settings: []component.Setting{
			{Name: "number", Value: component.Expression(&p.number), Required: true, Doc: "A whole number, from 2 up to 32 bits."},
		},
		Relationships: []component.Relationship{{Name: prime, Doc: "It has no factor."}, {Name: composite, Doc: "It has one."}},
		Writes:        []component.Written{{Name: "factor", Doc: "The least factor of a composite number."}},
	}
}

// Process needs no code for provenance: the engine records what it changed, and the way it chose.
func (p *factor) Process(_ context.Context, _ component.Step, f *flowfile.FlowFile) (string, error) {
	text, err := p.number.Evaluate(f)
	if err != nil {
		return "", err
	}
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil || n < 2 {
		return "", fmt.Errorf("%.40q is not a whole number from 2 up to 32 bits", text)
	}
	for divisor := uint64(2); divisor*divisor <= n; divisor++ {
		if n%divisor == 0 {
			f.Set("factor", strconv.FormatUint(divisor, 10))
			return composite, nil
		}
	}
	return prime, nil
}
