package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/logic"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"show":  func() { cli.Main(show()) },
		"tools": func() { cli.Main(tools()) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}

func Example() {
	var (
		names []string
		times = 1
	)
	cli.Command{
		Name:    "greet",
		Summary: "say hello",
		Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
			cli.List(&names, "to", "greet these `NAMES`").Required(),
			cli.Int(&times, "times", "repeat `N` times").AtLeast(1).Alias("n"),
		}}},
		Run: func(_ context.Context, env *cli.Env) error {
			fmt.Fprintln(env.Stdout, strings.Repeat("hello ", times), names, env.Given("times"))
			return nil
		},
	}.Execute(context.Background(), []string{"-to", "A,B", "-times", "9", "--n=02"}, os.Stdout, os.Stderr)
	// Output: hello hello  [A B] true
}

// show prints the flags that were given.
func show() cli.Command {
	var (
		query, format = "", "text"
		list          []string
		lazy          bool
		steps         = 1000
		seed          uint64
		small         int32
		priors        = []float64{0.5, 2}
	)
	return cli.Command{
		Name: "show", Summary: "print the settings", Examples: []string{"show -lazy 1"},
		Groups: []cli.Group{{Title: "Query", Flags: []*cli.Flag{
			cli.String(&query, "q", "ask for `ATOMS`"),
			cli.List(&list, "ne", "learn these `PREDICATES`"),
			cli.Choice(&format, "format", "write as `KIND`", "text", "tsv"),
		}}, {Title: "Sampling", Flags: append(cli.IgnoredFlags("memLimit", "periodic"),
			cli.Switch(&lazy, "lazy", "ground late"),
			cli.Int(&steps, "maxSteps", "stop after `N` steps, however far the chains still are from agreeing").AtLeast(1).Alias("mcmcMaxSteps"),
			cli.Int(&seed, "seed", "start from `N`"),
			cli.Int(&small, "small", "").Hidden(),
			cli.Floats(&priors, "prior", "try these `NUMBERS`").Positive(),
			cli.Splice("infer", "more `FLAGS`"),
			cli.Refused("hybrid", "hybrid models are not supported"),
		)}},
		Run: func(_ context.Context, env *cli.Env) error {
			var given []string
			for _, setting := range [][2]any{
				{"q", query}, {"ne", list}, {"format", format}, {"lazy", lazy}, {"maxSteps", steps},
				{"seed", seed}, {"prior", priors}, {"threads", runtime.GOMAXPROCS(0)},
			} {
				if env.Given(setting[0].(string)) {
					given = append(given, fmt.Sprint(setting[0], "=", setting[1]))
				}
			}
			fmt.Fprint(env.Stdout, strings.Join(given, " "))
			return nil
		},
	}
}

func tools() cli.Command {
	var (
		output, second string
		hang           time.Duration
		forever, deaf  bool
	)
	write := func(ctx context.Context, env *cli.Env) error {
		env.Log.Notef("writing")
		env.Log.Warnf("careful")
		if deaf {
			ctx, hang = context.WithoutCancel(ctx), time.Minute
		}
		return files.Write(ctx, output, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, env.Args)
			time.Sleep(hang)
			for forever && err == nil {
				_, err = w.Write(make([]byte, 4096))
				time.Sleep(time.Millisecond)
			}
			return err
		})
	}
	fail := func(context.Context, *cli.Env) error {
		return errors.Join(fmt.Errorf("in fold 2: %w", logic.Errors{
			{Pos: logic.Pos{File: "a.mln", Line: 3, Column: 6}, Cause: "no such type", Source: "\tP(東,x)\x1b\r"},
			{Pos: logic.Pos{File: "a.mln", Line: 4, Column: 301}, Cause: "too far", Source: strings.Repeat("x", 1000)},
		}), errors.New("plain"))
	}
	return cli.Command{Name: "tools", Summary: "try subcommands", Commands: []cli.Command{
		{Name: "fail", Summary: "report mistakes", Run: fail},
		{Name: "write", Summary: "write words", Run: write, Args: cli.Args{Usage: "WORD [WORD]", Min: 1, Max: 2},
			Groups: []cli.Group{{Title: "Files", Flags: []*cli.Flag{
				cli.Output(&output, "o", "write to `FILE`").Required(),
				cli.Output(&second, "copy", "also write to `FILE`"),
				cli.Switch(&forever, "forever", "never stop writing"),
				cli.Switch(&deaf, "deaf", "ignore the context"),
			}}}},
	}}
}

func execute(t *testing.T, args string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	return show().Execute(t.Context(), strings.Split(args, "|"), &out, &errs), out.String(), errs.String()
}

func TestArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-lazy|1|-ne|a, b,":                      "ne=[a b] lazy=true",
		"--lazy|OFF":                             "lazy=false",
		"-lazy|t":                                "lazy=true",
		"-lazy|-lazy=n":                          "lazy=false",
		"-lazy|-lazy":                            "lazy=true",
		"-q|R(x,y)|-format|TSV":                  "q=R(x,y) format=tsv",
		"-q|-lazy":                               "q=-lazy",
		"-q=a=b":                                 "q=a=b",
		"-ne|a|-ne|b":                            "ne=[b]",
		"-seed|08|-maxSteps|010":                 "maxSteps=10 seed=8",
		"-seed|18446744073709551615":             "seed=18446744073709551615",
		"-maxSteps|5|-mcmcMaxSteps|1e4":          "maxSteps=10000",
		"-infer|-lazy  -maxSteps 7|-maxSteps|3":  "lazy=true maxSteps=7",
		"-infer|-lazy|-infer|-seed 1|-hybrid|no": "seed=1",
		"-prior|1e-2, 3|-threads|1":              "prior=[0.01 3] threads=1",
	} {
		if status, got, stderr := execute(t, args); status != 0 || got != want || stderr != "" {
			t.Errorf("%s: got %q, status %d, %q; want %q", args, got, status, stderr, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"-maxstep|3":     "unknown flag -maxstep; did you mean -maxSteps?",
		"-infer|-lasy":   "did you mean -lazy?",
		"-ww":            "unknown flag -ww\n",
		"-ne|a|b":        `unexpected argument "b"`,
		"-lazy|o":        `unexpected argument "o"`,
		"–lazy":          "typographic dash",
		"-seed":          "-seed needs a value",
		"-seed|-1":       "out of range",
		"-small|3e9":     "out of range",
		"-seed|0x10":     "expected a number",
		"-maxSteps|1.5":  "expected a whole number",
		"-maxSteps|0":    `invalid value "0" for flag -maxSteps: expected at least 1`,
		"-prior|1,NaN":   "expected a number",
		"-prior|0":       "expected a number above 0",
		"-format|xml":    "expected text or tsv",
		"-hybrid":        "hybrid models are not supported",
		"-lazy=possibly": "expected true or false",
	} {
		status, stdout, stderr := execute(t, args)
		if status != 1 || stdout != "" || !strings.HasPrefix(stderr, "ERROR: ") || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q, status %d; want %q", args, stderr, status, want)
		}
	}
}
