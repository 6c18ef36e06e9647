package store

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/event"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/store/blob"
	"github.com/sluice/sluice/internal/wire"
)

// Stop is a place in a flow where a FlowFile is stored.
type Stop struct {
	Component string
	// Relationship is the one that the FlowFile left Component by, or empty if it has yet to enter.
	Relationship string
	// Attempts counts the tries that have failed.
	Attempts int
	// Postponed means that Component itself asked for the wait.
	Postponed bool
	Error     string
}

// Parked is a FlowFile in the store: waiting, binned or held.
type Parked struct {
	Stop
	// Since is when it was stored, in milliseconds since 1970 UTC.
	Since    int64
	FlowFile flowfile.FlowFile
	key      string

	// What the flow that stored it keeps out of history. Commands know no flow.
	hidden         []string
	contentOmitted bool
}

// IsStored reports whether the FlowFile was read from the store.
func (p *Parked) IsStored() bool { return p.key != "" }

// Due returns the time that a waiting FlowFile waits for.
func (p *Parked) Due() time.Time { return time.UnixMilli(int64(keyNumber([]byte(p.key)))) }

// Shown returns a held FlowFile as history and listings may show it.
func (p *Parked) Shown() *flowfile.FlowFile {
	shown := &flowfile.FlowFile{}
	shown.CopyFrom(&p.FlowFile)
	for _, name := range p.hidden {
		shown.Set(name, secret.Redacted)
	}
	if p.contentOmitted {
		shown.SetContent(event.Omitted(shown.Content().Size()))
	}
	return shown
}

// Bits of a stored FlowFile's flags.
const (
	postponedFlag = 1 << iota
	contentOmittedFlag
)

// Park stores a FlowFile until it is due.
func (tx *Tx) Park(f *flowfile.FlowFile, stop Stop, due time.Time) {
	key := timeKey(waitingKey, due.UnixMilli(), f.Identity().ID)
	tx.operate(putOperation, key, tx.appendParked(tx.scratch[:0], key, f, stop, tx.store.options.Clock.Millis()))
	tx.added.Waiting++
	tx.store.waiting.Add(1)
}

// Hold stores a FlowFile until someone retries or drops it.
func (tx *Tx) Hold(f *flowfile.FlowFile, stop Stop) {
	key := timeKey(heldKey, time.Now().UnixMilli(), f.Identity().ID)
	tx.operate(putOperation, key, tx.appendParked(tx.scratch[:0], key, f, stop, tx.store.options.Clock.Millis()))
	tx.added.Held++
	tx.store.held.Add(1)
}

// Remove deletes a stored FlowFile when the transaction settles. Call it before the FlowFile is
// changed or stored again.
func (tx *Tx) Remove(p *Parked) {
	if !p.IsStored() {
		return
	}
	key, content := []byte(p.key), p.FlowFile.Content()
	if key[0] == binnedKey {
		tx.operate(ungatherOperation, key, binary.AppendUvarint(nil, uint64(content.Size())))
	} else {
		tx.operate(deleteOperation, key, nil)
	}
	tx.removed.count(key[0], +1)
	if source, _ := content.Source(); source != nil {
		tx.operate(deleteOperation, pinOf(source.(*blob.File), key), nil)
	}
}

// appendParked encodes a FlowFile that will be stored under key, and pins its content.
func (tx *Tx) appendParked(b, key []byte, f *flowfile.FlowFile, stop Stop, since int64) []byte {
	stored := flowfile.Restore(f.Identity(), tx.store.standAlone(f.Content()), f.Assigned())
	if source, _ := stored.Content().Source(); source != nil {
		file := source.(*blob.File)
		tx.operate(putOperation, pinOf(file, key), nil)
		tx.pinned = append(tx.pinned, file.Lease)
	}
	var flags byte
	if stop.Postponed {
		flags |= postponedFlag
	}
	if tx.store.options.History.OmitContent {
		flags |= contentOmittedFlag
	}
	b = binary.AppendVarint(b, since)
	b = wire.AppendString(b, stop.Component)
	b = wire.AppendString(b, stop.Relationship)
	b = binary.AppendUvarint(b, uint64(stop.Attempts))
	b = append(wire.AppendString(b, stop.Error), flags)
	if key[0] == heldKey {
		for _, a := range f.Assigned() {
			if tx.events.Shown(a) != a.Value {
				b = wire.AppendString(append(b, 1), a.Name)
			}
		}
	}
	b = append(b, 0)
	b = tx.flowFiles.AppendFlowFile(b, &stored)
	tx.scratch = reuse(b)
	return b
}

func readParked(key []byte, r *wire.Reader, blobs *blob.Dir) (*Parked, error) {
	p := &Parked{key: string(key), Since: r.Varint()}
	p.Stop = Stop{Component: r.Text(), Relationship: r.Text(), Attempts: int(r.Uvarint()), Error: r.Text()}
	flags := r.Byte()
	p.Postponed, p.contentOmitted = flags&postponedFlag != 0, flags&contentOmittedFlag != 0
	for r.Byte() != 0 {
		p.hidden = append(p.hidden, r.Text())
	}
	p.FlowFile = event.ReadFlowFile(r, func(id uint64) io.ReaderAt { return blobs.Open(id) })
	return p, r.Err()
}

func pinOf(file *blob.File, key []byte) []byte {
	return append(numberKey(pinKey, file.BlobID()), key...)
}
