package main

import (
	"fmt"
	"log"
	"os"
)

// contender is one side of a comparison.
type contender struct {
	name string
	// items is how many lines or records a run handles.
	items int64
	run   func() (usage, error)
	runs  []usage
}

// race runs each contender once a round, on an empty data directory. Each goes first in turn.
func (l *lab) race(rounds int, contenders ...*contender) error {
	for _, c := range contenders {
		c.runs = nil
	}
	for round := range rounds {
		for i := range contenders {
			c := contenders[(round+i)%len(contenders)]
			if err := os.RemoveAll(l.data()); err != nil {
				return err
			}
			used, err := c.run()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			log.Printf("round %d of %d: %s, %.2f s", round+1, rounds, c.name, used.elapsed.Seconds())
			c.runs = append(c.runs, used)
		}
	}
	return nil
}

// figure is something to compare runs by.
type figure struct {
	name   string
	digits int
	of     func(u usage, items float64) float64
}

var (
	rate = figure{"a second", 0, func(u usage, items float64) float64 { return items / u.elapsed.Seconds() }}
	cpu  = figure{"CPU for each, µs", 2, func(u usage, items float64) float64 { return u.cpu.Seconds() * 1e6 / items }}
	peak = figure{"peak memory, MB", 1, func(u usage, _ float64) float64 { return megabytes(u.peak) }}
)

// beside makes a row of two contenders' runs. Taking the ratio within each round cancels slow
// changes in the machine's load.
func (c *contender) beside(peer *contender, f figure, goal *target) row {
	var values, peers, ratios []float64
	for i := range c.runs {
		ours, theirs := f.of(c.runs[i], float64(c.items)), f.of(peer.runs[i], float64(peer.items))
		values, peers, ratios = append(values, ours), append(peers, theirs), append(ratios, ours/theirs)
	}
	return row{name: f.name, value: median(values), digits: f.digits, beside: peer.name, peer: median(peers), ratios: ratios, target: goal}
}
