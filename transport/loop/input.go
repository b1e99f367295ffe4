package loop

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
)

// The limits of looprig, all inclusive.
const (
	maxArgumentBytes    = 64 << 10
	maxLabelBytes       = 512 // a subject or an active form
	maxDescriptionBytes = 16 << 10
	maxMetadataBytes    = 16 << 10 // as sent, and again when canonical
	maxBlockers         = 128      // in one list, and of one task
	maxTasks            = 256
	maxGraphBytes       = 2 << 20
)

type createInput struct {
	Subject     string         `json:"subject" required:"true" doc:"A brief title"`
	Description string         `json:"description" required:"true" doc:"What has to be done"`
	ActiveForm  string         `json:"activeForm" doc:"A label for while it is in progress, such as Writing docs"`
	BlockedBy   []string       `json:"blockedBy" doc:"Ids of tasks that must be completed before it can start"`
	Metadata    jsontext.Value `json:"metadata" doc:"Any object"`
}

func (in *createInput) normalize() bool {
	return !dibs.IsBlank(in.Subject) && !dibs.IsBlank(in.Description) && textFits(&in.Subject, &in.Description, &in.ActiveForm) &&
		normalizeIDs(in.BlockedBy) && normalizeMetadata(&in.Metadata)
}

type updateInput struct {
	TaskID          string         `json:"taskId" required:"true"`
	Subject         *string        `json:"subject"`
	Description     *string        `json:"description"`
	ActiveForm      *string        `json:"activeForm" doc:"Empty text clears it"`
	Status          *string        `json:"status" enum:"pending,in_progress,completed,deleted" doc:"in_progress needs every blocker completed; deleted removes the task"`
	AddBlockedBy    []string       `json:"addBlockedBy" doc:"Ids of tasks to wait for"`
	RemoveBlockedBy []string       `json:"removeBlockedBy" doc:"Ids of tasks to wait for no longer"`
	Metadata        jsontext.Value `json:"metadata" doc:"Replaces the whole object; {} removes it"`
}

// statuses are spelled as the stages are.
var statuses = []dibs.Stage{dibs.StagePending, dibs.StageInProgress, dibs.StageCompleted, dibs.StageDeleted}

func (in *updateInput) normalize() bool {
	return normalizeID(&in.TaskID) && textFits(in.Subject, in.Description, in.ActiveForm) &&
		(in.Status == nil || slices.Contains(statuses, dibs.Stage(*in.Status))) &&
		normalizeIDs(in.AddBlockedBy) && normalizeIDs(in.RemoveBlockedBy) && normalizeMetadata(&in.Metadata)
}

type getInput struct {
	TaskID string `json:"taskId" required:"true"`
}

func (in *getInput) normalize() bool { return normalizeID(&in.TaskID) }

type listInput struct{}

func (*listInput) normalize() bool { return true }

func decodeStrictly(arguments []byte, in input) bool {
	// The first look is for a byte-order mark, which args would skip.
	return len(arguments) <= maxArgumentBytes && jsontext.Value(arguments).Kind() == '{' && args.Decode(arguments, 0, in) == nil
}

func textFits(subject, description, activeForm *string) bool {
	fits := func(text *string, limit int) bool { return text == nil || len(*text) <= limit }
	return fits(subject, maxLabelBytes) && fits(description, maxDescriptionBytes) && fits(activeForm, maxLabelBytes)
}

func normalizeID(id *string) bool {
	valid := dibs.IsUUID(*id) && *id != uuid.Nil.String()
	*id = strings.ToLower(*id)
	return valid
}

func normalizeIDs(ids []string) bool {
	for i := range ids {
		if i == maxBlockers || !normalizeID(&ids[i]) || slices.Contains(ids[:i], ids[i]) {
			return false
		}
	}
	return true
}

// normalizeMetadata makes it canonical: what encoding/json writes for a tree of
// maps whose numbers are kept as text.
func normalizeMetadata(metadata *jsontext.Value) bool {
	if *metadata == nil {
		return true
	}
	if len(*metadata) > maxMetadataBytes || dibs.JSON(*metadata).CheckObject() != nil {
		return false
	}
	var tree any
	decoder := jsonv1.NewDecoder(bytes.NewReader(*metadata))
	decoder.UseNumber()
	err := decoder.Decode(&tree)
	if err == nil {
		*metadata, err = jsonv1.Marshal(tree)
	}
	return err == nil
}
