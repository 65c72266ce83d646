package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/crdguard/crdguard/internal/cli/report"
)

type colorMode string

const (
	colorAuto   colorMode = "auto"
	colorAlways colorMode = "always"
)

func (m colorMode) palette(out io.Writer) report.Palette {
	return m == colorAlways || m == colorAuto && report.Palette(os.Getenv("NO_COLOR") == "" && takesControlCodes(out))
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func takesControlCodes(out io.Writer) bool { return isTerminal(out) && os.Getenv("TERM") != "dumb" }

const (
	progressInterval = 100 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// progress keeps one line of a terminal up to date.
type progress struct {
	out   io.Writer
	mu    sync.Mutex
	shown time.Time
}

func newProgress(out io.Writer) *progress {
	if !takesControlCodes(out) {
		out = io.Discard
	}
	return &progress{out: out}
}

func (p *progress) show(crds, total, objects int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.shown) < progressInterval {
		return
	}
	p.shown = time.Now()
	of := ""
	if total > 0 {
		of = fmt.Sprintf(" of %d", total)
	}
	fmt.Fprintf(p.out, "%sAudited %d%s CRDs and %s", clearLine, crds, of, report.Count(int(objects), "stored object"))
}

func (p *progress) clear() { fmt.Fprint(p.out, clearLine) }
