package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/text"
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

// Progress keeps one line of a terminal up to date, and writes nothing elsewhere. It is safe for concurrent use.
type Progress struct {
	out   io.Writer
	mu    sync.Mutex
	shown time.Time
}

// NewProgress returns a line on out.
func NewProgress(out io.Writer) *Progress {
	if !takesControlCodes(out) {
		out = io.Discard
	}
	return &Progress{out: out}
}

// Show replaces the line, unless it has only just been written.
func (p *Progress) Show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.shown) < progressInterval {
		return
	}
	p.shown = time.Now()
	fmt.Fprint(p.out, clearLine, text.Printable(line))
}

// Clear removes the line.
func (p *Progress) Clear() { fmt.Fprint(p.out, clearLine) }
