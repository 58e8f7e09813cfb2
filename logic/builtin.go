package logic

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

// IntegerTests returns the built-in comparisons. They are false of anything but
// integers, which may have any length.
func IntegerTests() []*Test { return []*Test{lessThan, lessThanEq, greaterThan, greaterThanEq} }

// IntegerFuncs returns the built-in arithmetic. Division rounds towards zero,
// and is undefined for a divisor of zero.
func IntegerFuncs() []*Func { return []*Func{plus, minus, times, dividedBy, mod, succ} }

var (
	lessThan      = comparison("lessThan", "<", func(order int) bool { return order < 0 })
	lessThanEq    = comparison("lessThanEq", "<=", func(order int) bool { return order <= 0 })
	greaterThan   = comparison("greaterThan", ">", func(order int) bool { return order > 0 })
	greaterThanEq = comparison("greaterThanEq", ">=", func(order int) bool { return order >= 0 })

	plus      = arithmetic("plus", "+", func(a, b int64) int64 { return a + b }, (*big.Int).Add)
	minus     = arithmetic("minus", "-", func(a, b int64) int64 { return a - b }, (*big.Int).Sub)
	times     = arithmetic("times", "*", func(a, b int64) int64 { return a * b }, (*big.Int).Mul)
	dividedBy = arithmetic("dividedBy", "/", func(a, b int64) int64 { return a / b }, (*big.Int).Quo)
	mod       = arithmetic("mod", "%", func(a, b int64) int64 { return a % b }, (*big.Int).Rem)
	succ      = &Func{Name: "succ", Arity: 1, Apply: func(args []string) (string, bool) {
		return plus.Apply([]string{args[0], "1"})
	}}
)

// Substring holds if the text of its first argument occurs in that of its second.
var Substring = &Test{Name: "substr", Arity: 2, Holds: func(args []string) bool {
	return strings.Contains(Unquote(args[1]), Unquote(args[0]))
}}

// Concat joins the texts of two constants. The result is quoted if either is.
var Concat = &Func{Name: "concat", Arity: 2, Apply: func(args []string) (string, bool) {
	text := Unquote(args[0]) + Unquote(args[1])
	if strings.HasPrefix(args[0], `"`) || strings.HasPrefix(args[1], `"`) {
		return strconv.Quote(text), true
	}
	return Quote(text), true
}}

func comparison(name, infix string, accepts func(order int) bool) *Test {
	return &Test{Name: name, Infix: infix, Arity: 2, Holds: func(args []string) bool {
		if a, b, ok := smallIntegers(args); ok {
			return accepts(cmp.Compare(a, b))
		}
		a, b, ok := largeIntegers(args)
		return ok && accepts(a.Cmp(b))
	}}
}

func arithmetic(name, infix string, small func(a, b int64) int64, large func(z, a, b *big.Int) *big.Int) *Func {
	divides := infix == "/" || infix == "%"
	return &Func{Name: name, Infix: infix, Arity: 2, Apply: func(args []string) (string, bool) {
		if a, b, ok := smallIntegers(args); ok && (b != 0 || !divides) {
			return strconv.FormatInt(small(a, b), 10), true
		}
		a, b, ok := largeIntegers(args)
		if !ok || divides && b.Sign() == 0 {
			return "", false
		}
		return large(a, a, b).String(), true
	}}
}

// smallIntegers reads two operands of 32 bits, whose product cannot overflow.
func smallIntegers(args []string) (a, b int64, ok bool) {
	a, errA := strconv.ParseInt(args[0], 10, 32)
	b, errB := strconv.ParseInt(args[1], 10, 32)
	return a, b, errA == nil && errB == nil
}

func largeIntegers(args []string) (a, b *big.Int, ok bool) {
	a, okA := new(big.Int).SetString(args[0], 10)
	b, okB := new(big.Int).SetString(args[1], 10)
	return a, b, okA && okB
}
