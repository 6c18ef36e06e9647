package engine

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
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

// changedSinceLastRun names the components whose settings differ from those of the version kept last.
// That has no secrets, so a change to one alone goes unseen.
func (e *Engine) changedSinceLastRun(f *flow.Flow) map[string]bool {
	var last flow.Version
	if kept, _, err := e.store.Flow(store.LatestFrame); err != nil || json.Unmarshal(kept, &last) != nil {
		return nil // what is parked then comes back when it is due
	}
	changed := map[string]bool{}
	for _, now := range f.Version.Components {
		then := last.Component(now.Name)
		changed[now.Name] = then == nil || then.Type != now.Type || !slices.Equal(then.Settings, now.Settings)
	}
	return changed
}
