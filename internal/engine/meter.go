package engine

import (
	"slices"
	"sync/atomic"
	"time"
)

// maxLanes bounds the memory for counting. Workers beyond it share lanes.
const maxLanes = 16

// latencyBounds are the upper ends of the latency buckets, in milliseconds.
var latencyBounds = [...]int64{1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000, 1_800_000, 3_600_000}

// meter is a count and a time. Each worker has a lane of its own, a cache line wide, so that
// counting is not contended.
type meter []struct {
	count, nanos atomic.Int64
	_            [48]byte
}

// meterName is what a meter counts, which lets it go on through a reload: a trigger's messages or a
// processor's tries, or the FlowFiles that took a relationship.
type meterName struct{ component, relationship string }

// histogram is one lane's latencies.
type histogram struct {
	buckets [len(latencyBounds) + 1]atomic.Int64
	sum     atomic.Int64
	_       [64]byte
}

// Counters are totals since the engine started.
type Counters struct {
	// Components has the triggers and then the processors, each in file order.
	Components []ComponentActivity
	Paused     time.Duration
	Latency    Latency
}

// Latency is a histogram of the seconds from lineageStartDate to leaving the flow.
type Latency struct {
	Count uint64
	Sum   float64
	// AtMost counts the FlowFiles that took no longer than each bound.
	AtMost map[float64]uint64
}

func (e *Engine) newMeter() meter { return make(meter, len(e.latencies)) }

func (m meter) count(lane int, n int64) { m[lane].count.Add(n) }

func (m meter) total() (sum int64) {
	for lane := range m {
		sum += m[lane].count.Load()
	}
	return sum
}

func (m meter) seconds() float64 {
	var sum int64
	for lane := range m {
		sum += m[lane].nanos.Load()
	}
	return time.Duration(sum).Seconds()
}

// stopwatch is a worker's time. The clock is read once for each step, which serves both its events
// and its metrics.
type stopwatch struct {
	millis int64 // since 1970 UTC, at the last reading
	// Later readings need only the monotonic clock, which is half the cost of time.Now.
	origin time.Time
	last   time.Duration
}

// originAge is how long a stopwatch may overlook that the machine's clock was set.
const originAge = 100 * time.Millisecond

// lap returns the time since the last reading.
func (s *stopwatch) lap() time.Duration {
	since := time.Since(s.origin)
	lap := since - s.last
	if since > originAge {
		s.origin, since = time.Now(), 0
	}
	s.last, s.millis = since, (s.origin.UnixNano()+int64(since))/int64(time.Millisecond)
	return lap
}

// charge gives a processor the time since the last reading. So a splitter is not charged for what
// its children do.
func (w *worker) charge(p *processor) {
	w.charged, w.unrouted = p, w.time.lap()
	p.meter[w.lane].nanos.Add(int64(w.unrouted))
}

// countDeparture counts a FlowFile on a route, which gets the time of the step that chose it.
func (w *worker) countDeparture(d *departure) {
	d.route.meter.count(w.lane, 1)
	if w.charged != nil && w.charged.Name == d.from {
		d.route.meter[w.lane].nanos.Add(int64(w.unrouted))
		w.charged = nil
	}
}

func (h *histogram) add(millis int64) {
	bucket, _ := slices.BinarySearch(latencyBounds[:], millis)
	h.buckets[bucket].Add(1)
	if millis > 0 { // the clock may have been set back
		h.sum.Add(millis)
	}
}

// Counters returns the totals so far.
func (e *Engine) Counters() Counters {
	latency := Latency{AtMost: map[float64]uint64{}}
	for bucket := range len(latencyBounds) + 1 {
		for lane := range e.latencies {
			latency.Count += uint64(e.latencies[lane].buckets[bucket].Load())
		}
		if bucket < len(latencyBounds) {
			latency.AtMost[float64(latencyBounds[bucket])/1000] = latency.Count
		}
	}
	var millis int64
	for lane := range e.latencies {
		millis += e.latencies[lane].sum.Load()
	}
	latency.Sum = float64(millis) / 1000
	return Counters{Components: e.componentTotals(), Paused: e.limiter.Status().PausedTime, Latency: latency}
}

func (e *Engine) componentTotals() (components []ComponentActivity) {
	departures := func(routes ...*route) (counts []RelationshipActivity) {
		for _, r := range routes {
			counts = append(counts, RelationshipActivity{Name: r.Relationship.Name, Count: r.meter.total(), Seconds: r.meter.seconds()})
		}
		return counts
	}
	latest := e.plan.Load()
	for i, t := range latest.triggers {
		components = append(components, ComponentActivity{Name: t.Name, Trigger: true, Relationships: departures(latest.entries[i]), Steps: t.received.total()})
	}
	for _, declared := range latest.flow.Processors {
		p := latest.processors[declared.Rank]
		components = append(components, ComponentActivity{Name: p.Name, Relationships: departures(p.routes...), Steps: p.meter.total(), Seconds: p.meter.seconds()})
	}
	return components
}
