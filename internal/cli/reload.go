package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/flow"
)

// watchInterval is how often --watch reads the flow's file. Reading it, unlike a notification from
// the system, sees through editors' renames, swapped links and network mounts alike.
const watchInterval = 250 * time.Millisecond

func (a *app) reloadCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reload",
		Short: "Have the running engine read its flow file again",
		Long: `Have the running engine read its flow file again. A good flow takes over with nothing lost. A bad
one leaves the old running: the exit status is then 2 if the file is invalid, and otherwise 1.`,
		Args: noArguments,
	}
	asJSON := jsonFlag(command, "print one JSON object")
	command.RunE = func(command *cobra.Command, _ []string) error {
		client, err := a.dialEngine()
		if err != nil {
			return err
		}
		outcome, invalid, err := client.Reload(command.Context())
		switch {
		case invalid:
			return exitError{exitUsage, err}
		case err != nil:
			return err
		case *asJSON:
			return jsonLines(a.stdout).Encode(outcome)
		}
		for _, warning := range outcome.Warnings {
			fmt.Fprintln(a.stderr, plain(warning))
		}
		list := func(verb string, names []string) string { return prefixed("; "+verb+" ", strings.Join(names, ", ")) }
		changes := list("added", outcome.Added) + list("changed", outcome.Changed) + list("removed", outcome.Removed)
		_, err = fmt.Fprintf(a.stdout, "reloaded%s\n", plain(cmp.Or(changes, "; no component changed")))
		return err
	}
	return command
}

// reloads are the requests for a reload that come by a signal or a change to the file.
type reloads struct {
	hangups chan os.Signal
	watched string // the flow's path, with --watch
	text    []byte // what it had when it was last loaded
}

func newReloads(path string, flags runFlags) *reloads {
	r := &reloads{hangups: make(chan os.Signal, 1)}
	if !flags.once {
		signal.Notify(r.hangups, syscall.SIGHUP)
	}
	if flags.watch {
		r.watched = path
		r.text, _ = flow.ReadFile(path) // loading it will say what is wrong
	}
	return r
}

func (r *reloads) close() { signal.Stop(r.hangups) }

// serve runs until ctx is done. The engine logs how each reload went.
func (r *reloads) serve(ctx context.Context, e *engine.Engine) {
	var looks <-chan time.Time
	if r.watched != "" {
		looks = time.Tick(watchInterval)
	}
	for seen := r.text; ; {
		select {
		case <-ctx.Done():
			return
		case <-r.hangups:
		case <-looks:
			// A file that is still being written may be a valid flow with its end missing.
			text, err := flow.ReadFile(r.watched)
			steady := err == nil && bytes.Equal(text, seen)
			if seen = text; !steady || bytes.Equal(text, r.text) {
				continue
			}
			r.text = text
		}
		_, _ = e.Reload(ctx)
	}
}
