package main

import (
	"context"
	"strconv"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/flowfile"
)

type count struct{ first, last int }

func newCount() component.Component { return &count{} }

func (t *count) Spec() component.Spec {
	return component.Spec{
		Type:    "Count",
		Summary: "Makes a message of each whole number in a range.",
		Finite:  true,
		Settings: []component.Setting{
			{Name: "first", Value: component.Int(&t.first, 2, 1e9), Default: "2", Doc: "The first number."},
			{Name: "last", Value: component.Int(&t.last, 2, 1e9), Required: true, Doc: "The last number."},
		},
		Writes: []component.Written{{Name: "number", Doc: "The number, which is the content too."}},
	}
}

// Run needs no code for the flow limit: Submit waits while the trigger is paused.
func (t *count) Run(ctx context.Context, intake component.Intake) error {
	for n := t.first; n <= t.last; n++ {
		text := strconv.Itoa(n)
		message := component.Message{Content: flowfile.Text(text), Attributes: []flowfile.Attribute{{Name: "number", Value: text}}}
		if err := intake.Submit(ctx, message); err != nil {
			return err
		}
	}
	return nil
}
