package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/event"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// attempt is what has gone before a try of a processor.
type attempt struct {
	failures  int
	postponed bool
	answer    *component.Answer // stands for the try, which was handed off
}

// process runs a FlowFile through a processor, and on through all that follows.
func (w *worker) process(p *processor, f *flowfile.FlowFile, try attempt) error {
	s := w.beginStep(p, f, try)
	d, err := w.settleStep(s)
	handedOff := s.handoff != nil
	failures, moved := s.failures, s.moved
	if w.endStep(s); moved {
		return w.moveOn(p, f, attempt{failures: failures, postponed: try.postponed})
	}
	if handedOff && err == nil && f != &w.job.flowFile {
		// A split can hand off any number of FlowFiles, so their answers must not pile up.
		return w.follow(w.engine.desk.takeAnswers(w.job, p))
	}
	if d.route == nil || err != nil {
		return err
	}
	return w.leave(f, d)
}

// moveOn gives a step to the processor that has its name in the latest plan.
func (w *worker) moveOn(p *processor, f *flowfile.FlowFile, try attempt) error {
	if successor := w.latestPlan().processorNamed(p.Name); successor != nil {
		return w.process(successor, f, try)
	}
	w.holdOrphan(f, "stuck", store.Stop{Component: p.Name})
	return nil
}

// settleStep tries a step until it has an outcome. With no route, the FlowFile has been parked or
// handed off, or the step is to move to the latest plan.
func (w *worker) settleStep(s *step) (departure, error) {
	inPlace := w.job.inOrder && s.answer == nil // a hand-off has let later messages past
	for {
		if s.processor.working.Err() != nil && s.answer == nil {
			return departure{}, w.interrupt(s)
		}
		route, failure := s.call()
		switch {
		case s.fatal != nil:
			return departure{}, s.fatal
		case s.handoff != nil:
			return departure{}, s.sendChildren(&s.before)
		case failure == nil && route == nil:
			return departure{}, s.wait()
		case failure == nil:
			return s.conclude(route, nil)
		case s.processor.working.Err() != nil:
			s.rollBack()
			return departure{}, w.interrupt(s)
		}
		s.failures++
		wait, again := retryDelay(s.processor.Retry, s.failures, failure)
		if !again {
			if route == nil {
				s.rollBack()
				route = s.processor.route(component.Failure)
			}
			return s.conclude(route, failure)
		}
		s.rollBack()
		w.noteRetry(s, failure, wait)
		if !inPlace {
			w.park(s.flowFile, store.Stop{Component: s.processor.Name, Attempts: s.failures}, wait)
			return departure{}, nil
		}
		if s.moved = !w.sleep(wait, s.processor.plan); s.moved {
			return departure{}, nil
		}
	}
}

// interrupt ends a step whose processor has been replaced, or that the engine has no time left for.
func (w *worker) interrupt(s *step) error {
	if s.moved = !w.outOfTime(); s.moved {
		return nil
	}
	if w.mustGiveUp() {
		return component.ErrStopped
	}
	w.park(s.flowFile, store.Stop{Component: s.processor.Name, Attempts: s.failures}, 0)
	return nil
}

func (w *worker) noteRetry(s *step, failure error, wait time.Duration) {
	text := w.engine.describe(failure)
	w.record(s.flowFile, event.Event{
		Type: event.Route, Component: s.processor.Name, Relationship: event.Retry,
		Details: fmt.Sprintf(event.Attempt+"%d failed, next in %v: %s", s.failures, wait.Round(time.Millisecond), text),
	})
	s.processor.failures.Do(func() {
		w.engine.log.Warn("a step failed, and will be tried again", "component", s.processor.Name, "attempt", s.failures, "error", text)
	})
}

// sleep keeps the worker through a retry's wait, so that nothing overtakes an ordered message. It
// reports false as soon as the step's plan is not the latest, since that may have put the fault right.
func (w *worker) sleep(wait time.Duration, p *plan) bool {
	w.activity.Store(onRetry)
	if stopped := w.engine.config.Clock; stopped != nil {
		stopped.Set(stopped.Now().Add(wait))
		return true
	}
	select {
	case <-time.After(wait):
	case <-w.engine.working.Done():
	case <-p.superseded:
		return false
	}
	return true
}

// retryDelay says whether a step that has failed so many times is tried again, and when.
func retryDelay(policy flow.Retry, failures int, failure error) (wait time.Duration, again bool) {
	passing, isPassing := errors.AsType[*component.PassingError](failure)
	if policy.Attempts == 0 && !isPassing || policy.Attempts > 0 && failures >= policy.Attempts {
		return 0, false
	}
	wait = policy.Backoff
	for n := 1; n < failures && wait > 0 && wait < policy.MaxBackoff; n++ {
		wait *= 2
	}
	wait += rand.N(wait/10 + 1) // so that what failed together does not come back together
	if isPassing {
		wait = max(wait, passing.RetryAfter)
	}
	return max(min(wait, policy.MaxBackoff), time.Millisecond), true
}
