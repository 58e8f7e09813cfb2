package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	urfave "github.com/urfave/cli/v2"
)

// The usage fits an 80-column terminal.
const (
	usageWidth = 79
	textColumn = 26
)

func (v *invocation) printUsage() {
	var b strings.Builder
	c := v.command
	wrap(&b, "", v.title+": "+c.Summary, 0)
	b.WriteString("\n")
	wrap(&b, "Usage: ", v.synopsis(), len("Usage: "))
	if c.Details != "" {
		b.WriteString("\n")
		wrap(&b, "", c.Details, 0)
	}
	if len(c.Commands) > 0 {
		b.WriteString("\nCommands:\n")
		for _, sub := range c.Commands {
			wrap(&b, "  "+sub.Name+"  ", sub.Summary, textColumn)
		}
	}
	for _, group := range v.groups(c) {
		title := "\n" + group.Title + ":\n"
		for _, flag := range group.Flags {
			if !flag.hidden {
				b.WriteString(title)
				title = ""
				flag.writeUsage(&b)
			}
		}
	}
	if ignored := v.flags(c).spell(func(f *Flag) bool { return f.ignored }); ignored != "" {
		b.WriteString("\nAccepted for compatibility, with no effect:\n")
		wrap(&b, "", ignored, 2)
	}
	if len(c.Examples) > 0 {
		b.WriteString("\nExample:\n  " + strings.Join(c.Examples, "\n  ") + "\n")
	}
	fmt.Fprint(v.console, b.String())
}

func (v *invocation) synopsis() string {
	if len(v.command.Commands) > 0 {
		return v.title + " COMMAND [options]"
	}
	parts := []string{v.title, v.command.Args.Usage}
	for _, flag := range v.flags(v.command) {
		if flag.required {
			value, _ := flag.describe()
			parts = append(parts, "-"+flag.name(), value)
		}
	}
	return strings.Join(parts, " ") + " [options]"
}

// describe returns the name of the flag's value, and its usage text.
func (f *Flag) describe() (value, usage string) {
	usage = strings.ReplaceAll(f.usage, "`", "")
	if parts := strings.SplitN(f.usage, "`", 3); len(parts) == 3 {
		return parts[1], usage
	}
	if f.isSwitch {
		return "", usage
	}
	return "VALUE", usage
}

func (f *Flag) writeUsage(b *strings.Builder) {
	value, usage := f.describe()
	if f.defaultText != "" && !strings.Contains(usage, "(default") {
		usage += " (default " + f.defaultText + ")"
	}
	if len(f.names) > 1 {
		usage += "; also -" + strings.Join(f.names[1:], ", -")
	}
	wrap(b, "  "+strings.TrimSpace("-"+f.name()+" "+value)+"  ", usage, textColumn)
}

// wrap writes a label and then text, whose lines start at the given column.
func wrap(b *strings.Builder, label, text string, column int) {
	if len(label) > column {
		b.WriteString(strings.TrimRight(label, " ") + "\n")
		label = ""
	}
	line := fmt.Sprintf("%-*s", column, label)
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case utf8.RuneCountInString(line+" "+word) > usageWidth:
			b.WriteString(line + "\n")
			line = strings.Repeat(" ", column)
		default:
			line += " "
		}
		line += word
	}
	b.WriteString(line + "\n")
}

// completionRequest is the last argument when a shell asks for candidates.
const completionRequest = "--generate-bash-completion"

// bashCompletion offers flags and subcommands, and otherwise file names.
const bashCompletion = `_athanor_NAME() {
  local word=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  if [[ $word == -* || $COMP_CWORD == 1 ]]; then
    COMPREPLY=($(compgen -W "$(NAME "${COMP_WORDS[1]}" ` + completionRequest + `)" -- "$word"))
  fi
}
complete -o default -F _athanor_NAME NAME
`

func (v *invocation) printCompletionScript() (err error) {
	script := strings.ReplaceAll(bashCompletion, "NAME", v.root.Name)
	switch v.shell {
	case "zsh":
		script = "autoload -U +X bashcompinit && bashcompinit\n" + script
	case "fish":
		script, err = v.app(v.root).ToFishCompletion()
	}
	fmt.Fprint(v.console, script)
	return err
}

// complete lists what may follow the first word of a command line.
func (v *invocation) complete(ctx context.Context, first string) error {
	c := v.root
	if at := slices.IndexFunc(c.Commands, func(sub Command) bool { return sub.Name == first }); at >= 0 {
		c = c.Commands[at]
	}
	app := v.app(c)
	app.EnableBashCompletion = true
	app.BashComplete = func(*urfave.Context) {
		for _, sub := range c.Commands {
			fmt.Fprintln(app.Writer, sub.Name)
		}
		for _, flag := range app.VisibleFlags() {
			fmt.Fprintln(app.Writer, "-"+flag.Names()[0])
		}
	}
	return app.RunContext(ctx, []string{v.root.Name, completionRequest})
}
