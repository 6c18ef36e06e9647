package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/components/internal/fragment"
	"github.com/sluice/sluice/components/internal/stream"
	"github.com/sluice/sluice/expr/regex"
	"github.com/sluice/sluice/flowfile"
)

const timeLayout = "2006-01-02T15:04:05-0700"

var (
	packagings = map[string]func(flowfile.Content) iter.Seq2[entry, error]{"tar": tarEntries, "zip": zipEntries}

	packagingTypes = map[string]string{
		"application/x-tar": "tar", "application/tar": "tar", "application/zip": "zip", "application/x-zip-compressed": "zip",
	}
)

type unpack struct {
	limits
	format      string
	filter      *regex.Regexp
	maxEntries  int
	concurrency int
}

// NewUnpackContent returns a processor of type UnpackContent.
func NewUnpackContent() component.Component { return &unpack{} }

func (p *unpack) Spec() component.Spec {
	return component.Spec{
		Type:    "UnpackContent",
		Reach:   component.Contained,
		Summary: "Makes a FlowFile of each file in a tar or zip archive.",
		Doc: "The whole archive is checked first. One that is damaged, encrypted or past a limit, that has no files, or that has an " +
			"entry or a link that points outside it goes to `failure`, and sends out no child. Directories, links and devices make no " +
			"FlowFile. For a `.tar.gz`, put CompressContent first.",
		Settings: append([]component.Setting{
			{Name: "format", Value: component.Choice(&p.format, byMIMEType, "tar", "zip"), Default: byMIMEType,
				Doc: "With `mime_type`, the attribute `mime.type` tells, and a FlowFile of any other type goes to `success` unchanged."},
			{Name: "file_filter", Value: component.Regexp(&p.filter), Doc: "Takes only entries whose full name contains a match."},
			{Name: "max_entries", Value: component.Int(&p.maxEntries, 1, math.MaxInt32), Default: "1000000", Doc: "An archive with more goes to `failure`."},
			fragment.Concurrency(&p.concurrency),
		}, p.settings()...),
		Concurrency: p.concurrency,
		Writes: append([]component.Written{
			{Name: flowfile.Filename, Doc: "The entry's name, without its directory."},
			{Name: flowfile.Path, Doc: "Its directory: `./` at the top, and `sub/` below."},
			{Name: mimeType, Doc: "`application/octet-stream`."},
			{Name: "file.size", Doc: "Its size in bytes."},
			{Name: "file.lastModifiedTime", Doc: "As `2026-01-31T09:30:00+0100`."},
			{Name: "file.permissions", Doc: "As `rw-r--r--`."},
			{Name: "file.owner", Doc: "From a tar that names one. So is `file.group`."},
		}, fragment.Writes(1)...),
		Relationships: []component.Relationship{
			{Name: component.Success, Doc: "The files, in the archive's order."},
			{Name: component.Original, Doc: "The archive, after its files."},
		},
	}
}

func (p *unpack) Process(ctx context.Context, step component.Step, f *flowfile.FlowFile) (string, error) {
	format := p.format
	if format == byMIMEType {
		named, err := typeOf(f)
		if err != nil {
			return "", err
		}
		if format = packagingTypes[named]; format == "" {
			return component.Success, nil
		}
	}
	if err := p.unpack(ctx, step, f, format); err != nil {
		return "", fmt.Errorf("unpack %s: %w", format, err)
	}
	return component.Original, nil
}

func (p *unpack) unpack(ctx context.Context, step component.Step, f *flowfile.FlowFile, format string) error {
	// Names and stated sizes first, which takes no expanding. The readers hold each entry to its size.
	entries, count := packagings[format](f.Content()), 0
	if err := p.eachFile(ctx, entries, f.Content().Size(), func(entry, io.Reader) error {
		count++
		return nil
	}); err != nil {
		return err
	}
	if count == 0 {
		return errors.New("the archive has no files, or none that file_filter allows")
	}
	if format == "zip" { // only it has checksums
		if err := p.eachFile(ctx, entries, f.Content().Size(), func(_ entry, r io.Reader) error {
			_, err := io.Copy(io.Discard, r)
			return err
		}); err != nil {
			return err
		}
	}
	set := fragment.NewSet(f, count, 1)
	filename, _ := f.Get(flowfile.Filename)
	defer set.MarkOriginal()
	return p.eachFile(ctx, entries, f.Content().Size(), func(e entry, r io.Reader) error {
		content, err := step.NewContent(r)
		if err != nil {
			return err
		}
		child := set.Child(content)
		child.Set(fragment.OriginalFilename, strings.TrimSuffix(filename, "."+format))
		e.describe(child)
		return step.Emit(component.Success, child)
	})
}

// eachFile checks every entry, and visits the wanted files.
func (p *unpack) eachFile(ctx context.Context, entries iter.Seq2[entry, error], packed int64, visit func(entry, io.Reader) error) error {
	var seen int
	var expanded int64
	for e, err := range entries {
		seen++
		switch {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case seen > p.maxEntries:
			return fmt.Errorf("the archive has more than max_entries (%d)", p.maxEntries)
		case len(e.name) > maxNameLength:
			return fmt.Errorf("an entry has a name of over %d bytes", maxNameLength)
		case leadsOutside(e.name) || leadsOutside(e.link):
			return fmt.Errorf("the entry %.200q points outside the archive", e.name)
		case !e.info.Mode().IsRegular() || e.link != "":
			continue
		}
		if p.filter != nil {
			if wanted, err := p.filter.Find(e.name); err != nil {
				return fmt.Errorf("file_filter: %w", err)
			} else if !wanted {
				continue
			}
		}
		expanded += e.info.Size()
		if err := cmp.Or(p.check(packed, e.info.Size()), p.check(packed, expanded)); err != nil {
			return err
		}
		r, err := e.open()
		if err == nil {
			err = visit(e, stream.Cancellable(ctx, r))
		}
		if err != nil {
			return fmt.Errorf("the entry %.200q: %w", e.name, err)
		}
	}
	return nil
}

func (e entry) describe(f *flowfile.FlowFile) {
	name := path.Clean(e.name)
	f.Set(flowfile.Filename, path.Base(name))
	f.Set(flowfile.Path, path.Dir(name)+"/")
	f.Set(mimeType, "application/octet-stream")
	f.Set("file.size", strconv.FormatInt(e.info.Size(), 10))
	f.Set("file.lastModifiedTime", e.info.ModTime().Format(timeLayout))
	f.Set("file.permissions", e.info.Mode().Perm().String()[1:])
	if e.owner != "" {
		f.Set("file.owner", e.owner)
		f.Set("file.group", e.group)
	}
}
