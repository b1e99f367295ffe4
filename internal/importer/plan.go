package importer

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
)

// planFile is the body of a task_plan, with its tasks still to be read.
type planFile struct {
	args.Envelope
	Tasks []planItem `json:"tasks"`
}

type planItem struct {
	text jsontext.Value
	end  int64 // its offset in the file
}

func (item *planItem) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	text, err := dec.ReadValue()
	item.text, item.end = text.Clone(), dec.InputOffset()
	return err
}

// lineCounter turns rising offsets into places.
type lineCounter struct {
	text           []byte
	offset, breaks int
}

func (c *lineCounter) placeAt(offset int64) string {
	next := min(int(offset), len(c.text))
	c.breaks += bytes.Count(c.text[c.offset:next], []byte("\n"))
	c.offset = next
	return line(c.breaks + 1)
}

func (s *Source) readPlan(text []byte) error {
	var file planFile
	counter := lineCounter{text: text}
	if err := json.Unmarshal(text, &file, json.RejectUnknownMembers(true)); err != nil {
		return faultAt(counter.placeAt(offsetOf(err, text)), "%s", explain(err))
	}
	if len(file.Tasks) == 0 {
		return faultAt(line(1), "a plan needs a list of tasks")
	}
	tasks, places := make([]dibs.PlanTask, len(file.Tasks)), make([]string, len(file.Tasks))
	nameByRef := map[string]string{}
	for i, item := range file.Tasks {
		t, place := &tasks[i], counter.placeAt(item.end-int64(len(item.text)))
		if err := args.Decode(item.text, args.Native, t); err != nil {
			return faultAt(place, "in tasks[%d], %s", i, err.Message)
		}
		if err := check(place, &dibs.PlanRequest{Tasks: tasks[i : i+1]}, 0); err != nil {
			return err
		}
		if nameByRef[t.Ref] != "" {
			return faultAt(place, "the ref %q is used twice", t.Ref)
		}
		if err := s.addTask(place, plannedTask(t, file.Agent)); err != nil {
			return err
		}
		places[i], nameByRef[t.Ref] = place, nameOf(cmp.Or(t.Key, t.Ref))
	}
	for i, t := range tasks {
		var err error
		link := func(ref string, edgeType dibs.EdgeType) {
			from := cmp.Or(nameByRef[ref], ref)
			if !s.has(from) {
				s.outside = append(s.outside, outsider{from, places[i]})
			}
			err = cmp.Or(err, s.addEdge(places[i], dibs.Edge{FromTaskID: from, ToTaskID: nameByRef[t.Ref], Type: edgeType, CreatedBy: file.Agent}))
		}
		if t.ParentTaskID != "" {
			link(t.ParentTaskID, dibs.EdgeParentChild)
		}
		for _, ref := range t.DependsOn {
			link(ref, dibs.EdgeBlocks)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func offsetOf(err error, text []byte) int64 {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return int64(len(bytes.TrimRight(text, " \t\r\n")))
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return broken.ByteOffset
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return wrong.ByteOffset
	}
	return 0
}

func plannedTask(p *dibs.PlanTask, agent string) dibs.Detail {
	t := named(cmp.Or(p.Key, p.Ref))
	t.Title, t.Description, t.Tags, t.Metadata, t.TaskType = p.Title, p.Description, p.Tags, p.Metadata, p.TaskType
	t.Priority, t.Paths, t.MaxAttempts, t.CreatedBy = p.Priority, p.Paths, p.MaxAttempts, agent
	return t
}
