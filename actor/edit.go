package actor

import (
	"cmp"
	"slices"
	"unique"

	"github.com/dibs/dibs"
)

// Create returns the first state of a task. The request has passed its checks.
func Create(id string, from From, req *dibs.CreateRequest) *State {
	record := &Record{
		ID: id, Key: req.Key, Title: req.Title, Description: req.Description,
		Status: dibs.StatusOpen, Type: cmp.Or(req.TaskType, dibs.TypeTask), Tags: req.Tags, Metadata: req.Metadata,
		CreatedBy: from.Agent, CreatedAt: from.Now, UpdatedAt: from.Now,
		Priority: int32(req.Priority), MaxAttempts: int32(cmp.Or(req.MaxAttempts, dibs.DefaultMaxAttempts)),
		Blanks: req.Blanks & (dibs.BlankDescription | dibs.BlankMetadata),
	}
	if record.setPaths(req.Paths, from.Anchors); req.ActiveForm != "" {
		record.setActiveForm(req.ActiveForm)
	}
	if record.Type == dibs.TypeGate {
		record.Metadata, record.Due, _ = dibs.CheckGate(record.Metadata)
	}
	record.ShareText()
	return &State{Record: record}
}

// ShareText makes a record that is not yet published share the words that
// recur from task to task with the other records.
func (r *Record) ShareText() {
	r.Status = sharedConstant(r.Status, dibs.StatusOpen, dibs.StatusCompleted, dibs.StatusCancelled)
	r.Type = sharedConstant(r.Type, dibs.TypeTask, dibs.TypeEpic, dibs.TypeGate)
	r.CreatedBy = unique.Make(r.CreatedBy).Value()
}

func sharedConstant[T ~string](value T, constants ...T) T {
	if i := slices.Index(constants, value); i >= 0 {
		return constants[i]
	}
	return value
}

// Edit changes the record as an update asks. Edges are not the actor's to change.
type Edit struct {
	From
	*dibs.UpdateRequest

	// Obstacle is what stands in the way outside this task, such as a cycle.
	// A void token and an old stamp come first.
	Obstacle *dibs.Error
}

func (m *Edit) apply(s *State) (*State, *dibs.Error) {
	if err := m.refusal(s); err != nil {
		return nil, err
	}
	next := s.revise(m.Now)
	m.erase(next.Record)
	m.set(next.Record)
	if m.Parked != nil && *m.Parked {
		next.Park(&dibs.Parking{Agent: m.Agent, Reason: m.Reason})
	} else if m.Parked != nil && (s.IsParked() || s.OutOfAttempts()) {
		next.Attempts = 0
		next.Park(nil)
	}
	if size := len(next.Metadata); size > dibs.MaxMetadataBytes {
		return nil, dibs.Errorf(dibs.ErrTooLarge, "metadata would have %d bytes; the limit is %d", size, dibs.MaxMetadataBytes)
	}
	if count := len(next.Tags); count > dibs.MaxTags {
		return nil, dibs.Errorf(dibs.ErrTooLarge, "tags would have %d items; the limit is %d", count, dibs.MaxTags)
	}
	if next.Type == dibs.TypeGate {
		var err *dibs.Error
		if next.Metadata, next.Due, err = dibs.CheckGate(next.Metadata); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func (m *Edit) refusal(s *State) *dibs.Error {
	if m.Token != "" && s.ClaimWith(ParseToken(m.Token)) == nil {
		return s.errLost(s.Holder())
	}
	if m.HeedTokens {
		if err := s.errGuarded(); err != nil {
			return err
		}
	}
	if m.ExpectedUpdatedAt != 0 && m.ExpectedUpdatedAt != s.UpdatedAt {
		err := s.refuse(dibs.ErrVersionConflict,
			"the task's updated_at is now "+s.UpdatedAt.String()+"; read it again and redo your change")
		err.CurrentUpdatedAt = s.UpdatedAt
		return err
	}
	if m.TaskType != "" && m.TaskType != s.Type {
		return dibs.Invalid("task_type", "never changes, and this task's is %q", s.Type)
	}
	return m.Obstacle
}

func (m *Edit) erase(r *Record) {
	for _, field := range m.Clear {
		switch field {
		case dibs.FieldDescription:
			r.Description = ""
			r.Blanks &^= dibs.BlankDescription
		case dibs.FieldTags:
			r.Tags = nil
		case dibs.FieldMetadata:
			r.Metadata = ""
			r.Blanks &^= dibs.BlankMetadata
		case dibs.FieldPaths:
			r.setPaths(nil, false)
		case dibs.FieldKey:
			r.Key = ""
		}
	}
}

func (m *Edit) set(r *Record) {
	if !dibs.IsBlank(m.Title) || m.Blanks&dibs.BlankTitle != 0 {
		r.Title = m.Title
	}
	if !dibs.IsBlank(m.Description) || m.Blanks&dibs.BlankDescription != 0 {
		r.Description = m.Description
		r.Blanks = r.Blanks&^dibs.BlankDescription | m.Blanks&dibs.BlankDescription
	}
	if len(m.Tags) > 0 {
		r.Tags = m.Tags
	}
	if len(m.AddTags)+len(m.RemoveTags) > 0 {
		r.Tags = slices.DeleteFunc(slices.Clone(r.Tags), func(tag string) bool { return slices.Contains(m.RemoveTags, tag) })
		for _, tag := range m.AddTags {
			if !slices.Contains(r.Tags, tag) {
				r.Tags = append(r.Tags, tag)
			}
		}
	}
	r.Metadata = r.Metadata.Merge(m.Metadata)
	if m.Priority != nil {
		r.Priority = int32(*m.Priority)
	}
	if len(m.Paths) > 0 {
		r.setPaths(m.Paths, false)
	}
	r.MaxAttempts = cmp.Or(int32(m.MaxAttempts), r.MaxAttempts)
	r.Key = cmp.Or(m.Key, r.Key)
}

// Note adds a finding. It leaves the stamp alone.
type Note struct{ Finding dibs.Finding }

func (m *Note) apply(s *State) (*State, *dibs.Error) {
	if len(s.Findings) >= dibs.MaxFindings {
		return nil, dibs.Errorf(dibs.ErrTooLarge, "the task has %d findings, which is the limit", dibs.MaxFindings)
	}
	next, record := s.draft(), *s.Record
	record.Findings = append(record.Findings, m.Finding)
	next.Record = &record
	return next, nil
}
