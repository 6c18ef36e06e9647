package why

import (
	"reflect"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// declared returns a component as the flow had it at an event, or nil. The error says that the
// version is missing or damaged, which makes an explanation poorer but never fails it.
func (x *explainer) declared(at store.EventID, name string) (*flow.Declared, error) {
	return x.kept.Component(x.ctx, x.source, at, name)
}

// editedSince reports whether the flow that an instance ran last gave a component other rules.
func (x *explainer) editedSince(instance int, then *flow.Declared) bool {
	now, err := x.latest.Component(x.ctx, x.source, store.EventID{Instance: instance, Frame: store.LatestFrame}, then.Name)
	return err == nil && (now == nil || now.Strategy != then.Strategy || !reflect.DeepEqual(now.Rules, then.Rules))
}
