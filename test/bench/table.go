package main

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

const mebibyte = 1 << 20

// target is what a workload should reach. A zero field sets no aim.
type target struct {
	speedUp   float64
	peakBytes int64
	// growth is the most that the time may be, as a multiple of the peer's.
	growth float64
	// orBusyServer takes busy cores in place of the speed-up, which the API server's cores then limit.
	orBusyServer bool
}

// busyShare is the share of the machine's cores from which the API server counts as busy. etcd and the client need the rest.
const busyShare = 0.7

// The table is Markdown, so that it can go into the docs as it is.
const rowFormat = "| %-24s | %8s | %8s | %8s | %-16s | %9s | %9s | %8s | %-22s |\n"

func printHeader(runs int) {
	fmt.Printf("Median of %d runs. Speed-up is the peer's time over crdguard's.\n\n", runs)
	fmt.Printf(rowFormat, "Workload", "Time", "CPU", "Peak", "Peer", "Peer time", "Peer peak", "Speed-up", "Target")
	fmt.Printf(rowFormat, "---", "--:", "--:", "--:", "---", "--:", "--:", "--:", "---")
}

func printNotRun(w workload, reason error) {
	fmt.Printf(rowFormat, w.name, "", "", "", "", "", "", "", "not run: "+reason.Error())
}

func printRow(w workload, results []sample) {
	ours := results[0]
	var peerTime, peerPeak, ratio string
	var speedUp float64
	if len(results) > 1 {
		peer := results[1]
		speedUp = peer.Wall.Seconds() / ours.Wall.Seconds()
		peerTime, peerPeak, ratio = formatTime(peer.Wall), formatBytes(peer.PeakBytes), fmt.Sprintf("%.2fx", speedUp)
	}
	fmt.Printf(rowFormat, w.name, formatTime(ours.Wall), formatTime(ours.CPU), formatBytes(ours.PeakBytes),
		w.peer, peerTime, peerPeak, ratio, w.target.verdict(speedUp, ours))
	if ours.ServerCPU > 0 {
		cores := func(s sample) string { return fmt.Sprintf("%.2f cores", s.serverCores()) }
		peer := results[len(results)-1]
		fmt.Printf(rowFormat, "its API server", cores(ours), formatTime(ours.ServerCPU), "", w.peer, cores(peer), "", "", "")
	}
}

func (s sample) serverCores() float64 { return s.ServerCPU.Seconds() / s.Wall.Seconds() }

func (t target) verdict(speedUp float64, ours sample) string {
	var aims []string
	met := true
	if t.speedUp > 0 {
		aims, met = append(aims, fmt.Sprintf("%.2gx", t.speedUp)), speedUp >= t.speedUp
	}
	if t.growth > 0 {
		aims, met = append(aims, fmt.Sprintf("%.1f of %g times", 1/speedUp, t.growth)), 1/speedUp <= t.growth
	}
	if t.orBusyServer {
		aims[0] += " or a busy server"
		met = met || ours.serverCores() >= busyShare*float64(runtime.NumCPU())
	}
	if t.peakBytes > 0 {
		aims, met = append(aims, formatBytes(t.peakBytes)), met && ours.PeakBytes <= t.peakBytes
	}
	switch {
	case len(aims) == 0:
		return ""
	case met:
		return strings.Join(aims, ", ") + ": met"
	default:
		return strings.Join(aims, ", ") + ": MISSED"
	}
}

func formatTime(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func formatBytes(n int64) string { return fmt.Sprintf("%d MiB", (n+mebibyte/2)/mebibyte) }
