package event

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/wire"
)

// maxRemembered bounds the names for which an encoder remembers the policy's verdict.
const maxRemembered = 1024

// querySuffix marks an attribute that holds a URL's query.
const querySuffix = ".query.string"

// Policy says what history may not hold. The zero Policy keeps everything.
type Policy struct {
	// Redacted reports whether the value of an attribute is kept out.
	Redacted    func(name string) bool
	Secrets     *secret.Masker
	OmitContent bool
}

// Encoder writes runs of events, and can take turns between several. Stored content that is not in a [Blob] is omitted.
type Encoder struct {
	policy   Policy
	redacted map[string]bool
	// plain has names that were last seen at each position, and that the policy has no rule for.
	plain [32]string
	*Run
}

// Run is what the next event is encoded against. The zero Run is at its start.
type Run struct {
	started    bool
	time       int64
	identity   flowfile.Identity
	content    flowfile.Content
	attributes []flowfile.Attribute
}

// NewEncoder returns an encoder at the start of a run.
func NewEncoder(policy Policy) *Encoder {
	return &Encoder{policy: policy, redacted: map[string]bool{}, Run: new(Run)}
}

// StartOver begins a run that can be decoded without those before it.
func (e *Encoder) StartOver() {
	clear(e.attributes)
	e.started, e.time, e.identity, e.content, e.attributes = false, 0, flowfile.Identity{}, flowfile.Content{}, e.attributes[:0]
}

// Append appends an event that took a FlowFile from before to after, which may be the same.
func (e *Encoder) Append(b []byte, event *Event, before, after *flowfile.FlowFile) []byte {
	head := byte(event.Type)
	if !e.started {
		head |= startsOver
	}
	if event.TransitURI != "" || event.Details != "" || len(event.Relatives) > 0 {
		head |= hasExtras
	}
	b = binary.AppendVarint(append(b, head), event.Time-e.time)
	e.started, e.time = true, event.Time
	b = wire.AppendString(b, event.Component)
	b = wire.AppendString(b, event.Relationship)
	if head&hasExtras != 0 {
		b = wire.AppendString(b, e.policy.Secrets.Mask(event.TransitURI))
		b = wire.AppendString(b, e.policy.Secrets.Mask(event.Details))
		b = binary.AppendUvarint(b, uint64(len(event.Relatives)))
		b = slices.Grow(b, len(event.Relatives)*len(flowfile.ID{}))
		for i := range event.Relatives {
			b = append(b, event.Relatives[i][:]...)
		}
	}
	b = e.appendState(b, before)
	if after == before {
		return append(b, 0)
	}
	return e.appendState(b, after)
}

// AppendFlowFile appends all of a FlowFile, for [ReadFlowFile]. Its encoder must hold no policy
// and write nothing else.
func (e *Encoder) AppendFlowFile(b []byte, f *flowfile.FlowFile) []byte {
	defer e.StartOver()
	return e.appendState(b, f)
}

func (e *Encoder) appendState(b []byte, f *flowfile.FlowFile) []byte {
	at := len(b)
	b = append(b, 0)
	if identity := f.Identity(); identity != e.identity {
		e.identity = identity
		b[at] |= newIdentity
		b = append(b, identity.ID[:]...)
		b = binary.AppendVarint(b, e.time-identity.EntryDate)
		b = binary.AppendVarint(b, identity.EntryDate-identity.LineageStartDate)
	}
	if content := f.Content(); content != e.content {
		e.content = content
		b = binary.AppendUvarint(b, uint64(content.Size()))
		source, offset := content.Source()
		switch blob, isBlob := source.(Blob); {
		case e.policy.OmitContent || source != nil && !isBlob:
			b[at] |= omittedContent
		case isBlob:
			b[at] |= blobContent
			b = binary.AppendUvarint(b, blob.BlobID())
			b = binary.AppendUvarint(b, uint64(offset))
		default:
			text, _ := content.Text() // in memory, so it cannot fail
			if e.policy.Secrets.Finds(text) {
				b[at] |= omittedContent // since masked content could be replayed as if it were real
				break
			}
			b[at] |= inlineContent
			b = append(b, text...)
		}
	}
	return e.appendAttributes(b, at, f.Assigned())
}

// appendAttributes compares by position, since attributes keep their order as they are set.
func (e *Encoder) appendAttributes(b []byte, flagsAt int, attributes []flowfile.Attribute) []byte {
	known, same := e.attributes, 0
	for same < len(attributes) && same < len(known) && equal(attributes[same].Name, known[same].Name) && equal(attributes[same].Value, known[same].Value) {
		same++
	}
	if same == len(attributes) && same == len(known) {
		return b
	}
	b[flagsAt] |= newAttributes
	b = binary.AppendUvarint(b, uint64(len(attributes)))
	for i := same; i < len(attributes); i++ {
		a := &attributes[i]
		switch {
		case i >= len(known) || !equal(known[i].Name, a.Name):
			b = wire.AppendString(binary.AppendUvarint(b, uint64(i+1)<<1|1), a.Name)
		case !equal(known[i].Value, a.Value):
			b = binary.AppendUvarint(b, uint64(i+1)<<1)
		default:
			continue
		}
		b = wire.AppendString(b, e.shownAt(i, a))
	}
	e.attributes = append(known[:same], attributes[same:]...)
	return append(b, 0)
}

// equal is ==, but without a call in the usual case, where one string is a copy of the other.
func equal(a, b string) bool {
	return len(a) == len(b) && (unsafe.StringData(a) == unsafe.StringData(b) || a == b)
}

// shownAt is Shown, which it spares a name that stood at this position before.
func (e *Encoder) shownAt(position int, a *flowfile.Attribute) string {
	if plain := &e.plain[position%len(e.plain)]; *plain == "" || !equal(*plain, a.Name) {
		if e.policy.Redacted != nil && (e.redacts(a.Name) || strings.HasSuffix(a.Name, querySuffix)) {
			return e.Shown(*a)
		}
		*plain = a.Name
	}
	return e.policy.Secrets.Mask(a.Value)
}

// Shown returns an attribute's value as the policy lets history show it.
func (e *Encoder) Shown(a flowfile.Attribute) string {
	if e.policy.Redacted != nil {
		if e.redacts(a.Name) {
			return secret.Redacted
		}
		if strings.HasSuffix(a.Name, querySuffix) {
			a.Value = e.shownQuery(a.Value)
		}
	}
	return e.policy.Secrets.Mask(a.Value)
}

// shownQuery treats each parameter of a URL's query as an attribute.
func (e *Encoder) shownQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, _, _ := strings.Cut(pair, "="); e.redacts(name) {
			pairs[i] = name + "=" + secret.Redacted
		}
	}
	return strings.Join(pairs, "&")
}

func (e *Encoder) redacts(name string) bool {
	redacted, known := e.redacted[name]
	if !known {
		if len(e.redacted) >= maxRemembered {
			clear(e.redacted)
		}
		redacted = e.policy.Redacted(name)
		e.redacted[name] = redacted
	}
	return redacted
}
