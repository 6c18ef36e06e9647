package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/store/journal"
	"github.com/sluice/sluice/internal/store/table"
)

const (
	// linger is how long a commit that nobody waits for is put off, so that one sync serves more.
	linger = 25 * time.Millisecond
	// upkeepInterval is how often the committer runs retention and looks at the disk.
	upkeepInterval = 250 * time.Millisecond

	firstFaultDelay, maxFaultDelay = 10 * time.Millisecond, time.Second
)

func (s *Store) runCommitter() {
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	var err error
	for open := true; open && err == nil; {
		select {
		case <-upkeep.C:
			if err = s.persist(s.reviveTable); err == nil {
				s.upkeep()
			}
		case <-s.queue.arrived:
			select {
			case <-s.queue.urgent:
				s.queue.awaitLull()
			case <-s.queue.closing:
			case <-time.After(linger):
			}
			err = s.commit(s.queue.take())
		case <-s.queue.closing:
			open = false
		}
	}
	// The queue is closed by now, since persist gives up for no other reason.
	if pages := s.queue.take(); err == nil {
		err = s.commit(pages)
	} else {
		s.queue.finish(pages, err)
	}
	if err == nil && !s.options.keepDamage && s.table != nil && errors.Is(s.table.Fault(), table.ErrDamaged) {
		// A command ends before the next upkeep, and would meet the same damage every time.
		err = s.reviveTable()
	}
	if err == nil {
		s.warn("the table was not saved; the next start will rebuild it from the journal", s.checkpoint())
	}
	s.stopped <- errors.Join(err, s.release())
}

// commit settles the transactions in pages, however long the disk takes to allow that.
func (s *Store) commit(pages []*page) error {
	if len(pages) == 0 {
		return nil
	}
	var frames []*journal.Frame
	for _, p := range pages {
		if p.size() > 0 {
			frames = append(frames, &p.Frame)
		}
	}
	err := s.persist(func() error { return s.write(frames) })
	if err == nil && s.applyFrames(frames) != nil {
		// The frames are safe in the journal, so reopening the table applies them.
		s.dropTable()
		err = s.persist(s.reviveTable)
	}
	for _, p := range pages {
		s.state.close(p.settling...)
	}
	s.queue.finish(pages, err)
	if err == nil && s.segmentIsFull() {
		s.upkeep()
	}
	return err
}

func (s *Store) write(frames []*journal.Frame) error {
	if len(frames) == 0 {
		return nil
	}
	if s.options.BeforeCommit != nil {
		if err := s.options.BeforeCommit(); err != nil {
			return err
		}
	}
	if err := s.journal.Commit(frames); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	s.nextFrame.Store(s.journal.Next())
	return nil
}

func (s *Store) applyFrames(frames []*journal.Frame) error {
	for _, frame := range frames {
		if err := s.apply(frame.Seq, frame.Changes); err != nil {
			return err
		}
	}
	return nil
}

// persist repeats an attempt until it succeeds, or fails while the store is closing.
func (s *Store) persist(attempt func() error) error {
	err := attempt()
	if err == nil {
		return nil
	}
	for delay, closing := firstFaultDelay, false; err != nil; delay = min(2*delay, maxFaultDelay) {
		if closing {
			return err
		}
		s.reportFault(err)
		s.makeRoom()
		select {
		case <-time.After(delay):
		case <-s.queue.closing:
			closing = true
		}
		err = attempt()
	}
	s.reportFault(nil)
	return nil
}

func (s *Store) reportFault(err error) {
	if s.options.OnFault != nil {
		s.options.OnFault(err)
	}
}

func (s *Store) warn(message string, err error) {
	if err != nil {
		s.options.Log.Warn(message, "error", err)
	}
}
