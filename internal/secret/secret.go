// Package secret keeps a flow's secrets out of text that people will read.
package secret

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// Masker replaces secrets in text. It is safe for concurrent use. A nil Masker has none.
type Masker struct {
	known atomic.Pointer[known] // nil if there are none
}

type known struct {
	spellings []string
	replacer  *strings.Replacer
}

// NewMasker returns a masker for secrets as written, and as URLs and quoted strings spell them.
func NewMasker(secrets []string) *Masker {
	m := new(Masker)
	m.Set(secrets)
	return m
}

// Set replaces the secrets.
func (m *Masker) Set(secrets []string) {
	var spellings []string
	for _, s := range secrets {
		quoted := strconv.Quote(s)
		spellings = append(spellings, s, quoted[1:len(quoted)-1], url.QueryEscape(s), url.PathEscape(s), (&url.URL{Path: s}).EscapedPath())
	}
	if spellings = slices.DeleteFunc(spellings, func(s string) bool { return s == "" }); len(spellings) == 0 {
		m.known.Store(nil)
		return
	}
	// Longest first, so that a secret that starts with another is masked whole.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	spellings = slices.Compact(spellings)
	var pairs []string
	for _, s := range spellings {
		pairs = append(pairs, s, Redacted)
	}
	m.known.Store(&known{spellings, strings.NewReplacer(pairs...)})
}

// Finds reports whether text holds a secret.
func (m *Masker) Finds(text string) bool { return m != nil && m.known.Load().finds(text) }

func (k *known) finds(text string) bool {
	return k != nil && slices.ContainsFunc(k.spellings, func(s string) bool { return strings.Contains(text, s) })
}

// Mask returns text with its secrets replaced.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	if k := m.known.Load(); k.finds(text) {
		return k.replacer.Replace(text)
	}
	return text
}

// Logger returns a logger that masks everything on its way to log.
func (m *Masker) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(handler{log.Handler(), m})
}

type handler struct {
	slog.Handler
	masker *Masker
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if h.masker.known.Load() == nil {
		return h.Handler.Handle(ctx, record)
	}
	masked := slog.NewRecord(record.Time, record.Level, h.masker.Mask(record.Message), record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(h.mask(attr)...)
	}
	return h.Handler.Handle(ctx, masked)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(h.mask(attrs...)), h.masker}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.masker}
}

func (h handler) mask(attrs ...slog.Attr) []slog.Attr {
	masked := slices.Clone(attrs)
	for i, attr := range masked {
		masked[i].Key = h.masker.Mask(attr.Key)
		switch value := attr.Value.Resolve(); value.Kind() {
		case slog.KindGroup:
			masked[i].Value = slog.GroupValue(h.mask(value.Group()...)...)
		case slog.KindString, slog.KindAny:
			masked[i].Value = slog.StringValue(h.masker.Mask(fmt.Sprint(value.Any())))
		}
	}
	return masked
}
