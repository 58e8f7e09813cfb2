// Package cli gives every binary the same command line, messages and behaviour
// under signals. A binary declares a Command and passes it to Main:
//
//	func main() {
//		var (
//			input, output string
//			steps         = 1000
//		)
//		cli.Main(cli.Command{
//			Name:     "walk",
//			Summary:  "take a random walk",
//			Examples: []string{"walk -i graph.tsv -o path.txt -steps 50"},
//			Groups: []cli.Group{{Title: "Files", Flags: []*cli.Flag{
//				cli.String(&input, "i", "read the graph from `FILE`").Required(),
//				cli.Output(&output, "o", "write the path to `FILE`").Required(),
//			}}, {Title: "Walking", Flags: []*cli.Flag{
//				cli.Int(&steps, "steps", "stop after `N` steps").AtLeast(1).Alias("maxSteps"),
//				cli.Ignored("memLimit"),
//			}}},
//			Run: func(ctx context.Context, env *cli.Env) error {
//				path, err := walk.Run(ctx, input, steps, env.Log)
//				if err != nil {
//					return err
//				}
//				return files.Write(ctx, output, path.Write)
//			},
//		})
//	}
//
// A variable's initial value is its flag's default. Flags take one dash or two,
// before or after positional arguments, and the last repeat wins. Every command
// also has -help, -version, -quiet, -threads and -completion.
//
// Tests run a binary with testscript.Main(m, map[string]func(){"walk": main}).
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	urfave "github.com/urfave/cli/v2"

	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/progress"
)

// Command is a binary or one of its subcommands.
type Command struct {
	Name string
	// Summary completes "NAME: " in the usage.
	Summary string
	// Details is an optional paragraph below the synopsis.
	Details string
	// Examples are whole command lines.
	Examples []string
	Args     Args
	Groups   []Group
	// Spellings maps the names that library messages give to options, such as
	// "Options.Targets", to this command's flags. Subcommands inherit them.
	Spellings map[string]string
	// Commands lists subcommands. A command has either these or Run.
	Commands []Command
	// Run does the work. Ctrl-C or a termination signal cancels its context.
	Run func(ctx context.Context, env *Env) error
}

// Args describes positional arguments. The zero value allows none.
type Args struct {
	// Usage shows them in the synopsis, as in "GRAPH [OUTPUT]".
	Usage string
	// Min and Max bound their number.
	Min, Max int
}

// Many is an Args.Max without a bound.
const Many = int(^uint(0) >> 1)

// Group is a section of the usage.
type Group struct {
	Title string
	Flags []*Flag
}

// Env is what a running command has beside its flags' variables.
type Env struct {
	// Args holds the positional arguments.
	Args []string
	// Log writes to standard error. With -quiet, only warnings appear.
	Log progress.Log
	// Stdout is unbuffered. A failed write fails the run even if Run ignores it.
	Stdout io.Writer

	binary string
	flags  flagSet
}

// Given reports whether a flag was on the command line, under any of its names.
// It panics if the command has no such flag.
func (e *Env) Given(name string) bool {
	flag := e.flags.find(name)
	if flag == nil {
		panic("cli: no flag -" + name)
	}
	return flag.given
}

// Exit statuses. As in shells, a signal gives 128 plus its number.
const (
	statusFailed      = 1
	statusSignal      = 128
	statusInterrupted = statusSignal + int(syscall.SIGINT)
	statusClosedPipe  = statusSignal + int(syscall.SIGPIPE)
)

// Main runs the command on the process's arguments, and exits.
func Main(command Command) {
	memory.SetSoftLimit()
	memory.DelayFirstCollection()
	console := newConsole(os.Stdout, os.Stderr)
	os.Exit(command.execute(watchSignals(console), os.Args[1:], console))
}

// errUsageShown fails a run that has nothing to add to the usage.
var errUsageShown = errors.New("no arguments")

func (c Command) execute(ctx context.Context, args []string, console *console) int {
	err := newInvocation(c, console).dispatch(ctx, args)
	if err == nil {
		err = console.stdoutError()
	}
	console.clearBar()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUsageShown):
		return statusFailed
	case errors.Is(err, syscall.EPIPE):
		return statusClosedPipe // the reader, such as head, has seen enough
	case errors.Is(err, context.Canceled):
		return reportInterrupt(ctx, err, console)
	}
	console.print(formatError(err, console.spellings))
	return statusFailed
}

// invocation is one run of a command.
type invocation struct {
	root, command Command
	// title is the binary's name, and then the subcommand's.
	title   string
	console *console
	general Group

	help, version, quiet bool
	threads              int
	shell                string
}

func newInvocation(root Command, console *console) *invocation {
	v := &invocation{root: root, command: root, title: root.Name, console: console}
	v.general = Group{"General", []*Flag{
		Int(&v.threads, "threads", "use at most `N` cores (default all)").Between(0, maxThreads),
		Switch(&v.quiet, "quiet", "print no progress or notes, only warnings"),
		Choice(&v.shell, "completion", "print a completion script for `SHELL`", "bash", "zsh", "fish"),
		Switch(&v.version, "version", "print the version"),
		Switch(&v.help, "help", "print this help").Alias("h"),
	}}
	return v
}

// maxThreads is far beyond any machine, and keeps a typing error from making the
// runtime allocate millions of processors.
const maxThreads = 4096

