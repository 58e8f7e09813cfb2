package logic

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Real is arithmetic over numbers and numbered inputs.
type Real struct {
	// Op is nil for a leaf, which is an input or else a number.
	Op       *RealOp
	Operands []*Real
	// Input counts from 1.
	Input  int
	Number float64
}

// RealOp is an operator or a function of one or two real numbers.
type RealOp struct {
	Name  string
	Arity int
	apply func(a, b float64) float64
}

// Eval returns the value for some inputs. It is NaN or infinite where it is undefined.
func (r *Real) Eval(inputs []float64) float64 {
	switch {
	case r.Input > 0:
		return inputs[r.Input-1]
	case r.Op == nil:
		return r.Number
	case r.Op.Arity == 1:
		return r.Op.apply(r.Operands[0].Eval(inputs), 0)
	}
	return r.Op.apply(r.Operands[0].Eval(inputs), r.Operands[1].Eval(inputs))
}

// logOfZero is what ProbCog's logx gives for 0.
const logOfZero = -100

var realOps = []*RealOp{
	{"+", 2, func(a, b float64) float64 { return a + b }},
	{"-", 2, func(a, b float64) float64 { return a - b }},
	{"*", 2, func(a, b float64) float64 { return a * b }},
	{"/", 2, func(a, b float64) float64 { return a / b }},
	{"^", 2, math.Pow},
	{"=", 2, func(a, b float64) float64 { return -(a - b) * (a - b) }},
	{"min", 2, math.Min},
	{"max", 2, math.Max},
	{"pow", 2, math.Pow},
	unary("-", func(a float64) float64 { return -a }),
	unary("+", func(a float64) float64 { return a }),
	unary("float", func(a float64) float64 { return a }),
	unary("abs", math.Abs),
	unary("sqrt", math.Sqrt),
	unary("exp", math.Exp),
	unary("log", math.Log),
	unary("logit", func(p float64) float64 { return math.Log(p / (1 - p)) }),
	unary("logx", func(a float64) float64 {
		if a == 0 {
			return logOfZero
		}
		return math.Log(a)
	}),
}

func unary(name string, apply func(float64) float64) *RealOp {
	return &RealOp{name, 1, func(a, _ float64) float64 { return apply(a) }}
}

// FindRealOp returns the operator or function of that name and arity, or nil.
func FindRealOp(name string, arity int) *RealOp {
	for _, op := range realOps {
		if op.Name == name && op.Arity == arity {
			return op
		}
	}
	return nil
}

// CanFail reports whether the value may be undefined for some finite inputs. A polynomial cannot.
func (r *Real) CanFail() bool {
	if r.Op == nil {
		return false
	}
	isSquare := r.Op.Name == "^" && r.Operands[1].Number == 2
	return !isSquare && !slices.Contains([]string{"+", "-", "*", "=", "abs", "min", "max"}, r.Op.Name) || slices.ContainsFunc(r.Operands, (*Real).CanFail)
}

// String spells the arithmetic with its operators first. Equal texts compute the same.
func (r *Real) String() string {
	switch {
	case r == nil:
		return ""
	case r.Input > 0:
		return "#" + strconv.Itoa(r.Input)
	case r.Op == nil:
		return strconv.FormatFloat(r.Number, 'g', -1, 64)
	}
	return fmt.Sprint(r.Op.Name, r.Operands)
}

// GaussianMean returns the c of Alchemy's two terms, "x = c" and "-(x - c)^2".
func (r *Real) GaussianMean() (mean float64, isGaussian bool) {
	is := func(r *Real, name string, arity int) bool { return r.Op == FindRealOp(name, arity) }
	isNumber := func(r *Real) bool { return r.Op == nil && r.Input == 0 }
	distance := r
	if !is(r, "=", 2) {
		if !is(r, "-", 1) || !is(r.Operands[0], "^", 2) {
			return 0, false
		}
		exponent := r.Operands[0].Operands[1]
		distance = r.Operands[0].Operands[0]
		if !isNumber(exponent) || exponent.Number != 2 || !is(distance, "-", 2) {
			return 0, false
		}
	}
	return distance.Operands[1].Number, distance.Operands[0].Input > 0 && isNumber(distance.Operands[1])
}

// Numeric holds of the constants that spell a number, with or without quotes.
var Numeric = &Test{Name: "isNumber", Arity: 1, Holds: func(args []string) bool {
	_, isNumber := NumberOf(args[0])
	return isNumber
}}

// NumberOf returns the number that a constant spells.
func NumberOf(constant string) (number float64, isNumber bool) {
	number, err := strconv.ParseFloat(Unquote(constant), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
