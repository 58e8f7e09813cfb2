package passing

import (
	"context"
	"slices"
	"strconv"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/meanfield"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/logic"
)

// arranged is a database arranged for message passing.
type arranged struct {
	net   *network.Network
	graph *messages.Graph
	// number finds an atom in the network, or gives -1.
	number func(p *logic.Predicate, args []int32) network.Atom
	// ungrounded holds the feature of each of the graph's polynomials.
	ungrounded []logic.Feature
	// units holds the tally of each atom's soft unit clause, which costs when it is true.
	// forced is the state that hard unit clauses demand.
	units  []network.Tally
	forced []network.Truth
	labels []label
	// targets holds each variable's predicate, or nil if that is not a target, and folds
	// the fold in which it is held out.
	targets []*logic.Predicate
	folds   []uint8
}

// label is a variable whose value the data give.
type label struct {
	messages.Label
	// touched holds the folds whose items it names. What is learned for those must not see it.
	touched holdout.FoldSet
}

// WideRule is a feature that acts through its mean field.
type WideRule struct {
	*meanfield.Rule
	Weight int
	// index is its place among the theory's features.
	index int
}

// maxDegree is the number of groundings for each atom from which a rule's pull is a sum of
// many weak ones. Its mean field then says what belief propagation would.
const maxDegree = 32

// WideRules returns the features that need not be grounded in a hidden database.
func WideRules(ctx context.Context, t *learning.Task, hidden *facts.Database) ([]WideRule, error) {
	w, err := bind.Compile(bind.Theory{}).Bind(ctx, hidden)
	if err != nil {
		return nil, err
	}
	var wide []WideRule
	isNarrow := map[string]bool{}
	for i, f := range t.Model.Theory.Features {
		if f.Clause == nil || !t.IsCollective[f.Weight] {
			continue
		}
		shape := strconv.FormatBool(t.Hard[f.Weight]) + withAnyLabel(t, f.Clause).String()
		if isNarrow[shape] {
			continue
		}
		rule, err := meanfield.NewRule(w, f.Clause)
		if err != nil {
			return nil, t.Program.Blame(int32(f.Weight), err)
		}
		// Hard clauses of two literals are better grounded, since they may become blocks.
		if rule != nil && (rule.IsTransitive || !t.Hard[f.Weight] && rule.Groundings > maxDegree*rule.Atoms) {
			wide = append(wide, WideRule{rule, f.Weight, i})
		} else {
			isNarrow[shape] = true
		}
	}
	return wide, ctx.Err()
}

// withAnyLabel returns a clause in which every constant for a target's value is the same. All
// values are hidden alike, so that leaves its number of groundings as it is.
func withAnyLabel(t *learning.Task, c *logic.Clause) *logic.Clause {
	blank := *c
	blank.Literals = slices.Clone(c.Literals)
	for i, literal := range c.Literals {
		if !slices.Contains(t.Predicted, literal.Pred) {
			continue
		}
		blank.Literals[i].Args = slices.Clone(literal.Args)
		for _, column := range literal.Pred.Exclusive {
			if !literal.Args[column].IsVar() {
				blank.Literals[i].Args[column] = logic.Const("Any")
			}
		}
	}
	return &blank
}

// arrange grounds what must be grounded, and divides the items among the folds.
func arrange(ctx context.Context, t *learning.Task, db *facts.Database) (*arranged, error) {
	hidden, theory := t.Hidden(db), t.Model.Theory
	wide, err := WideRules(ctx, t, hidden)
	if err != nil {
		return nil, err
	}
	a, program := &arranged{}, t.Program
	if len(wide) > 0 {
		narrow := *theory
		narrow.Features = slices.Clone(theory.Features)
		for _, rule := range slices.Backward(wide) {
			narrow.Features = slices.Delete(narrow.Features, rule.index, rule.index+1)
		}
		program = bind.Of(&narrow)
	}
	g, err := ground.Ground(ctx, program, hidden, ground.Scope{Hard: t.Hard})
	if err != nil {
		return nil, err
	}
	var polynomials []*meanfield.Polynomial
	for _, rule := range wide {
		f := theory.Features[rule.index]
		p, err := rule.Polynomial(g)
		if err != nil {
			return nil, t.Program.Blame(int32(f.Weight), err)
		}
		polynomials, a.ungrounded = append(polynomials, p), append(a.ungrounded, f)
	}
	a.net, a.graph = g.Network, messages.NewGraph(g.Network, polynomials)
	a.number = g.Number
	a.findUnits(g.Tallies.Dots(t.Base))
	findLabels(t, a, g, db)
	return a, nil
}

func (a *arranged) findUnits(costs network.Costs) {
	a.units, a.forced = make([]network.Tally, a.net.Atoms()), slices.Repeat([]network.Truth{network.Unknown}, a.net.Atoms())
	for clause := range a.net.Clauses() {
		switch literals, tally := a.net.Clause(clause), a.net.Tally(clause); {
		case len(literals) > 1:
		case costs.IsHard(tally):
			a.forced[literals[0].Atom()] = literals[0].Satisfying()
		default:
			a.units[literals[0].Atom()] = tally
		}
	}
}

func findLabels(t *learning.Task, a *arranged, g *ground.Grounding, db *facts.Database) {
	state := g.State(func(p *logic.Predicate, args []int32) network.Truth { return t.Observed(db, p, args) })
	items := holdout.NewItemFolds(db, t.Predicted)
	a.targets, a.folds = make([]*logic.Predicate, g.Variables()), make([]uint8, g.Variables())
	for v := range g.Variables() {
		first, _ := g.AtomsOf(v)
		name := g.Name(first)
		if !slices.Contains(t.Predicted, name.Pred) {
			continue
		}
		fold, touched := items.Of(name.Pred, name.Args)
		a.targets[v], a.folds[v] = name.Pred, uint8(fold)
		if seen, isKnown := messages.LabelOf(g.Network, state, v); isKnown {
			a.labels = append(a.labels, label{seen, touched})
		}
	}
}

// holdOutWhole puts all of a database in one fold.
func (a *arranged) holdOutWhole(fold int) {
	a.folds = slices.Repeat([]uint8{uint8(fold)}, len(a.folds))
	for i := range a.labels {
		a.labels[i].touched = 1 << fold
	}
}

// ties counts the ways from a label to another variable of a predicate that has labels,
// and those of them that end at a missing label. Ungrounded rules reach every variable.
func (a *arranged) ties(hasLabels map[*logic.Predicate]bool) (all, missing float64) {
	isLabelled := make([]bool, a.net.Variables())
	for _, seen := range a.labels {
		isLabelled[seen.Variable] = true
	}
	count := func(variables []network.Variable) {
		labelled, unlabelled := 0.0, 0.0
		for _, v := range variables {
			if isLabelled[v] {
				labelled++
			} else if hasLabels[a.targets[v]] {
				unlabelled++
			}
		}
		all, missing = all+labelled*max(0, labelled-1+unlabelled), missing+labelled*unlabelled
	}
	var variables []network.Variable
	for clause := range a.net.Clauses() {
		variables = variables[:0]
		for _, l := range a.net.Clause(clause) {
			variables = append(variables, a.net.VariableOf(l.Atom()))
		}
		count(variables)
	}
	if len(a.ungrounded) > 0 {
		count(network.UpTo(a.net.Variables()))
	}
	return all, missing
}
