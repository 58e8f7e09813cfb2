package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Flag is one option. In a usage text, a word in back quotes names the value.
// The usage shows the default unless it is zero or the text has "(default".
type Flag struct {
	names       []string
	usage       string
	defaultText string
	set         func(text string) error

	isSwitch, required, hidden, ignored, spliced bool
	// waived points to a switch that lifts required.
	waived *bool
	// output points to a path that must be writable.
	output *string
	// updates points to the inputs, of which the output may replace the first.
	updates *[]string
	// low and high bound a number. With aboveLow, low itself is refused.
	low, high float64
	aboveLow  bool

	given bool
}

// Func declares a flag that calls set for each occurrence, in order.
func Func(name, usage string, set func(text string) error) *Flag {
	return &Flag{names: []string{name}, usage: usage, set: set, low: math.Inf(-1), high: math.Inf(1)}
}

// bind declares a flag that stores what parse returns.
func bind[T any](variable *T, name, usage string, parse func(f *Flag, text string) (T, error)) *Flag {
	f := Func(name, usage, nil)
	f.set = func(text string) (err error) {
		*variable, err = parse(f, text)
		return err
	}
	return f
}

func withDefault[T comparable](f *Flag, value T) *Flag {
	var zero T
	if value != zero {
		f.defaultText = fmt.Sprint(value)
	}
	return f
}

// String declares a flag whose value is kept as written, commas included.
func String(variable *string, name, usage string) *Flag {
	keep := func(_ *Flag, text string) (string, error) { return text, nil }
	return withDefault(bind(variable, name, usage, keep), *variable)
}

// Output declares the path of a file for files.Write. Before Run starts, it is
// checked to be writable and to differ from the other outputs. While Run lasts,
// the file cannot be opened as an input.
func Output(path *string, name, usage string) *Flag {
	f := bind(path, name, usage, func(_ *Flag, text string) (string, error) {
		if text == "" {
			return "", errors.New("expected a file name")
		}
		return text, nil
	})
	f.output = path
	return withDefault(f, *path)
}

// Switch declares a flag that means true when it stands alone. It may be
// followed by 1, 0, true, false, yes, no, on or off.
func Switch(variable *bool, name, usage string) *Flag {
	f := bind(variable, name, usage, func(_ *Flag, text string) (bool, error) {
		value, ok := switchWord(text, true)
		if !ok {
			return false, errors.New("expected true or false")
		}
		return value, nil
	})
	f.isSwitch = true
	return withDefault(f, *variable)
}

// Int declares a whole number in base 10: 010 is ten, and 1e4 is 10000.
func Int[T ~int | ~int32 | ~int64 | ~uint64](variable *T, name, usage string) *Flag {
	return withDefault(bind(variable, name, usage, parseInt[T]), *variable)
}

// Float declares a finite number.
func Float(variable *float64, name, usage string) *Flag {
	return withDefault(bind(variable, name, usage, parseFloat), *variable)
}

// List declares a comma-separated list. Spaces around items and empty items
// are dropped. Values that hold commas, such as R(x,y), need String.
func List(variable *[]string, name, usage string) *Flag {
	split := func(_ *Flag, text string) ([]string, error) { return SplitList(text), nil }
	return withDefault(bind(variable, name, usage, split), strings.Join(*variable, ","))
}

// Floats declares a comma-separated list of at least one number.
func Floats(variable *[]float64, name, usage string) *Flag {
	f := bind(variable, name, usage, func(f *Flag, text string) ([]float64, error) {
		var numbers []float64
		for item := range strings.SplitSeq(text, ",") {
			number, err := parseFloat(f, item)
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, number)
		}
		return numbers, nil
	})
	return withDefault(f, strings.ReplaceAll(strings.Trim(fmt.Sprint(*variable), "[]"), " ", ","))
}

// Choice declares a flag whose value is one of a few words, in any case. The
// usage lists them.
func Choice[T ~string](variable *T, name, usage string, choices ...T) *Flag {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	spelled := spellList(words, "or")
	f := bind(variable, name, usage+": "+spelled, func(_ *Flag, text string) (T, error) {
		at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
		if at < 0 {
			return "", errors.New("expected " + spelled)
		}
		return choices[at], nil
	})
	return withDefault(f, *variable)
}

// Splice declares a flag whose value holds more flags of the same command, as
// in -infer "-ms -maxSteps 100". They are read last, so they win.
func Splice(name, usage string) *Flag {
	f := Func(name, usage, func(string) error { return nil })
	f.spliced = true
	return f
}

