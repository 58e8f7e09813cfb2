package main

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func TestSymmetricModelsAreExact(t *testing.T) {
	acceptance.EachCase(t, "lifted", func(t *testing.T, _ string, f acceptance.Folder) {
		log := check(t, f, "-i model.mln -e evidence.db -logZ "+f.Read("args"), f.Read("exact.result"), 1e-6)
		acceptance.Mentions(t, log, "solved without grounding")
		stated := regexp.MustCompile(`log Z is (\S+), exactly`).FindStringSubmatch(log)
		if stated == nil {
			t.Fatal(log)
		}
		got, _ := strconv.ParseFloat(stated[1], 64)
		want, _ := strconv.ParseFloat(strings.TrimSpace(f.Read("logZ")), 64)
		if !(math.Abs(got-want) < 1e-5) {
			t.Errorf("log Z is %v, want %v", got, want)
		}
	})
}
