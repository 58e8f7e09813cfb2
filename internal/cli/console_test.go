package cli

import (
	"strings"
	"testing"
)

func TestProgress(t *testing.T) {
	run := func(adjust func(*console), quiet bool) string {
		var stderr strings.Builder
		c := newConsole(nil, &stderr)
		adjust(c)
		log := c.log(quiet)
		log.Step("counting", 3, 10)
		log.Notef("halfway")
		log.Step("sampling", 7, 0)
		log.Step("sampling", 9, 9)
		return stderr.String()
	}
	long := func(c *console) { c.interval = 0 }
	if got := run(func(*console) {}, false); got != "halfway\n" {
		t.Errorf("a short run printed %q", got)
	}
	if got := run(long, true); got != "" {
		t.Errorf("a quiet run printed %q", got)
	}
	if got := run(long, false); !strings.HasPrefix(got, "counting: 3 of 10 (") || strings.Count(got, "\n") != 3 {
		t.Errorf("a long run printed %q", got)
	}
	got := run(func(c *console) { c.interval, c.terminal = 0, true }, false)
	if !strings.Contains(got, "3/10") || !strings.Contains(got, " \rhalfway\n") || !strings.HasSuffix(got, " \r") {
		t.Errorf("a terminal got %q", got)
	}
}
