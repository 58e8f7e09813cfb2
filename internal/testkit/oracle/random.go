package oracle

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing/fstest"

	"github.com/athanor/athanor/model"
)

// Case is the text of a model and of its data.
type Case struct{ Model, Data string }

// Load loads the case. Options that name files are replaced.
func (c Case) Load(options model.Options) (*model.Model, error) {
	options.Models, options.Databases = []string{"model.mln"}, []string{"data.db"}
	options.FS = fstest.MapFS{"model.mln": {Data: []byte(c.Model)}, "data.db": {Data: []byte(c.Data)}}
	m, err := model.Load(context.Background(), options)
	if err != nil {
		return nil, err
	}
	return m.Resolve(context.Background())
}

func (c Case) String() string { return c.Model + "\n" + c.Data }

// Shape says what a random case may hold.
type Shape struct {
	// Things is the size of the larger type.
	Things int
	// Hard is the share of formulas that are hard, and Unlisted that of atoms and
	// blocks that the data leave out.
	Hard, Unlisted float64
}

// The types of the predicates' arguments: t for a thing and c for a colour, which
// is exclusive in Paint.
var (
	predicates = []string{"Rain", "P", "Q", "S", "S", "Likes", "Paint", "Paint", "Gave"}
	arguments  = map[string]string{"Rain": "", "P": "t", "Q": "t", "S": "tt", "Likes": "tc", "Paint": "tc", "Gave": "tct"}
	colours    = []string{"Red", "Green", "Blue"}
)

type generator struct {
	*rand.Rand
	Shape
	// marks allows + on variables, which quantified formulas cannot have.
	marks bool
}

// RandomCase makes a model with repeated predicates, constants, tests, blocks,
// existentials, + and brackets, and data for it.
func RandomCase(seed uint64, shape Shape) Case {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 7)), Shape: shape}
	var text, data strings.Builder
	var things []string
	for i := range g.Things {
		things = append(things, fmt.Sprint(i+1))
	}
	fmt.Fprintf(&text, "thing = {%s}\ncolour = {%s}\n", strings.Join(things, ","), strings.Join(colours, ","))
	text.WriteString("Rain\nP(thing)\nQ(thing)\nS(thing,thing)\nLikes(thing,colour)\nPaint(thing,colour!)\nGave(thing,colour,thing)\n")
	for range 1 + g.IntN(4) {
		if g.Float64() < g.Hard {
			fmt.Fprintf(&text, "%s.\n", g.sentence())
		} else {
			fmt.Fprintf(&text, "%.2f %s\n", g.NormFloat64(), g.sentence())
		}
	}

	density := 0.2 + 0.6*g.Float64()
	fact := func(format string, args ...any) {
		if g.Float64() >= g.Unlisted {
			fmt.Fprintf(&data, map[bool]string{false: "!"}[g.Float64() < density]+format+"\n", args...)
		}
	}
	fact("Rain")
	for _, x := range things {
		fact("P(%s)", x)
		fact("Q(%s)", x)
		if g.Float64() >= g.Unlisted {
			fmt.Fprintf(&data, "Paint(%s,%s)\n", x, g.pick(colours...))
		} else if g.IntN(2) == 0 {
			fmt.Fprintf(&data, "!Paint(%s,%s)\n", x, g.pick(colours...))
		}
		for _, c := range colours {
			fact("Likes(%s,%s)", x, c)
		}
		for _, y := range things {
			fact("S(%s,%s)", x, y)
			fact("Gave(%s,%s,%s)", x, g.pick(colours...), y)
		}
	}
	return Case{text.String(), data.String()}
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) sentence() string {
	g.marks = false
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("EXIST y %sS(%s,y) v %s v %s", g.pick("", "!"), g.pick("x", "y", "1"), g.literal(), g.literal())
	case 1:
		return fmt.Sprintf("EXIST %s %sPaint(y,c) v %s", g.pick("y", "c", "y,c"), g.pick("", "!"), g.literal())
	case 2:
		whole := fmt.Sprintf("%s %s (%s y S(x,y) %s %s)", g.literal(), g.connective(), g.pick("EXIST", "FORALL"), g.connective(), g.literal())
		return fmt.Sprintf(g.pick("[%s]", "[%s]", "%s"), whole)
	case 3:
		return "[" + g.formula(2) + "]"
	}
	g.marks = g.IntN(3) == 0
	body := g.formula(2)
	if g.IntN(3) == 0 {
		body = fmt.Sprintf("%s v %sS(x,y) v %s", body, g.pick("", "!"), g.pick("x = y", "x != y", "x < y", "y = x + 1", "x = 1", "!(y = x + 1)", "y < x v y > x + 1", "x >= y v x + 2 <= y"))
	}
	return body
}

func (g *generator) connective() string { return g.pick("v", "v", "^", "=>", "<=>") }

func (g *generator) formula(depth int) string {
	if depth == 0 || g.IntN(5) == 0 {
		return g.literal()
	}
	return fmt.Sprintf("(%s %s %s)", g.formula(depth-1), g.connective(), g.formula(depth-1))
}

func (g *generator) literal() string {
	name := g.pick(predicates...)
	var args []string
	for _, kind := range arguments[name] {
		variable, constant := g.pick("x", "y", "z"), fmt.Sprint(1+g.IntN(g.Things))
		if kind == 'c' {
			variable, constant = g.pick("c", "d"), g.pick(colours...)
		}
		switch {
		case g.IntN(6) == 0:
			args = append(args, constant)
		case g.marks && g.IntN(3) == 0:
			args = append(args, "+"+variable)
		default:
			args = append(args, variable)
		}
	}
	if len(args) > 0 {
		name += "(" + strings.Join(args, ",") + ")"
	}
	return g.pick("", "!") + name
}
