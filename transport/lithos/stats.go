package lithos

import (
	"context"

	"github.com/dibs/dibs"
)

type statsAnswer struct {
	Agents        int `json:"agents"`
	ActiveTasks   int `json:"active_tasks"`
	OpenClaims    int `json:"open_claims"`
	ExpiredClaims int `json:"expired_claims"`

	// Dashboards expect the figures of the knowledge half. These are those of an empty one.
	Documents          int       `json:"documents"`
	ChromaChunkCount   int       `json:"chroma_chunk_count"`
	Tags               int       `json:"tags"`
	DuplicateURLs      int       `json:"duplicate_urls"`
	TantivyDocCount    int       `json:"tantivy_doc_count"`
	UnresolvedLinks    int       `json:"unresolved_links"`
	ExpiredDocs        int       `json:"expired_docs"`
	GraphNodeCount     int       `json:"graph_node_count"`
	GraphEdgeCount     int       `json:"graph_edge_count"`
	IndexDriftDetected bool      `json:"index_drift_detected"`
	TantivyLastUpdated dibs.Time `json:"tantivy_last_updated"`
	ChromaLastUpdated  dibs.Time `json:"chroma_last_updated"`
}

func stats(ctx context.Context, client *dibs.Client, _ *struct{}) (any, error) {
	s, err := client.Stats(ctx)
	if err != nil {
		return nil, err
	}
	return &statsAnswer{Agents: s.Agents, ActiveTasks: s.Open, OpenClaims: s.LiveClaims, ExpiredClaims: s.LapsedClaims}, nil
}