// Ignored declares a flag with a value that other programs take and that has
// no meaning here. One note names all such flags that were given.
func Ignored(name string) *Flag {
	f := Func(name, "", func(string) error { return nil })
	f.ignored, f.hidden = true, true
	return f
}

// IgnoredSwitch is Ignored for a switch.
func IgnoredSwitch(name string) *Flag {
	f := Switch(new(bool), name, "")
	f.ignored, f.hidden = true, true
	return f
}

// IgnoredFlags declares many flags with Ignored and IgnoredSwitch. Each
// argument lists names, separated by spaces.
func IgnoredFlags(valued, switches string) []*Flag {
	var flags []*Flag
	for name := range strings.FieldsSeq(valued) {
		flags = append(flags, Ignored(name))
	}
	for name := range strings.FieldsSeq(switches) {
		flags = append(flags, IgnoredSwitch(name))
	}
	return flags
}

// Refused declares a switch for a feature that is not offered. Turning it on is
// an error that gives the reason.
func Refused(name, reason string) *Flag {
	f := Func(name, "", func(text string) error {
		if on, ok := switchWord(text, true); on || !ok {
			return errors.New(reason)
		}
		return nil
	})
	f.isSwitch, f.hidden = true, true
	return f
}

// Alias adds other names for the flag.
func (f *Flag) Alias(names ...string) *Flag {
	f.names = append(f.names, names...)
	return f
}

// RequiredUnless is Required, except when a switch is on.
func (f *Flag) RequiredUnless(on *bool) *Flag {
	f.waived = on
	return f.Required()
}

// Required makes it an error to leave the flag out or empty.
func (f *Flag) Required() *Flag {
	f.required = true
	set := f.set
	f.set = func(text string) error {
		if len(SplitList(text)) == 0 {
			return errors.New("the value is empty")
		}
		return set(text)
	}
	return f
}

// Updates lets an output replace the first of the model files that a List names,
// so that a model can be learned in place.
func (f *Flag) Updates(models *[]string) *Flag {
	f.updates = models
	return f
}

// Hidden leaves the flag out of the usage.
func (f *Flag) Hidden() *Flag {
	f.hidden = true
	return f
}

// AtLeast refuses numbers below low.
func (f *Flag) AtLeast(low float64) *Flag { return f.Between(low, f.high) }

// Positive refuses zero and negative numbers.
func (f *Flag) Positive() *Flag {
	f.low, f.aboveLow = 0, true
	return f
}

// Between refuses numbers below low or above high.
func (f *Flag) Between(low, high float64) *Flag {
	f.low, f.high = low, high
	return f
}

func (f *Flag) name() string { return f.names[0] }

// SplitList splits a value as List does.
func SplitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseFloat(f *Flag, text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || strings.ContainsAny(text, "xXnN_"): // hexadecimal, Inf, NaN, 1_000
		return 0, errors.New("expected a number")
	case f.aboveLow && number <= f.low:
		return 0, fmt.Errorf("expected a number above %g", f.low)
	case number < f.low:
		return 0, fmt.Errorf("expected at least %g", f.low)
	case number > f.high:
		return 0, fmt.Errorf("expected at most %g", f.high)
	}
	return number, nil
}

func parseInt[T ~int | ~int32 | ~int64 | ~uint64](f *Flag, text string) (T, error) {
	number, err := parseFloat(f, text)
	if err != nil {
		return 0, err
	}
	if number != math.Trunc(number) {
		return 0, errors.New("expected a whole number")
	}
	digits := strings.TrimPrefix(strings.TrimSpace(text), "+")
	if strings.ContainsAny(digits, ".eE") {
		digits = strconv.FormatFloat(number, 'f', 0, 64)
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && int64(T(n)) == n && (T(n) < 0) == (n < 0) {
		return T(n), nil
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil && uint64(T(n)) == n && T(n) >= 0 {
		return T(n), nil
	}
	return 0, errors.New("the number is out of range")
}

// switchWord reads a word that may follow a switch. Alchemy also takes the
// start of such a word, as in "-lazy t".
func switchWord(text string, prefixes bool) (value, ok bool) {
	text = strings.ToLower(text)
	matches := func(word string) bool { return word == text || prefixes && strings.HasPrefix(word, text) }
	on := slices.ContainsFunc([]string{"1", "true", "yes", "on"}, matches)
	off := slices.ContainsFunc([]string{"0", "false", "no", "off"}, matches)
	return on, on != off
}

// spellList joins words as in "a, b or c".
func spellList(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
