package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/server"
)

// A locked directory with no socket belongs to another command, or to an engine that is starting
// or stopping. Each is soon over.
const (
	lockPatience = 30 * time.Second
	lockInterval = 10 * time.Millisecond
)

// withControl runs a function on the data directory, through its engine if one is running.
func (a *app) withControl(use func(server.Control) error) error {
	return a.eitherWay(use, func() error {
		history, err := a.openHistory()
		if err != nil {
			return err
		}
		data, err := engine.OpenData(disk.OS(), a.dataDir, newLogger(a.stderr, slog.LevelWarn))
		if err != nil {
			return err
		}
		return errors.Join(use(server.Direct{Data: data, History: history}), data.Close())
	})
}

// dialEngine is for the commands that mean nothing without a running engine.
func (a *app) dialEngine() (*server.Client, error) {
	client, err := server.Dial(a.dataDir)
	if err != nil {
		return nil, fmt.Errorf("no engine is running on the data directory %s", a.dataDir)
	}
	return client, nil
}

func (a *app) eitherWay(running func(server.Control) error, stopped func() error) error {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockInterval) {
		if client, err := server.Dial(a.dataDir); err == nil {
			return running(client)
		}
		if err := stopped(); !errors.Is(err, disk.ErrLocked) || time.Now().After(deadline) {
			return err
		}
	}
}
