package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

func init() {
	register(
		workload{name: "serve", about: "edits and queries of a resident infer, on a million facts", run: func(t *trial) { serveRounds(t, 5_000) }},
		workload{name: "serve-long", about: "its memory over a million requests", run: func(t *trial) { serveRounds(t, 333_334) }},
	)
}

const (
	// Each household has three facts and a block's value: a million facts in all.
	servedHouseholds = 250_000
	servedModel      = `Friends(person,person)
Smokes(person)
Cancer(person)
Job(person,job!)
job = {Cook, Pilot}
1.5 Smokes(x) => Cancer(x)
0.8 Friends(x,y) ^ Smokes(x) => Smokes(y)
0.4 Job(x,Cook) => Smokes(x)
!Friends(x,x).
`
)

// servedCancer sums over the Smokes of A, B and the visitor. The visitor is A's friend and has
// no known job, A and B are each other's, and A is a cook in even households.
func servedCancer(household int) float64 {
	gain := func(holds bool, weight float64) float64 {
		if holds {
			return math.Exp(weight)
		}
		return 1
	}
	ill, total := 0.0, 0.0
	for world := range 8 {
		a, b, visitor := world&1 != 0, world&2 != 0, world&4 != 0
		weight := gain(!a || b, 0.8) * gain(!b || a, 0.8) * gain(!visitor || a, 0.8) * gain(a || household%2 == 1, 0.4)
		weight *= gain(visitor, 0.4) + gain(true, 0.4)
		for _, smokes := range []bool{b, visitor} {
			weight *= gain(true, 1.5) + gain(!smokes, 1.5)
		}
		ill += weight * gain(true, 1.5)
		total += weight * (gain(true, 1.5) + gain(!a, 1.5))
	}
	return ill / total
}

// serveRounds has a new person visit a household, asks about it, and has the visitor leave.
func serveRounds(t *trial, rounds int) {
	t.write("served.mln", servedModel)
	t.generate("served.db", func(w io.Writer) {
		for i := range servedHouseholds {
			fmt.Fprintf(w, "Friends(A%d,B%[1]d)\nFriends(B%[1]d,A%[1]d)\nJob(A%[1]d,%s)\nJob(B%[1]d,Pilot)\n", i, []string{"Cook", "Pilot"}[i%2])
		}
	})
	server := exec.CommandContext(t.ctx, t.binary("infer"), "-serve", "-i", "served.mln", "-e", "served.db", "-q", "Smokes,Cancer")
	server.Dir = t.folder
	requests, err := server.StdinPipe()
	t.check(err)
	defer requests.Close()
	output, err := server.StdoutPipe()
	t.check(err)
	start := time.Now()
	t.check(server.Start())
	replies := json.NewDecoder(bufio.NewReader(output))
	var reply struct {
		Error   string
		Answers []struct{ Probability float64 }
	}
	send := func(format string, args ...any) time.Duration {
		sent := time.Now()
		reply.Answers = nil
		fmt.Fprintf(requests, format+"\n", args...)
		t.check(replies.Decode(&reply))
		if reply.Error != "" {
			t.failf("%s", reply.Error)
		}
		return time.Since(sent)
	}
	t.notef("loading takes %s", spellDuration(send("{}")))

	var times []time.Duration
	peakHalfway, random := 0.0, rand.New(rand.NewPCG(1, 1))
	for round := range rounds {
		household := random.IntN(servedHouseholds)
		edit := send(`{"set": ["Friends(Visitor%d,A%d)"]}`, round, household)
		times = append(times, edit+send(`{"query": ["Cancer(A%d)"]}`, household))
		if want := servedCancer(household); len(reply.Answers) != 1 || math.Abs(reply.Answers[0].Probability-want) > 1e-9 {
			t.failf("round %d gives %v, want %v", round, reply.Answers, want)
		}
		send(`{"unset": ["Friends(Visitor%d,A%d)"]}`, round, household)
		if round == rounds/2 {
			peakHalfway = peakSoFar(server.Process)
		}
	}
	peak := peakSoFar(server.Process)
	t.check(requests.Close())
	t.check(server.Wait())
	t.ours.add(cost{Wall: time.Since(start), CPU: server.ProcessState.UserTime() + server.ProcessState.SystemTime(), PeakBytes: peak})
	slices.Sort(times)
	t.expect(times[rounds/2] < time.Millisecond, "an edit and a query take %v at the median (goal 1 ms), %v at the 99th percentile, and %v at most",
		times[rounds/2], times[rounds*99/100], times[rounds-1])
	t.expect(peak <= 1.25*peakHalfway, "peak memory is %.0f MB after %d requests, and was %.0f MB halfway", peak/1e6, 3*rounds, peakHalfway/1e6)
}

// peakSoFar returns the most memory that a running process has held, or 0 where the system does not tell.
func peakSoFar(process *os.Process) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return 1024 * kilobytes
}
