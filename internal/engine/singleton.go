package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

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
		if err := t.runTurn(ctx, held, lock); held.Err() == nil || ctx.Err() != nil {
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

// runTurn runs a new component, since none can run twice. The lock is kept until that has closed.
func (t *trigger) runTurn(ctx, held context.Context, lock Lock) error {
	f, err := t.again()
	if err != nil {
		lock.Close()
		return err
	}
	fresh := f.Triggers[slices.IndexFunc(f.Triggers, func(other *flow.Trigger) bool { return other.Name == t.Name })].Component
	t.opened = &opened{name: t.Name, Component: fresh, afterClose: lock.Close}
	if err := t.engine.open(ctx, t.opened, &t.trouble, t.limit); err != nil {
		lock.Close()
		return err
	}
	turn, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(held, end)()
	return fresh.Run(turn, t)
}
