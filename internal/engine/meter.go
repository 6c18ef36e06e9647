package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/flow"
)

// maxMeters bounds the memory for counting. Workers beyond it share meters.
const maxMeters = 16

// latencyBounds are the upper ends of the latency buckets, in milliseconds.
var latencyBounds = [...]int64{1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000, 1_800_000, 3_600_000}

// meter is what one worker has counted. Each has its own, so that counting is not contended.
type meter struct {
	messages     []atomic.Int64 // by trigger
	steps, nanos []atomic.Int64 // by the processor's rank
	departures   []atomic.Int64 // by route
	routeNanos   []atomic.Int64 // by route
	latencies    [len(latencyBounds) + 1]atomic.Int64
	latencySum   atomic.Int64
}

type meters []*meter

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

func newMeters(f *flow.Flow) (m meters) {
	routes := 0
	for _, t := range f.Triggers {
		t.Route.Number, routes = routes, routes+1
	}
	for _, p := range f.Processors {
		for _, route := range p.Routes {
			route.Number, routes = routes, routes+1
		}
	}
	// The spare room keeps two meters out of one cache line.
	counters := func(n int) []atomic.Int64 { return make([]atomic.Int64, n, n+8) }
	for range min(f.Engine.Workers, maxMeters) {
		m = append(m, &meter{
			messages: counters(len(f.Triggers)), steps: counters(len(f.Processors)), nanos: counters(len(f.Processors)),
			departures: counters(routes), routeNanos: counters(routes),
		})
	}
	return m
}

func (m meters) forWorker(i int) *meter { return m[i%len(m)] }

func (m meters) total(counter func(*meter) *atomic.Int64) (sum int64) {
	for _, one := range m {
		sum += counter(one).Load()
	}
	return sum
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
	w.meter.nanos[p.Rank].Add(int64(w.unrouted))
}

// countDeparture counts a FlowFile on a route, which gets the time of the step that chose it.
func (w *worker) countDeparture(d *departure) {
	w.meter.departures[d.route.Number].Add(1)
	if w.charged != nil && w.charged.Name == d.from {
		w.meter.routeNanos[d.route.Number].Add(int64(w.unrouted))
		w.charged = nil
	}
}

func (m *meter) noteLatency(millis int64) {
	bucket, _ := slices.BinarySearch(latencyBounds[:], millis)
	m.latencies[bucket].Add(1)
	if millis > 0 { // the clock may have been set back
		m.latencySum.Add(millis)
	}
}

// Counters returns the totals so far.
func (e *Engine) Counters() Counters {
	latency := Latency{AtMost: map[float64]uint64{}, Sum: float64(e.meters.total(func(m *meter) *atomic.Int64 { return &m.latencySum })) / 1000}
	for bucket := range len(latencyBounds) + 1 {
		latency.Count += uint64(e.meters.total(func(m *meter) *atomic.Int64 { return &m.latencies[bucket] }))
		if bucket < len(latencyBounds) {
			latency.AtMost[float64(latencyBounds[bucket])/1000] = latency.Count
		}
	}
	return Counters{Components: e.componentTotals(), Paused: e.limiter.Status().PausedTime, Latency: latency}
}

func (e *Engine) componentTotals() (components []ComponentActivity) {
	departures := func(routes ...*flow.Route) (counts []RelationshipActivity) {
		for _, route := range routes {
			i := route.Number
			counts = append(counts, RelationshipActivity{
				Name:    route.Relationship.Name,
				Count:   e.meters.total(func(m *meter) *atomic.Int64 { return &m.departures[i] }),
				Seconds: time.Duration(e.meters.total(func(m *meter) *atomic.Int64 { return &m.routeNanos[i] })).Seconds(),
			})
		}
		return counts
	}
	for i, t := range e.triggers {
		components = append(components, ComponentActivity{
			Name: t.Name, Trigger: true, Relationships: departures(t.Route),
			Steps: e.meters.total(func(m *meter) *atomic.Int64 { return &m.messages[i] }),
		})
	}
	for _, p := range e.config.Flow.Processors {
		components = append(components, ComponentActivity{
			Name: p.Name, Relationships: departures(p.Routes...),
			Steps:   e.meters.total(func(m *meter) *atomic.Int64 { return &m.steps[p.Rank] }),
			Seconds: time.Duration(e.meters.total(func(m *meter) *atomic.Int64 { return &m.nanos[p.Rank] })).Seconds(),
		})
	}
	return components
}
