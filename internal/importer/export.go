package importer

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
)

// exportVersion rises when an older dibs would misread an export.
const exportVersion = 1

const pageTasks = 1000

// ExportLine is one line of an export: the header, a task, an agent, or the end.
type ExportLine struct {
	Version    int       `json:"dibs_export,omitzero"`
	Board      string    `json:"board,omitzero"`
	ExportedAt dibs.Time `json:"exported_at,omitzero"`

	Task  *dibs.Detail  `json:"task,omitzero"`
	Agent *dibs.Agent   `json:"agent,omitzero"`
	End   *ExportCounts `json:"end,omitzero"`
}

// ExportCounts ends an export, so that one which was cut short shows.
type ExportCounts struct {
	Tasks  int `json:"tasks"`
	Agents int `json:"agents"`
}

// Export gives put each line for the client's board. It reads page by page,
// so each task is as it was at some moment of the export.
func Export(ctx context.Context, client *dibs.Client, put func(*ExportLine) error) error {
	stats, err := client.Stats(ctx)
	if err != nil {
		return err
	}
	if err := put(&ExportLine{Version: exportVersion, Board: stats.Board, ExportedAt: stats.Now}); err != nil {
		return err
	}
	var counts ExportCounts
	everything := dibs.QueryRequest{WithEdges: true, WithFindings: true, WithHistory: true, WithLapsed: true}
	if err := eachTask(ctx, client, everything, func(t *dibs.Detail) error {
		counts.Tasks++
		return put(&ExportLine{Task: t})
	}); err != nil {
		return err
	}
	known, err := client.ListAgents(ctx, dibs.ListAgentsRequest{IncludeArchived: true})
	if err != nil {
		return err
	}
	for i := range known.Agents {
		if err := put(&ExportLine{Agent: &known.Agents[i]}); err != nil {
			return err
		}
	}
	counts.Agents = len(known.Agents)
	return put(&ExportLine{End: &counts})
}

func eachTask(ctx context.Context, client *dibs.Client, req dibs.QueryRequest, visit func(*dibs.Detail) error) error {
	for req.Limit = pageTasks; ; {
		page, err := client.Query(ctx, req)
		if err != nil {
			return err
		}
		for i := range page.Tasks {
			if err := visit(&page.Tasks[i]); err != nil {
				return err
			}
		}
		if req.Cursor = page.NextCursor; req.Cursor == "" {
			return nil
		}
	}
}

// readExport keeps the order of the file, which was the board's.
func (s *Source) readExport(text []byte) error {
	var end *ExportCounts
	var lastPlace string
	for place, row := range lines(text) {
		var l ExportLine
		var err error
		if lastPlace == "" {
			err = checkHeader(place, row)
		} else if err = decodeLine(place, row, &l, json.RejectUnknownMembers(true)); err == nil {
			switch {
			case end != nil:
				err = faultAt(place, "there is more after the end of the export; import each file by itself")
			case l.Task != nil && l.Agent == nil && l.End == nil:
				err = s.addTask(place, *l.Task)
			case l.Task == nil && l.Agent != nil && l.End == nil:
				err = s.addAgent(place, *l.Agent)
			case l.Task != nil || l.Agent != nil || l.End == nil:
				err = faultAt(place, "a line of an export must have exactly one of task, agent and end")
			}
		}
		if err != nil {
			return err
		}
		end, lastPlace = cmp.Or(l.End, end), place
	}
	if end == nil {
		return faultAt(lastPlace, "the export stops here without its end line, so it was cut short; export again")
	}
	if missing := end.Tasks + end.Agents - len(s.tasks) - len(s.agents); missing > 0 {
		s.lost.add("lines that the export once had", "%s counts %d more tasks and agents than the file holds", lastPlace, missing)
	}
	return nil
}

func checkHeader(place string, row []byte) error {
	var header struct {
		Version int `json:"dibs_export"`
	}
	switch err := decodeLine(place, row, &header); {
	case err != nil:
		return err
	case header.Version < 1:
		return faultAt(place, `an export begins with a line such as {"dibs_export":%d}`, exportVersion)
	case header.Version > exportVersion:
		return faultAt(place, "the export has format %d, and this dibs reads up to %d; use a newer dibs", header.Version, exportVersion)
	}
	return nil
}
