package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/internal/flow"
)

// lockInterval is how often a singleton that stands by tries for its lock.
const lockInterval = time.Second

// Lock is one turn at a lock that several instances share.
type Lock interface {
	// Try returns nil if another instance has the lock. Otherwise its context ends when the lock is lost.
	Try(ctx context.Context) (held context.Context, err error)
	// Close gives the lock up, or the wait for it.
	Close()
}

// runInTurns runs a singleton whenever this instance has its lock.
func (t *trigger) runInTurns(ctx context.Context) error {
	for ctx.Err() == nil {
		lock := t.engine.config.NewLock(t.lockName)
		held := t.awaitLock(ctx, lock)
		if held == nil {
			lock.Close()
			break
		}
		t.engine.log.Info("this instance has the singleton's lock", "component", t.Name)
		fresh, err := t.openAnew(ctx, lock)
		if err != nil {
			lock.Close()
			return err
		}
		if err := t.runWhile(ctx, held, fresh); held.Err() == nil || ctx.Err() != nil {
			return err
		} else if t.engine.config.Once {
			return fmt.Errorf("the singleton's lock was lost: %w", context.Cause(held))
		}
		t.standby.Store(true)
		t.engine.log.Warn("the singleton's lock was lost", "component", t.Name, "error", context.Cause(held))
		t.closeSettled(ctx)
	}
	return ctx.Err()
}

// awaitLock returns nil if ctx is done, or if another instance has the lock and this one runs only once.
func (t *trigger) awaitLock(ctx context.Context, lock Lock) (held context.Context) {
	for announced := false; ; {
		held, err := lock.Try(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if t.standby.Store(held == nil); err != nil {
			err = fmt.Errorf("the singleton's lock cannot be had: %w", err)
		} else if held == nil && !announced {
			announced = true
			t.engine.log.Info("another instance has the singleton's lock", "component", t.Name)
		}
		if t.Report(err); held != nil || err == nil && t.engine.config.Once {
			return held
		}
		select {
		case <-time.After(lockInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// openAnew opens a new component, since none can run twice. The lock is kept until that has closed.
func (t *trigger) openAnew(ctx context.Context, lock Lock) (component.Trigger, error) {
	f, err := t.again()
	if err != nil {
		return nil, err
	}
	fresh := f.Triggers[slices.IndexFunc(f.Triggers, func(other *flow.Trigger) bool { return other.Name == t.Name })].Component
	return fresh, t.open(ctx, fresh, lock.Close)
}

func (t *trigger) runWhile(ctx, held context.Context, c component.Trigger) error {
	turn, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(held, end)()
	return c.Run(turn, t)
}
