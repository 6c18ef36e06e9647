package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/disk"
	"github.com/sluice/sluice/flowfile"
	"github.com/sluice/sluice/internal/event"
	"github.com/sluice/sluice/internal/store/journal"
)

// identityFile names the data directory to a database that it ships to.
const identityFile = "instance"

var errEnough = errors.New("enough has been read")

// Identity returns a random id of the data directory, which it makes at first need. It is for the
// holder of the directory's lock.
func (h *History) Identity() (flowfile.ID, error) {
	file, err := disk.Open(h.fsys, h.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		id := flowfile.NewID()
		return id, h.writeWhole(h.path(identityFile), id.String()+"\n")
	} else if err != nil {
		return flowfile.ID{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 64))
	if err != nil {
		return flowfile.ID{}, err
	}
	id, err := flowfile.ParseID(strings.TrimSpace(string(text)))
	if err != nil {
		return id, fmt.Errorf("%s is damaged: %w", h.path(identityFile), err)
	}
	return id, nil
}

func (l layout) writeWhole(path, text string) error {
	if err := l.writeSynced(path+".tmp", text); err != nil {
		return err
	}
	return disk.Durably(l.fsys, filepath.Dir(path), func() error { return l.fsys.Rename(path+".tmp", path) })
}

// Tail reads a history's events in the order they were written.
type Tail struct {
	history *History
	stopped Mark // so that the next read need not scan its segment from the start
}

// Span is the frames that one read went through: from First up to, but not including, End.
type Span struct{ First, End uint64 }

// Tail returns a reader that is for one goroutine.
func (h *History) Tail() *Tail { return &Tail{history: h} }

// Read visits the events of some frames, which must have been synced. Between frames it stops as
// soon as enough says so. The span begins later than was wanted if retention has taken its start.
func (t *Tail) Read(wanted Span, enough func() bool, visit func(EventID, *event.Record) error) (Span, error) {
	h := t.history
	segments, err := journal.List(h.fsys, h.path(journalDir))
	if err != nil || len(segments) == 0 {
		return Span{}, cmp.Or(err, errNoJournal)
	}
	first := min(max(wanted.First, segments[0].First), wanted.End)
	for _, segment := range segments {
		if segment.First >= wanted.End || segment.End != 0 && segment.End <= first {
			continue
		}
		segment.End = min(cmp.Or(segment.End, wanted.End), wanted.End)
		from := journal.Cursor{Seq: segment.First}
		if t.stopped.segment == segment.First && t.stopped.end.Seq <= first {
			from = t.stopped.end
		}
		end, err := journal.ScanFrom(h.fsys, segment, from, journal.Visitor{
			Wanted: func(header journal.Header) bool { return header.Seq >= first && header.HasEvents() },
			Frame: func(header journal.Header, payload journal.Payload) error {
				if enough() {
					return errEnough
				}
				return h.decode(header, payload, visit)
			},
			Damaged: func(damage journal.Damage) { h.Damaged(damage) },
		})
		if t.stopped = (Mark{segment.First, end}); errors.Is(err, errEnough) {
			return Span{first, end.Seq}, nil
		} else if err != nil {
			return Span{}, err
		}
	}
	return Span{first, wanted.End}, nil
}
