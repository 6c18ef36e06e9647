package rehearse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/expr/regex"
	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/provenance"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/store"
)

const maxScriptBytes = 256 << 20

// script has the recorded answers of the steps that a rehearsal cannot take for itself.
type script struct {
	history  *store.History
	versions provenance.Versions
	parts    map[string]*part
	ignored  map[string]bool
	steps    provenance.Steps
	answers  map[question][]*provenance.Answer
	taken    int // steps so far
	giveUp   context.CancelCauseFunc
}

// part is one processor's.
type part struct {
	*flow.Processor
	declared *flow.Declared
}

// question is a hash of all that an answer may depend on.
type question uint64

func newScript(edited *flow.Flow, history *store.History) *script {
	s := &script{history: history, parts: map[string]*part{}, answers: map[question][]*provenance.Answer{}}
	s.ignored = map[string]bool{"fragment.identifier": true, component.MergedAttribute: true, "merge.bin.age": true, "merge.reason": true}
	for _, p := range edited.Processors {
		s.parts[p.Name] = &part{Processor: p, declared: edited.Version.Component(p.Name)}
		for _, written := range p.Spec.Writes {
			s.ignored[written.Name] = s.ignored[written.Name] || p.Spec.Reach == component.Delivers
		}
	}
	s.steps.Wanted, s.steps.Done = s.wants, s.keep
	return s
}

func (s *script) learn(m *provenance.Match) error {
	if s.steps.Add(m); s.steps.Bytes > maxScriptBytes {
		return fmt.Errorf("the recorded answers take more than 256 MB: %w", ErrTooMany)
	}
	return nil
}

// wants reports whether the step that begins with an event has an answer that is needed, and still holds.
func (s *script) wants(m *provenance.Match) bool {
	p := s.parts[m.Component]
	if p == nil || !p.needsAnswer(&m.Before) {
		return false
	}
	then, _ := s.versions.Component(context.Background(), provenance.Local(s.history), m.ID, m.Component) // with no version, no answer is trusted
	return then != nil && then.Type == p.declared.Type && slices.Equal(then.Settings, p.declared.Settings)
}

func (s *script) keep(input *flowfile.FlowFile, answer *provenance.Answer) {
	p := s.parts[answer.Component]
	if p.Spec.Reach == component.Delivers && answer.Failure == "" && len(answer.Set) == 0 && answer.Relationship == p.Routes[0].Relationship.Name {
		return // which is assumed anyway
	}
	q := p.question(input)
	s.answers[q] = append(s.answers[q], answer)
}

// take returns the next answer to a question, or nil.
func (s *script) take(q question) *provenance.Answer {
	answers := s.answers[q]
	if len(answers) == 0 {
		return nil
	}
	s.answers[q] = answers[1:]
	return answers[0]
}

func (p *part) needsAnswer(f *flowfile.FlowFile) bool {
	return p.Spec.Reach != component.Contained || len(p.Reads.Varying) > 0 || p.readsRedacted(f) ||
		slices.Contains(p.Reads.Attributes, flowfile.UUID) || slices.Contains(p.Reads.Attributes, flowfile.EntryDate)
}

func (p *part) mayRead(name string) bool {
	return slices.Contains(p.Reads.Attributes, name) || slices.ContainsFunc(p.Reads.Patterns, func(pattern *regex.Regexp) bool {
		found, err := pattern.Find(name)
		return found || err != nil
	})
}

func (p *part) readsRedacted(f *flowfile.FlowFile) bool {
	return slices.ContainsFunc(f.Assigned(), func(a flowfile.Attribute) bool {
		return strings.Contains(a.Value, secret.Redacted) && p.mayRead(a.Name)
	})
}

func (p *part) question(f *flowfile.FlowFile) question {
	sum := xxh3.HashStringSeed(p.Name, hashContent(f.Content())^uint64(f.Identity().LineageStartDate))
	for _, a := range f.Assigned() {
		if p.mayRead(a.Name) {
			sum += xxh3.HashStringSeed(anyUUID.ReplaceAllString(a.Value, ""), xxh3.HashString(a.Name))
		}
	}
	return question(sum)
}
