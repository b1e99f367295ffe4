package dibs

import "slices"

var gateTypes = []string{"human", "timer", "ci", "pr", "external_task"}

// CheckGate applies the rules for a gate's metadata: gate_type is human,
// timer, ci, pr or external_task, and a timer has a ready_at. It returns the
// metadata as it is stored, with a timer's ready_at in UTC and whole seconds,
// and when that timer falls due (zero for other gates).
func CheckGate(metadata JSON) (stored JSON, due Time, err *Error) {
	gateType, _ := metadata.GetString("gate_type")
	if !slices.Contains(gateTypes, gateType) {
		return "", 0, Invalid("metadata", "of a gate needs a gate_type, one of %q", gateTypes)
	}
	if gateType != "timer" {
		return metadata, 0, nil
	}
	text, _ := metadata.GetString("ready_at")
	readyAt, parseErr := ParseTime(text)
	if parseErr != nil || IsBlank(text) {
		return "", 0, Invalid("metadata", "of a timer gate needs a ready_at such as \"2027-01-02T15:04:05Z\"")
	}
	whole := readyAt.Std()
	stored = metadata.Merge(JSON(`{"ready_at":"` + whole.Format("2006-01-02T15:04:05") + `+00:00"}`))
	return stored, max(Time(whole.Unix()*1e6), 1), nil
}
