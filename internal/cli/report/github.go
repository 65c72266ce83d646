package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

var (
	githubLevels   = map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Note: "notice"}
	githubMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeGitHub writes the workflow commands from which GitHub Actions makes annotations.
func (r *Report) writeGitHub(out *bufio.Writer) {
	for i := range r.Findings {
		f := &r.Findings[i]
		fmt.Fprintf(out, "::%s ", githubLevels[f.Severity])
		if path := f.path(); path != "" {
			fmt.Fprintf(out, "file=%s,line=%d,", githubProperty.Replace(text.Printable(path)), f.Line)
			if f.Column > 0 {
				fmt.Fprintf(out, "col=%d,", f.Column)
			}
		}
		fmt.Fprintf(out, "title=%s::%s\n", f.Check, githubMessage.Replace(f.Plain()))
	}
	fmt.Fprintln(out, strings.Join(slices.Concat(r.heading(), []string{r.totals()}, r.remarks()), "\n"))
}
