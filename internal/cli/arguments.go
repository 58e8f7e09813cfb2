package cli

import (
	"fmt"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// commandLine puts arguments into the one form that urfave/cli reads safely.
// Left alone, it stops at the first bare word, so that "-lazy 1 -ne a" loses
// -ne, and it refuses a flag that is also given by an alias.
type commandLine struct {
	flags    flagSet
	maxWords int

	// settings are spelled --name=value, by each flag's first name.
	settings []string
	words    []string
}

func (l *commandLine) read(args []string) error {
	var spliced []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			if err := l.addWords(args...); err != nil {
				return err
			}
			break
		}
		if !isFlag(arg) {
			if err := l.addWords(arg); err != nil {
				return err
			}
			continue
		}
		flag, value, used, err := l.readFlag(arg, args)
		if err != nil {
			return err
		}
		args = args[used:]
		l.settings = append(l.settings, "--"+flag.name()+"="+value)
		if flag.spliced {
			spliced = strings.Fields(value)
		}
	}
	if len(spliced) > 0 {
		return l.read(spliced)
	}
	return nil
}

// readFlag reads one flag, and says how many of the following words it took.
func (l *commandLine) readFlag(arg string, following []string) (flag *Flag, value string, used int, err error) {
	name, value, attached := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	flag = l.flags.find(name)
	switch {
	case flag == nil:
		return nil, "", 0, fmt.Errorf("unknown flag -%s%s", name, l.flags.suggest(name))
	case attached:
		return flag, value, 0, nil
	case flag.isSwitch:
		// Where files can be named, "t" is more likely one of them than "true".
		if len(following) > 0 {
			if _, ok := switchWord(following[0], l.maxWords == 0); ok {
				return flag, following[0], 1, nil
			}
		}
		return flag, "true", 0, nil
	case len(following) == 0:
		return nil, "", 0, fmt.Errorf("-%s needs a value", name)
	case flag.output != nil && isFlag(following[0]) && l.flags.find(strings.TrimLeft(following[0], "-")) != nil:
		return nil, "", 0, fmt.Errorf("-%s needs a file name, but %s follows it", name, following[0])
	}
	return flag, following[0], 1, nil
}

func (l *commandLine) addWords(words ...string) error {
	l.words = append(l.words, words...)
	if len(l.words) <= l.maxWords {
		return nil
	}
	word := l.words[l.maxWords]
	switch {
	case strings.HasPrefix(word, "–") || strings.HasPrefix(word, "—") || strings.HasPrefix(word, "−"):
		return fmt.Errorf("%q starts with a typographic dash; type - in its place", word)
	case l.maxWords > 0:
		return fmt.Errorf("unexpected argument %q: there can be at most %d", word, l.maxWords)
	}
	return fmt.Errorf("unexpected argument %q; separate the items of a list by commas, and quote a value that holds spaces", word)
}

// isFlag is false for "-" and for negative numbers.
func isFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !strings.ContainsAny(arg[1:2], ".0123456789")
}

// flagSet holds all flags of one command.
type flagSet []*Flag

// find returns the flag with that name or alias, or nil. A command's own flags
// come first, so they may take the alias -h.
func (s flagSet) find(name string) *Flag {
	for _, flag := range s {
		if slices.Contains(flag.names, name) {
			return flag
		}
	}
	return nil
}

// firstWord returns the index of the first argument that is neither a flag nor
// a flag's value, or -1.
func (s flagSet) firstWord(args []string) int {
	line := commandLine{flags: s, maxWords: Many}
	for i := 0; i < len(args); i++ {
		if !isFlag(args[i]) {
			return i
		}
		_, _, used, _ := line.readFlag(args[i], args[i+1:]) // errors show when the whole line is read
		i += used
	}
	return -1
}

// minSimilarity is the Jaro-Winkler score below which a suggestion is noise.
const minSimilarity = 0.7

func (s flagSet) suggest(typed string) string {
	nearest, best := "", minSimilarity
	for _, flag := range s {
		for _, name := range flag.names {
			if score := smetrics.JaroWinkler(strings.ToLower(name), strings.ToLower(typed), 0.7, 4); score > best {
				nearest, best = name, score
			}
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean -" + nearest + "?"
}

// spell lists the names of the flags that match.
func (s flagSet) spell(matches func(*Flag) bool) string {
	var names []string
	for _, flag := range s {
		if matches(flag) {
			names = append(names, "-"+flag.name())
		}
	}
	return spellList(names, "and")
}

func (s flagSet) checkRequired() error {
	if missing := s.spell(func(f *Flag) bool { return f.required && !f.given && (f.waived == nil || !*f.waived) }); missing != "" {
		return fmt.Errorf("%s must be given", missing)
	}
	return nil
}

func (s flagSet) urfave() []urfave.Flag {
	converted := make([]urfave.Flag, len(s))
	for i, flag := range s {
		_, usage := flag.describe()
		converted[i] = &urfave.GenericFlag{
			Name: flag.name(), Usage: usage, Hidden: flag.hidden, TakesFile: true, Value: flagValue{flag},
		}
	}
	return converted
}

// flagValue lets urfave/cli set a Flag. Its own types will not do: they read
// 010 as 8, refuse 08, and split R(x,y) at the comma.
type flagValue struct{ flag *Flag }

func (v flagValue) String() string { return "" }

func (v flagValue) Set(text string) error {
	v.flag.given = true
	return v.flag.set(text)
}
