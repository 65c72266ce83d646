package report

import (
	"fmt"
	"time"

	"github.com/crdguard/crdguard/internal/core/text"
)

// Cluster says which cluster a report is about. What could not be found out is empty.
type Cluster struct {
	// Context is empty for the cluster of the pod that crdguard runs in.
	Context string `json:"context,omitempty"`
	Server  string `json:"server,omitempty"`
	// Version is the API server's own, and Release the one that crdguard reviewed as.
	Version string `json:"version,omitempty"`
	Release string `json:"release,omitempty"`
}

// heading says which clusters were read and when, one printable line each. A report on files has none.
func (r *Report) heading() []string {
	if len(r.Clusters) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("Reported by crdguard %s at %s.", r.Version, r.Time.Format(time.RFC3339))}
	for _, cluster := range r.Clusters {
		state := "not reached"
		if cluster.Release != "" {
			state = joinWords(" ", "Kubernetes", cluster.Version) + ", reviewed as " + cluster.Release
		}
		lines = append(lines, text.Printable(fmt.Sprintf("Cluster %s: %s.", joinWords(" at ", cluster.Context, cluster.Server), state)))
	}
	return lines
}
