package replay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/event"
	"github.com/sluice/sluice/internal/provenance"
	"github.com/sluice/sluice/internal/store"
)

const maxFlowFiles = 1_000_000

// ErrTooMany is the refusal of a replay whose FlowFiles could not be kept track of in bounded memory.
var ErrTooMany = errors.New("more than 1,000,000 FlowFiles match; replay them in parts, by since and until")

// choice is the FlowFiles that have a matching event. It is complete before any is sent, so a
// replay never meets its own events.
type choice struct {
	picks  map[flowfile.ID]*pick
	latest int64
}

// pick is one FlowFile's first matching event.
type pick struct {
	event     store.EventID
	component string
	// input is where the FlowFile's present step began, while that step is at component.
	input *start
	// done means that it has been sent, or that sending an ancestor makes it anew.
	done bool
}

// start is a FlowFile as it entered a component or, with a relationship, as it left one that made it.
type start struct {
	event                   store.EventID
	flowFile                *flowfile.FlowFile
	component, relationship string
}

func choose(ctx context.Context, history *store.History, query provenance.Query) (choice, error) {
	c := choice{picks: map[flowfile.ID]*pick{}}
	names := map[string]string{} // copies, since a record's strings keep its whole frame in memory
	for m, err := range provenance.Records(ctx, history, query) {
		if err != nil {
			return c, err
		}
		id := m.After.Identity().ID
		if c.picks[id] != nil {
			continue
		}
		if len(c.picks) == maxFlowFiles {
			return c, ErrTooMany
		}
		if _, known := names[m.Component]; !known {
			name := strings.Clone(m.Component)
			names[name] = name
		}
		c.picks[id], c.latest = &pick{event: m.ID, component: names[m.Component]}, m.Time
	}
	return c, nil
}

// eachStart reads all the events of the chosen FlowFiles, since only a step's first event has its
// input, and the one that matched may be a later one.
func (c choice) eachStart(ctx context.Context, history *store.History, visit func(start) error) error {
	if len(c.picks) == 0 {
		return nil
	}
	query := provenance.Query{UUIDs: slices.Collect(maps.Keys(c.picks)), Until: time.UnixMilli(c.latest)}
	for m, err := range provenance.Records(ctx, history, query) {
		if err != nil {
			return err
		}
		p := c.picks[m.After.Identity().ID]
		c.coverOffspring(p, m)
		if p.done || m.Component != p.component {
			p.input = nil
			continue
		}
		if p.follow(m); m.ID != p.event {
			continue
		}
		input := *p.input
		p.input, p.done = nil, true
		if parent := input.flowFile.Identity().ID; parent != m.After.Identity().ID { // its step was its parent's
			if other := c.picks[parent]; other != nil && other.done {
				continue
			}
			c.picks[parent] = &pick{done: true}
		}
		if err := visit(input); err != nil {
			return err
		}
	}
	return nil
}

// coverOffspring leaves out the FlowFiles that another's replay will make anew, and earlier replays of it.
func (c choice) coverOffspring(p *pick, m *provenance.Match) {
	for _, id := range m.Relatives {
		relative := c.picks[id]
		switch {
		case relative == nil || m.Continues():
		case m.Type == event.Join || m.Type == event.Replay:
			p.done = p.done || relative.done || relative.component == m.Component
		case p.done || p.component == m.Component:
			relative.done = true
		}
	}
}

// follow notes an event at the pick's component that begins a step.
func (p *pick) follow(m *provenance.Match) {
	changed := m.Before.Content() != m.After.Content() || !slices.Equal(m.Before.Assigned(), m.After.Assigned())
	if p.input != nil && !changed {
		return
	}
	p.input = &start{event: p.event, flowFile: new(flowfile.FlowFile), component: p.component}
	p.input.flowFile.CopyFrom(&m.Before)
	// With no step before them, these are of a FlowFile that the component made, and did not take in.
	switch m.Type {
	case event.Join, event.Drop, event.Hold, event.Replay:
		p.input.relationship = strings.Clone(m.Relationship)
	case event.Clone:
		if m.Details == event.FanOut {
			p.input.relationship = strings.Clone(m.Relationship)
		}
	}
}