func (v *invocation) groups(c Command) []Group { return append(slices.Clone(c.Groups), v.general) }

func (v *invocation) flags(c Command) flagSet {
	var all flagSet
	for _, group := range v.groups(c) {
		all = append(all, group.Flags...)
	}
	return all
}

func (v *invocation) dispatch(ctx context.Context, args []string) error {
	if len(args) > 0 && args[len(args)-1] == completionRequest {
		return v.complete(ctx, args[0])
	}
	args, err := v.chooseCommand(args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		v.printUsage()
		return errUsageShown
	}
	line := commandLine{flags: v.flags(v.command), maxWords: v.command.Args.Max}
	if err := line.read(args); err != nil {
		return v.usageError(err)
	}
	app := v.app(v.command)
	app.Commands = nil
	app.OnUsageError = func(_ *urfave.Context, err error, _ bool) error { return v.usageError(err) }
	app.Action = func(*urfave.Context) error { return v.run(ctx, line) }
	return app.RunContext(ctx, append([]string{v.title}, line.settings...))
}

// app presents a command to urfave/cli, with its own help and exits turned off.
func (v *invocation) app(c Command) *urfave.App {
	app := &urfave.App{
		Name:           v.root.Name,
		Flags:          v.flags(c).urfave(),
		HideHelp:       true,
		Writer:         v.console,
		ErrWriter:      io.Discard,
		ExitErrHandler: func(*urfave.Context, error) {},
	}
	for _, sub := range c.Commands {
		app.Commands = append(app.Commands, &urfave.Command{
			Name: sub.Name, Usage: sub.Summary, Flags: v.flags(sub).urfave(), HideHelp: true,
		})
	}
	return app
}

// chooseCommand finds the subcommand, and returns the arguments without it.
func (v *invocation) chooseCommand(args []string) ([]string, error) {
	if len(v.root.Commands) == 0 {
		return args, nil
	}
	at := v.flags(v.root).firstWord(args)
	if at < 0 {
		return args, nil
	}
	word, rest := args[at], slices.Delete(slices.Clone(args), at, at+1)
	if word == "help" {
		return v.chooseCommand(append(rest, "-help"))
	}
	var names []string
	for _, sub := range v.root.Commands {
		if sub.Name == word {
			v.command, v.title = sub, v.root.Name+" "+sub.Name
			return rest, nil
		}
		names = append(names, sub.Name)
	}
	return nil, v.usageError(fmt.Errorf("unknown command %q; the commands are %s", word, spellList(names, "and")))
}

func (v *invocation) usageError(err error) error {
	return fmt.Errorf("%w\nRun '%s -help' for the options.", err, v.title) //nolint:revive,staticcheck // shown as it is
}

func (v *invocation) run(ctx context.Context, line commandLine) error {
	switch {
	case v.help:
		v.printUsage()
		return nil
	case v.version:
		fmt.Fprintf(v.console, "%s (Athanor) %s\n", v.root.Name, buildVersion())
		return nil
	case v.shell != "":
		return v.printCompletionScript()
	case v.command.Run == nil:
		return v.usageError(errors.New("a command is missing"))
	case len(line.words) < v.command.Args.Min:
		return v.usageError(fmt.Errorf("too few arguments: expected %s", v.command.Args.Usage))
	}
	if err := line.flags.checkRequired(); err != nil {
		return v.usageError(err)
	}
	if err := checkOutputs(line.flags); err != nil {
		return err
	}
	defer files.Guard(line.flags.claims()...)()
	spellings := map[string]string{}
	maps.Copy(spellings, v.root.Spellings)
	maps.Copy(spellings, v.command.Spellings)
	v.console.spellings = Respeller(spellings)
	if v.threads > 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(v.threads))
	}
	env := &Env{Args: line.words, Log: v.console.log(v.quiet), Stdout: v.console, binary: v.root.Name, flags: line.flags}
	if ignored := line.flags.spell(func(f *Flag) bool { return f.ignored && f.given }); ignored != "" {
		env.Log.Notef("Accepted for compatibility, with no effect here: %s.", ignored)
	}
	return v.command.Run(ctx, env)
}

func checkOutputs(flags flagSet) error {
	var checked []*Flag
	for _, flag := range flags {
		if flag.output == nil || *flag.output == "" {
			continue
		}
		if err := files.CheckWritable(*flag.output); err != nil {
			return err
		}
		for _, other := range checked {
			if files.Same(*other.output, *flag.output) {
				return fmt.Errorf("-%s and -%s both name %s", other.name(), flag.name(), *flag.output)
			}
		}
		checked = append(checked, flag)
	}
	return nil
}

func (s flagSet) claims() []files.Claim {
	var claims []files.Claim
	for _, flag := range s {
		if flag.output == nil || *flag.output == "" {
			continue
		}
		claim := files.Claim{Path: *flag.output}
		// A .db file holds data, even among the model files.
		if models := flag.updates; models != nil && len(*models) > 0 && files.Extension((*models)[0]) != ".db" {
			claim.Updates = (*models)[0]
		}
		claims = append(claims, claim)
	}
	return claims
}

// version is set in releases, with
// -ldflags "-X github.com/athanor/athanor/internal/cli.version=v1.2.3".
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
