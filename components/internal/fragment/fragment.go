// Package fragment gives the children of a split the attributes by which MergeContent reunites them.
package fragment

import (
	"strconv"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/flowfile"
)

// The attributes.
const (
	Identifier       = "fragment.identifier"
	Index            = "fragment.index"
	Count            = "fragment.count"
	OriginalFilename = "segment.original.filename"
)

// Writes documents the attributes, for a splitter that counts from firstIndex.
func Writes(firstIndex int) []component.Written {
	return []component.Written{
		{Name: Identifier, Doc: "The same for all pieces of one input, and set on the original too."},
		{Name: Count, Doc: "How many pieces were sent. Set on the original too."},
		{Name: Index, Doc: "The piece's place, from " + strconv.Itoa(firstIndex) + "."},
		{Name: OriginalFilename, Doc: "The input's `filename`."},
	}
}

// Concurrency declares the setting for a splitter's [component.Spec.Concurrency].
func Concurrency(field *int) component.Setting {
	return component.Setting{Name: "concurrency", Value: component.Int(field, 1, 10_000), Default: "1",
		Doc: "Most workers that take one input's pieces through the flow. Above 1, idle workers are borrowed, and the pieces lose their order."}
}

// Set is the children of one input.
type Set struct {
	original                    *flowfile.FlowFile
	identifier, count, filename string
	next                        int
}

// NewSet begins a set of count children.
func NewSet(original *flowfile.FlowFile, count, firstIndex int) *Set {
	filename, _ := original.Get(flowfile.Filename)
	return &Set{original, flowfile.NewID().String(), strconv.Itoa(count), filename, firstIndex}
}

// Child returns the next child.
func (s *Set) Child(content flowfile.Content) *flowfile.FlowFile {
	child := s.original.Child(content)
	child.Set(Identifier, s.identifier)
	child.Set(Count, s.count)
	child.Set(OriginalFilename, s.filename)
	child.Set(Index, strconv.Itoa(s.next))
	s.next++
	return child
}

// MarkOriginal gives the input the set's identifier and count.
func (s *Set) MarkOriginal() {
	s.original.Set(Identifier, s.identifier)
	s.original.Set(Count, s.count)
}
