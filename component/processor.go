package component

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sluice/sluice/flowfile"
)

// ErrorAttribute is set to the error's text on a FlowFile that a failure sends on to a processor.
const ErrorAttribute = "sluice.error"

// Processor routes or changes FlowFiles.
type Processor interface {
	Component
	// Process works on one FlowFile, changing it in place, and returns its relationship. Workers
	// call it concurrently. Ctx is done when the engine can wait no longer at shutdown. Neither
	// step nor f may be kept after the call.
	//
	// An error or a panic fails the step, and the flow's retry policy applies, always to the
	// unchanged input. When no retry is left, a FlowFile returned with no relationship goes to
	// [Failure] unchanged; one returned with a relationship goes there with its changes.
	Process(ctx context.Context, step Step, f *flowfile.FlowFile) (relationship string, err error)
}

// Step is a processor's way to act beyond its one FlowFile. The engine derives provenance from it.
type Step interface {
	// Emit sends a FlowFile made with Child or Clone to a relationship, and takes it over. Children
	// go through the flow in batches, perhaps before Emit returns, so any number take bounded
	// memory; validate the input first, since a later failure cannot call them back. If Emit
	// fails, return its error.
	Emit(relationship string, child *flowfile.FlowFile) error
	// NewContent reads r to its end. Small content stays in memory and the rest goes to disk.
	NewContent(r io.Reader) (flowfile.Content, error)
	// Sent records that the FlowFile was delivered to transitURI.
	Sent(transitURI string)
	// Fetched records that the content of f came from transitURI. F is the step's FlowFile, or a
	// child that is about to be emitted.
	Fetched(f *flowfile.FlowFile, transitURI string)

	// Penalize parks the FlowFile for a while before it goes on to a processor.
	Penalize(wait time.Duration)
	// Postpone parks the unchanged FlowFile for a while, and then gives it to this processor again.
	// It comes back early if the processor's settings change. Process should return no relationship.
	Postpone(wait time.Duration)
	// Postponed reports whether the FlowFile is back from Postpone.
	Postponed() bool

	// HandOff lets something else, such as a broker's client, finish the step while the worker moves
	// on. It first waits until the processor has fewer than maxInFlight FlowFiles, and less than
	// 32 MB, unanswered. Process should then return no relationship; its changes to the FlowFile are
	// dropped, and an error from it voids the hand-off. The message settles only after the answer.
	HandOff(maxInFlight int) (Handoff, error)
	// AfterCommit calls done after the next commit, which has the events and the buffered outputs of
	// the steps so far. The message is not settled by then. Done gets the reason if there will be no
	// commit, and must not block.
	AfterCommit(done func(error))
	// AfterSettling calls done as a trigger's [Message.Ack] is called: with nil once this step and all
	// that follows from it are safe, so that a source may be given up. Done must not block. If Process
	// fails or the FlowFile is made to wait, done gets an error.
	AfterSettling(done func(error))

	// Gather parks the FlowFile in a [Merger]'s bin for a group. Process should return no relationship.
	Gather(group string)
	// GatherFragment is Gather for a piece of a set, which is merged in order of index once it
	// has count different ones. Count may be 0 if another piece will tell.
	GatherFragment(set string, index uint64, count int64)

	// UpdateState reads one entry of the processor's durable state and, if update says so, replaces
	// it, all as one step. Other FlowFiles see the new value at once. It is committed with this
	// message, so a message that is sent again after a crash does not meet its own traces. It lasts
	// for keep, or for ever if that is 0. Update must be quick, and must not use the Step.
	UpdateState(key string, keep time.Duration, update func(old string, found bool) (value string, write bool)) error
}

// Handoff is a step that waits for its outcome.
type Handoff interface {
	// Done sends the FlowFile on. Call it from any goroutine; it does not block. Only the first call
	// counts, and an engine that can wait no longer at shutdown makes that call itself.
	Done(Answer)
}

// Answer is the outcome of a step that was handed off.
type Answer struct {
	// Relationship and Err mean what they do when Process returns them.
	Relationship string
	Err          error
	// SentTo is where the FlowFile was delivered, if it was.
	SentTo string
	// Attributes are set on the FlowFile.
	Attributes []flowfile.Attribute
}

// Flusher is a processor that buffers what it writes.
type Flusher interface {
	// Flush makes all that Process has accepted so far durable. It is called before each commit,
	// concurrently with Process. After an error nothing is acknowledged, the triggers pause, and
	// Flush is called again until it succeeds; so it must keep what it could not write.
	Flush() error
}

// PassingError is a fault that may go away by itself, such as a refused connection. Unless the
// flow limits the attempts, the step is retried for as long as the fault lasts.
type PassingError struct {
	Err error
	// RetryAfter is how long the other side asked us to wait, if it did. The flow's max_backoff caps it.
	RetryAfter time.Duration
}

// Passing marks err as a [PassingError].
func Passing(err error) error { return &PassingError{Err: err} }

// IsPassing reports whether err is or wraps a [PassingError].
func IsPassing(err error) bool {
	_, ok := errors.AsType[*PassingError](err)
	return ok
}

func (e *PassingError) Error() string { return e.Err.Error() }

// Unwrap returns the fault.
func (e *PassingError) Unwrap() error { return e.Err }
