// Command bench times crdguard's commands, each beside its peer where it has
// one, and then runs the Go benchmarks. docs/development.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/test/controlplane"
)

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 5, "how often to time each command, after one run to warm up")
	list := flag.Bool("list", false, "list the workloads and stop")
	keep := flag.Bool("keep", false, "keep the generated inputs and print each command, for profiling")
	child := flag.Bool(childFlag, false, "internal: time the command that follows")
	rewrite := flag.String(rewriteFlag, "", "internal: rewrite the routes in the cluster of this kubeconfig, one by one")
	flag.Usage = func() {
		log.Print("usage: bench [flags] [WORKLOAD or pattern such as 'check-*' ...]")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *child:
		err = timeChild(ctx, flag.Args())
	case *rewrite != "":
		err = rewriteOneByOne(ctx, *rewrite)
	case *list:
		fmt.Println(strings.Join(names(), "\n"))
	default:
		err = run(ctx, flag.Args(), *runs, *keep)
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func names() []string {
	var all []string
	for _, w := range workloads {
		all = append(all, w.name)
	}
	for _, s := range suites {
		all = append(all, s.name)
	}
	return all
}

func matches(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return matched && err == nil
}

func run(ctx context.Context, patterns []string, runs int, keep bool) error {
	if runs < 1 {
		return errors.New("-runs must be 1 or more")
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(names(), func(name string) bool { return matches(pattern, name) }) {
			return fmt.Errorf("no workload is called %q; there are:\n%s", pattern, strings.Join(names(), "\n"))
		}
	}
	chosen := func(name string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
	}

	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	commands := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !chosen(w.name) })
	if len(commands) > 0 {
		if err := timeWorkloads(ctx, commands, runs, keep); err != nil {
			return err
		}
	}
	for _, s := range suites {
		if chosen(s.name) {
			if err := s.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

func timeWorkloads(ctx context.Context, chosen []workload, runs int, keep bool) error {
	in, err := newInputs()
	if err != nil {
		return err
	}
	defer in.close(keep)

	printHeader(runs)
	for _, w := range chosen {
		results, err := w.measure(ctx, in, runs, keep)
		switch {
		case errors.Is(err, controlplane.ErrNoCorpus):
			printNotRun(w, err)
		case err != nil:
			return fmt.Errorf("%s: %w", w.name, err)
		default:
			printRow(w, results)
		}
	}
	return nil
}
