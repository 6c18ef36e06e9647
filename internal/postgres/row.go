package postgres

import (
	"encoding/json"
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/event"
	"github.com/sluice/sluice/internal/store"
)

const (
	// A batch ends with the frame that takes it past either bound.
	maxBatchEvents, maxBatchBytes = 5000, 8 << 20
	// maxIndexedText is the longest name or value that is copied for the index. A search for a longer one reads more rows.
	maxIndexedText = 1024
)

var eventColumns = []string{"time", "frame", "instance", "position", "uuid", "type", "component", "relatives", "attributes", "record"}

// batch is events as rows of eventColumns.
type batch struct {
	rows     [][]any
	bytes    int
	earliest int64 // the time of the oldest
	encoder  *event.Encoder
}

func newBatch() *batch {
	return &batch{earliest: math.MaxInt64, encoder: event.NewEncoder(event.Policy{OmitContent: true})}
}

func (b *batch) isFull() bool { return len(b.rows) >= maxBatchEvents || b.bytes >= maxBatchBytes }

func (b *batch) add(id store.EventID, r *event.Record) error {
	attributes, err := searchable(r.After.All())
	if err != nil {
		return err
	}
	b.encoder.StartOver()
	record := b.encoder.Append(nil, &r.Event, &r.Before, &r.After)
	b.rows = append(b.rows, []any{
		r.Time, int64(id.Frame), id.Instance, id.Index, uuidOf(r.After.Identity().ID), r.Type.String(), storable(r.Component), uuidsOf(r.Relatives), attributes, record,
	})
	b.bytes, b.earliest = b.bytes+len(attributes)+len(record), min(b.earliest, r.Time)
	return nil
}

// searchable returns attributes as JSON for the index. It leaves out those that the engine keeps:
// they differ for every FlowFile, and would double the cost of a row.
func searchable(attributes iter.Seq2[string, string]) ([]byte, error) {
	object := map[string]string{}
	for name, value := range attributes {
		if !flowfile.Unchangeable(name) && isPlain(name) && isPlain(value) {
			object[name] = value
		}
	}
	return json.Marshal(object)
}

// isPlain reports whether text can be a part of the index. PostgreSQL's text has no NUL, and is valid UTF-8.
func isPlain(text string) bool {
	return len(text) <= maxIndexedText && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func uuidOf(id flowfile.ID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: true} }

// uuidsOf returns nil, which is null, for none.
func uuidsOf(ids []flowfile.ID) (uuids []pgtype.UUID) {
	for _, id := range ids {
		uuids = append(uuids, uuidOf(id))
	}
	return uuids
}
