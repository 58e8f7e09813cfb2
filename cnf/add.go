package cnf

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// Add converts every copy of a formula. plus holds the constants of each type,
// by ID, and is read only for the types of + variables.
func (t *Theory) Add(ctx context.Context, f *Formula, plus []*facts.Domain) error {
	if len(f.Holes) == 0 {
		return t.addCopy(f, choice{}, f.outlineOf(nil))
	}
	// The first + variable varies fastest, so it is the last column of the tuples.
	domains, sizes := make([]*facts.Domain, len(f.Plus)), make([]int32, len(f.Plus))
	for i, v := range f.Plus {
		plusType := f.Sentence.Vars[v].Type
		domains[i] = plus[plusType.ID]
		sizes[len(sizes)-1-i] = int32(domains[i].Len())
		if !slices.Contains(t.PlusTypes, plusType) {
			t.PlusTypes = append(t.PlusTypes, plusType)
		}
	}
	if err := t.reserve(f, facts.CountTuples(sizes)*math.Pow(2, float64(len(f.Stars)))); err != nil {
		return err
	}
	c := choice{make([]string, len(f.Plus)), make([]bool, len(f.Stars))}
	var outlines []*outline // by choice of signs
	for tuple := range facts.Tuples(sizes) {
		for i, domain := range domains {
			c.constants[i] = domain.Name(tuple[len(tuple)-1-i])
		}
		for signs, more := 0, f.ascends(domains, c.constants); more; signs, more = signs+1, c.nextSigns() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if signs == len(outlines) {
				outlines = append(outlines, f.outlineOf(c.positive))
			}
			if err := t.addCopy(f, c, outlines[signs]); err != nil {
				return err
			}
		}
	}
	return nil
}

// What a theory keeps in memory, as measured on typical formulas.
const (
	bytesPerCopy    = 200
	bytesPerClause  = 300
	bytesPerLiteral = 170
)

// reserve makes room for the copies of a formula, or refuses them.
func (t *Theory) reserve(f *Formula, copies float64) error {
	each, _ := newConverter(&f.Sentence, nil).measure(f.Sentence.Body)
	if f.Bracketed || each.expands || !each.fits(f.Kind) {
		each.clauses = 1
	}
	if clauses := copies * each.clauses; clauses+float64(len(t.Weights)) > maxWeights {
		return f.errorf("with every + and * filled in, the formula has %s clauses, and the limit for a model is %d", amount(clauses), maxWeights)
	}
	estimate := copies * (bytesPerCopy + 2*float64(len(f.Text)) + each.clauses*(bytesPerClause+each.width*bytesPerLiteral))
	if err := memory.Check(estimate, "filling in every + and * of the formula"); err != nil {
		return f.errorf("%w", err)
	}
	t.Weights = slices.Grow(t.Weights, int(copies))
	t.Features = slices.Grow(t.Features, int(copies))
	t.Blocks = slices.Grow(t.Blocks, int(copies))
	t.clauses, t.blocks = withRoom(t.clauses, int(copies)), withRoom(t.blocks, int(copies))
	return nil
}

// withRoom returns a map that takes more entries without growing, if that is worth a copy.
func withRoom[K comparable](numbers map[K]int, more int) map[K]int {
	if more <= len(numbers) {
		return numbers
	}
	larger := make(map[K]int, len(numbers)+more)
	maps.Copy(larger, numbers)
	return larger
}

