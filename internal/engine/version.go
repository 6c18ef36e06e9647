package engine

import (
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/internal/flow"
)

// keepVersion stores the flow before any event that it governs, for `why` to explain that event by.
func (e *Engine) keepVersion(f *flow.Flow) error {
	version, err := json.Marshal(f.Version)
	if err == nil {
		err = e.store.KeepFlow(version)
	}
	if err != nil {
		return fmt.Errorf("keep this version of the flow in %s: %w", e.config.DataDir, err)
	}
	return nil
}
