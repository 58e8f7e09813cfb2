// Command bench times freshly built binaries on whole workloads, checks their
// answers, and prints each figure beside its goal:
//
//	go run ./bench                  # everything
//	go run ./bench -list
//	go run ./bench uwcse-g 'csv*'
//
// If ALCHEMY_BIN names the folder of Alchemy's binaries, those run too, and the
// ratio of the times is printed.
//
// Each area registers its workloads from a file of its own:
//
//	func init() {
//		register(workload{
//			name:  "voting-d",
//			about: "discriminative weights for the voting records",
//			data:  "mln/voting",
//			goal:  goal{wall: time.Second, speedup: 100},
//			run: func(t *trial) {
//				args := []string{"-d", "-i", t.data("voting.mln"), "-t", t.data("voting-train.db"), "-ne", "Democrat"}
//				t.time("learnwts", append(args, "-o", "out.mln")...)
//				if worst := weightError(t.path("out.mln"), t.data("exact-d.mln")); worst > 0.01 {
//					t.failf("a weight is off by %g", worst)
//				}
//				t.peer("learnwts", append(args, "-o", "peer.mln")...)
//			},
//		})
//	}
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/cli"
)

// workload is one benchmark.
type workload struct {
	name, about string
	// data is a folder of other people's data, relative to -data. The workload
	// is skipped if it is absent.
	data string
	goal goal
	// run prepares inputs, times binaries and checks their answers.
	run func(t *trial)
}

// goal is what a workload should reach. A zero field sets no goal.
type goal struct {
	wall time.Duration
	// bytes bounds the peak resident memory.
	bytes float64
	// speedup is the peer's wall time over ours.
	speedup float64
}

var workloads []workload

func register(more ...workload) { workloads = append(workloads, more...) }

// settings holds what all trials of one run share.
type settings struct {
	root, scratch, dataRoot, peerFolder string
	peerSeconds                         float64
	list, keep, strict                  bool
	built                               map[string]bool
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == launchFlag {
		os.Exit(launch(os.Args[2:]))
	}
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "*")
	}
	s := &settings{peerFolder: os.Getenv("ALCHEMY_BIN"), peerSeconds: 300, built: map[string]bool{}}
	cli.Main(cli.Command{
		Name:     "bench",
		Summary:  "time the binaries on whole workloads and check their answers",
		Details:  "A name may hold the wildcards * and ?. ALCHEMY_BIN names the folder of Alchemy's binaries, to time them too.",
		Examples: []string{"go run ./bench 'uwcse-*'"},
		Args:     cli.Args{Usage: "[NAME...]", Max: cli.Many},
		Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
			cli.Switch(&s.list, "list", "list the workloads and their goals"),
			cli.String(&s.dataRoot, "data", "find third-party data in `FOLDER` (default ../shared/data, from the checkout)"),
			cli.Float(&s.peerSeconds, "peerSeconds", "stop each run of the peer after `N` seconds").Positive(),
			cli.Switch(&s.keep, "keep", "keep the scratch folder"),
			cli.Switch(&s.strict, "strict", "fail on a missed goal, not only on a wrong answer"),
		}}},
		Run: s.run,
	})
}

func (s *settings) run(ctx context.Context, env *cli.Env) error {
	chosen, err := choose(workloads, env.Args)
	if err != nil {
		return err
	}
	if s.list {
		printList(env.Stdout, chosen)
		return nil
	}
	if err := s.locate(ctx); err != nil {
		return err
	}
	if s.keep {
		env.Log.Notef("Files are kept in %s.", s.scratch)
	} else {
		defer os.RemoveAll(s.scratch)
	}
	fmt.Fprintf(env.Stdout, "%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	printHeader(env.Stdout)
	var failures []error
	for _, w := range chosen {
		t := s.try(ctx, w)
		if err := ctx.Err(); err != nil {
			return err
		}
		t.print(env.Stdout)
		if t.failure != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.name, t.failure))
		} else if s.strict && len(t.misses()) > 0 {
			failures = append(failures, fmt.Errorf("%s missed its goal", w.name))
		}
	}
	return errors.Join(failures...)
}

// locate makes every folder absolute, since programs run in scratch folders.
func (s *settings) locate(ctx context.Context) error {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("cannot find the checkout: %w", err)
	}
	s.root = filepath.Dir(strings.TrimSpace(string(module)))
	if s.dataRoot == "" {
		s.dataRoot = filepath.Join(s.root, "..", "shared", "data")
	}
	if s.dataRoot, err = filepath.Abs(s.dataRoot); err != nil {
		return err
	}
	if s.peerFolder != "" {
		if s.peerFolder, err = filepath.Abs(s.peerFolder); err != nil {
			return err
		}
	}
	s.scratch, err = os.MkdirTemp("", "athanor-bench-")
	return err
}

// choose returns the workloads that match the patterns, in the patterns' order.
func choose(all []workload, patterns []string) ([]workload, error) {
	if len(patterns) == 0 {
		return all, nil
	}
	var chosen []workload
	for _, pattern := range patterns {
		found := false
		for _, w := range all {
			matches, _ := path.Match(pattern, w.name)
			found = found || matches
			if matches && !slices.ContainsFunc(chosen, func(c workload) bool { return c.name == w.name }) {
				chosen = append(chosen, w)
			}
		}
		if !found {
			return nil, fmt.Errorf("no workload is named %s; -list shows them", pattern)
		}
	}
	return chosen, nil
}