func (t *Theory) addCopy(f *Formula, pick choice, o *outline) error {
	if len(t.Features) > maxWeights {
		return f.errorf("the model has more than the limit of %d clauses", maxWeights)
	}
	// Room for a quarter more is asked for each time a quarter has been used.
	if n := len(t.Features); n > t.roomFor {
		if err := memory.Check(float64(n/4)*(bytesPerCopy+bytesPerClause+3*bytesPerLiteral), "going on after %d clauses", n); err != nil {
			return f.errorf("%w", err)
		}
		t.roomFor = n + n/4
	}
	block := Block{Text: f.textOf(pick), Pos: f.Pos, Kind: f.Kind, Hybrid: f.Sentence.Factor != nil}
	total := f.Weight
	if f.Kind != Weighted && f.Kind != Fixed {
		total = 1
	}
	if o.isUndivided {
		block.Undivided, block.Existential = true, o.exists && !f.Bracketed
		return t.addUndivided(f, f.sentenceOf(pick), block, total)
	}
	if !o.fits(f.Kind) {
		return f.errorf("the formula would expand to %s; enclose it in [ ] to count it whole", o.excess())
	}
	clauses := o.mergeUnits(o.filled(pick.constants), f.Kind)
	if f.DropsTautologies && f.Kind != Hard {
		clauses = withoutTautologies(clauses)
	}
	if f.Kind == Weighted || f.Kind == Fixed {
		total /= float64(len(clauses))
	}
	var places map[Share]int // of a weight and sign in the block
	if len(clauses) > 1 {
		places = map[Share]int{}
	}
	for _, clause := range clauses {
		share := Share{Weight: t.weightOf(flatClause(t.signature, o.vars, clause.literals), &block), Sign: clause.sign}
		place, known := places[share]
		if !known {
			place = len(block.Shares)
			if places != nil {
				places[share] = place
			}
			block.Shares = append(block.Shares, share)
		}
		block.Shares[place].Amount += total
	}
	t.addBlock(block)
	return nil
}

// weightOf returns the weight of a canonical clause, adding it if it is new.
func (t *Theory) weightOf(c *logic.Clause, from *Block) int {
	text := c.String()
	if text == from.Text {
		text = from.Text // one copy in memory
	}
	weight, known := t.clauses[text]
	if !known {
		weight = len(t.Weights)
		t.clauses[text] = weight
		t.Weights = append(t.Weights, Weight{Text: text, Source: strings.TrimSpace(from.Text), Pos: from.Pos})
		t.Features = append(t.Features, logic.Feature{Weight: weight, Scale: 1, Clause: c})
	}
	return weight
}

func (t *Theory) addUndivided(f *Formula, s *logic.Sentence, block Block, total float64) error {
	// A hard formula's features differ from a soft one's, so the two stay apart.
	text := strings.TrimSpace(block.Text)
	key := text
	if f.Kind == Hard {
		key += "."
	}
	weight, known := t.clauses[key]
	if !known {
		weight = len(t.Weights)
		d := deferred{formula: f, sentence: s, weight: weight}
		features, ready, err := d.features(t.signature, nil)
		if err != nil {
			return err
		}
		if !ready {
			t.deferred = append(t.deferred, d)
		}
		t.clauses[key] = weight
		t.Weights = append(t.Weights, Weight{Text: text, Source: text, Pos: f.Pos})
		t.Features = append(t.Features, features...)
	}
	block.Shares = []Share{{Weight: weight, Sign: 1, Amount: total}}
	t.addBlock(block)
	return nil
}

// AddClause adds a clause without existential variables as a formula of its own,
// and returns its weight's index. Only Weighted and Fixed ones read weight.
func (t *Theory) AddClause(c *logic.Clause, kind Kind, weight float64) int {
	if kind != Weighted && kind != Fixed {
		weight = 1
	}
	c = c.Canonical()
	return t.addCanonical(c, Block{Text: c.String(), Kind: kind}, weight)
}

func (t *Theory) addCanonical(c *logic.Clause, block Block, amount float64) int {
	weight := t.weightOf(c, &block)
	block.Shares = []Share{{Weight: weight, Sign: 1, Amount: amount}}
	t.addBlock(block)
	return weight
}

// UnitClause returns the canonical clause that says p holds of anything.
func UnitClause(p *logic.Predicate) *logic.Clause {
	c := &logic.Clause{Literals: []logic.Literal{{Pred: p, Args: identity(len(p.Args))}}}
	for v, t := range p.Args {
		c.Vars = append(c.Vars, logic.Variable{Name: logic.VarName(v), Type: t})
	}
	return c
}

// AddUnitClauses gives each predicate that lacks one its unit clause. Functions
// get none, since they are never learned.
func (t *Theory) AddUnitClauses() {
	for _, p := range t.signature.Predicates {
		c := UnitClause(p)
		if p.IsAlwaysEvidence() || t.Find(c) >= 0 {
			continue
		}
		text := c.Literals[0].Format(func(v int) string {
			if slices.Contains(p.Exclusive, v) {
				return logic.VarName(v) + "!"
			}
			return logic.VarName(v)
		})
		t.addCanonical(c, Block{Text: text, Pos: p.Pos, Kind: Implied}, 1)
	}
}
