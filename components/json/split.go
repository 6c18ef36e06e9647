package json

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/components/internal/fragment"
	"github.com/sluice/sluice/components/internal/stream"
	"github.com/sluice/sluice/expr/jsonpath"
	"github.com/sluice/sluice/flowfile"
)

const splitRelationship = "split"

type split struct {
	codec
	path        *jsonpath.Path
	concurrency int
}

// NewSplitJSON returns a processor of type SplitJson.
func NewSplitJSON() component.Component { return &split{} }

func (p *split) Spec() component.Spec {
	return component.Spec{
		Type:    "SplitJson",
		Reach:   component.Contained,
		Summary: "Splits a JSON array into one FlowFile for each item.",
		Doc: inputDoc + "\n\nThe whole input is checked first, so bad input sends out no child. A path that finds nothing, or " +
			"something other than an array, goes to `failure`. An empty array gives only `original`.\n\n" +
			"If the path leads to an array by names and indexes alone, as `$`, `$.features` and `$.pages[0].rows[*]` do, content " +
			"of any size is split in bounded memory. Any other path needs the whole document in memory.",
		Settings: append([]component.Setting{
			{Name: "json_path", Value: pathSetting(&p.path), Required: true,
				Doc: "The array to split, or a path with several matches. `$.*` splits the values of an object."},
			fragment.Concurrency(&p.concurrency),
		}, p.settings("Most bytes of one item, or of all the content if the path needs the whole document.")...),
		Concurrency: p.concurrency,
		Writes:      fragment.Writes(0),
		Relationships: []component.Relationship{
			{Name: splitRelationship, Doc: "The items, in order."},
			{Name: component.Original, Doc: "The input, after its splits."},
		},
	}
}

func (p *split) Validate() error { return p.validate() }

func (p *split) Process(ctx context.Context, step component.Step, f *flowfile.FlowFile) (string, error) {
	total, items, err := p.items(ctx, f.Content())
	if errors.Is(err, jsonpath.ErrNotFound) {
		return "", fmt.Errorf("%s: %w", p.path, err)
	}
	if err != nil {
		return "", err
	}
	set := fragment.NewSet(f, total, 0)
	for item, err := range items {
		if err != nil {
			return "", err
		}
		content, err := newContent(step, p.text(item))
		if err != nil {
			return "", err
		}
		if err := step.Emit(splitRelationship, set.Child(content)); err != nil {
			return "", err
		}
	}
	set.MarkOriginal()
	return component.Original, nil
}

// items checks the content and counts the items, streaming it unless it is small or the path forbids.
func (p *split) items(ctx context.Context, content flowfile.Content) (int, iter.Seq2[jsonpath.Value, error], error) {
	if content.Size() > min(smallContent, p.maxSize) {
		open := func() io.Reader { return asUTF8(stream.Cancellable(ctx, content.Reader())) }
		count, items, err := p.path.Stream(open, p.maxSize)
		switch {
		case errors.Is(err, jsonpath.ErrLimit):
			return 0, nil, fmt.Errorf("max_size: %w", err)
		case !errors.Is(err, errors.ErrUnsupported):
			return count, items, err
		case content.Size() > p.maxSize:
			return 0, nil, fmt.Errorf("%s does not lead to an array by names and indexes alone, so it needs all %d bytes in memory, "+
				"and max_size allows %d", p.path, content.Size(), p.maxSize)
		}
	}
	return p.itemsInMemory(content)
}

func (p *split) itemsInMemory(content flowfile.Content) (count int, items iter.Seq2[jsonpath.Value, error], err error) {
	doc, err := p.parse(content)
	if err != nil {
		return 0, nil, err
	}
	array, err := p.path.Get(doc)
	if err != nil {
		return 0, nil, err
	}
	if array.Kind() != jsonpath.KindArray {
		return 0, nil, fmt.Errorf("%s gives a JSON %v, not an array", p.path, array.Kind())
	}
	for range array.Items() {
		count++
	}
	return count, func(yield func(jsonpath.Value, error) bool) {
		for item := range array.Items() {
			if !yield(item, nil) {
				return
			}
		}
	}, nil
}
