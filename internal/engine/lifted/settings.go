package lifted

import (
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// variable is an unknown atom or block, as the values that the evidence allows.
type variable []value

type value struct {
	// atom is the one that it makes true, or none.
	atom network.Atom
	// logPrior comes from soft evidence.
	logPrior float64
}

const none = -1

// setting is a scope under some evidence.
type setting struct {
	*scope
	trueAtoms []network.Atom
	// shared are the variables that a larger scope reads. Given those, the others fall into
	// independent groups. The first group holds the rules that read none.
	shared []variable
	groups []group
}

type group struct {
	variables []variable
	rules     []*rule
}

// class is the anonymous constants of a type that have the same evidence.
type class struct {
	*setting
	size int
}

// evidence reads a database at the atoms of a template.
type evidence struct {
	*template
	// logOdds holds the soft evidence, by the key of the ground atom.
	logOdds map[string]float64
}

// at returns what is known of an atom if X is a constant. Nothing is listed of a pair.
func (e evidence) at(a atom, x int32) (truth network.Truth, logOdds float64) {
	r, args := e.db.Relations[a.pred.ID], slices.Clone(a.args)
	for i, arg := range args {
		if arg == symbolX {
			args[i] = x
		}
	}
	switch {
	case r.True.Has(args):
		return network.True, 0
	case r.Unknown.Has(args), r.Open && !r.False.Has(args):
		return network.Unknown, e.logOdds[keyOf(a.pred.ID, args)]
	}
	return network.False, 0
}

// applyEvidence finds the classes and the settings. It reports false if there are too many,
// or a block has no value.
func (m *Model) applyEvidence() bool {
	e := evidence{m.template, map[string]float64{}}
	for _, fact := range m.db.Soft {
		e.logOdds[keyOf(fact.Pred.ID, fact.Args)] += math.Log(fact.P / (1 - fact.P))
	}
	m.pairs = map[*scope]*setting{}
	for _, s := range slices.Clone(m.scopes) {
		if !s.isPair() {
			continue
		}
		m.scopeOf(s.types[0], nil)
		m.scopeOf(s.types[1], nil)
		m.groundings += float64(m.anonymous(s.types[0])) * float64(m.anonymous(s.types[1]))
		m.pairs[s] = e.setting(s, symbolX)
		if m.pairs[s] == nil {
			return false
		}
	}
	m.findIndependentQuantifiers()
	m.world = e.setting(m.scopes[0], symbolX)
	return m.world != nil && m.findClasses(e)
}

// findIndependentQuantifiers marks those whose witnesses share no group with another's, nor
// with their own the other way round.
func (m *Model) findIndependentQuantifiers() {
	var taken []*group
	for _, q := range m.quantifiers {
		if q.owner == m.scopes[0] {
			continue
		}
		claimed := slices.Clip(taken)
		q.isIndependent = true
		for _, w := range q.witnesses {
			g := m.groupOf(w)
			if g != nil && len(g.variables) > 0 {
				q.isIndependent = q.isIndependent && !slices.Contains(claimed, g)
				claimed = append(claimed, g)
			}
		}
		if q.isIndependent {
			taken = claimed
		}
	}
}

// groupOf returns the group that decides a witness, or nil if there can be none.
func (m *Model) groupOf(w witness) *group {
	if w.scope == nil {
		return nil
	}
	groups := m.pairs[w.scope].groups
	at := slices.IndexFunc(groups, func(g group) bool { return slices.Contains(g.rules, w.forbidden) })
	if at < 0 {
		return nil
	}
	return &groups[at]
}

// maxSettingSize bounds the atoms and rules of all classes together.
const maxSettingSize = 1 << 22

func (m *Model) findClasses(e evidence) bool {
	listed := make([][]sparse.Sum, len(m.db.Domains))
	m.eachListed(func(p *logic.Predicate, args []int32) bool {
		symbols, people := m.anonymise(p, args)
		id, isRead := m.atomByKey[keyOf(p.ID, symbols)]
		if !isRead || len(people) != 1 {
			return true
		}
		t, x := people[0].of, people[0].constant
		if listed[t.ID] == nil {
			listed[t.ID] = make([]sparse.Sum, m.db.Domains[t.ID].Len())
		}
		truth, logOdds := e.at(m.atoms[id], x)
		listed[t.ID][x].Add(int32(2*id), 1+float64(truth))
		listed[t.ID][x].Add(int32(2*id+1), logOdds)
		return true
	})
	m.classOf = make([][]int32, len(m.db.Domains))
	size, largest := 0, 0
	for _, s := range m.scopes[1:] {
		if s.isPair() {
			continue
		}
		t, signatures, classes := s.types[0], sparse.NewSet(), map[int32]int32{}
		m.classOf[t.ID] = make([]int32, len(m.isNamed[t.ID]))
		for x, isNamed := range m.isNamed[t.ID] {
			if isNamed {
				continue
			}
			signature := int32(sparse.Empty)
			if listed[t.ID] != nil {
				signature = signatures.Add(listed[t.ID][x].Take())
			}
			number, known := classes[signature]
			if !known {
				number = int32(len(m.classes))
				classes[signature] = number
				m.classes = append(m.classes, class{setting: e.setting(s, int32(x))})
				size += len(s.atoms) + len(s.rules)
			}
			if m.classes[number].setting == nil || size > maxSettingSize {
				return false
			}
			m.classOf[t.ID][x] = number
			m.classes[number].size++
			largest = max(largest, m.classes[number].size)
		}
	}
	m.logFactorials = make([]float64, largest+1)
	for n := range m.logFactorials {
		m.logFactorials[n], _ = math.Lgamma(float64(n + 1))
	}
	return true
}

type person struct {
	of       *logic.Type
	constant int32
}

// anonymise replaces a ground atom's anonymous constants by symbols, and returns who those are.
func (m *Model) anonymise(p *logic.Predicate, args []int32) (symbols []int32, people []person) {
	symbols = slices.Clone(args)
	for column, t := range p.Args {
		if m.isNamed[t.ID][args[column]] {
			continue
		}
		who := person{t, args[column]}
		if !slices.Contains(people, who) {
			people = append(people, who)
		}
		symbols[column] = symbolX - int32(slices.Index(people, who))
	}
	if len(people) == 2 && people[0].of.ID > people[1].of.ID {
		return swapped(symbols), []person{people[1], people[0]}
	}
	return symbols, people
}

// setting applies the evidence on one constant, if the scope has just one. It returns nil if
// a block has no value.
func (e evidence) setting(s *scope, x int32) *setting {
	result := &setting{scope: s}
	var private []variable
	for atoms := s.atoms; len(atoms) > 0; {
		block := atoms[:e.blockSize(e.atoms[atoms[0]].pred)]
		atoms = atoms[len(block):]
		v := e.variableOf(block, x)
		switch {
		case len(v) == 0:
			return nil
		case len(v) == 1 && v[0].logPrior == 0:
			if v[0].atom != none {
				result.trueAtoms = append(result.trueAtoms, v[0].atom)
			}
		case slices.ContainsFunc(block, func(id network.Atom) bool { return e.atoms[id].isShared }):
			result.shared = append(result.shared, v)
		default:
			private = append(private, v)
		}
	}
	result.groups = groupsOf(private, s.rules)
	return result
}

func (e evidence) blockSize(p *logic.Predicate) int {
	if p == nil {
		return 1
	}
	sizes := e.db.Sizes(p)
	return int(facts.CountTuples(facts.Pick(sizes, sizes, p.Exclusive)))
}

func (e evidence) variableOf(block []network.Atom, x int32) variable {
	first := e.atoms[block[0]]
	if first.pred == nil {
		if slices.ContainsFunc(e.quantifiers, func(q *quantifier) bool { return q.subtracts == block[0] && q.isIndependent }) {
			return variable{{atom: none}}
		}
		return variable{{atom: none}, {atom: block[0]}}
	}
	var v variable
	if !first.pred.HasBlocks() {
		v = variable{{atom: none}}
	}
	// Soft evidence costs a state that goes against it.
	allFalse := 0.0
	for _, id := range block {
		truth, logOdds := e.at(e.atoms[id], x)
		if truth == network.True {
			return variable{{atom: id}}
		}
		if truth == network.Unknown {
			v = append(v, value{id, logOdds})
			allFalse -= max(0, logOdds)
		}
	}
	for i := range v {
		v[i].logPrior += allFalse
	}
	return v
}

// groupsOf divides some variables into those that rules connect.
func groupsOf(variables []variable, rules []*rule) []group {
	variableOf := map[network.Atom]int32{}
	for i, v := range variables {
		for _, value := range v {
			variableOf[value.atom] = int32(i)
		}
	}
	connected := network.NewPartition(int32(len(variables)))
	firsts := make([]int32, len(rules))
	for i, r := range rules {
		firsts[i] = none
		for _, id := range r.atoms {
			if v, isOpen := variableOf[id]; isOpen {
				if firsts[i] == none {
					firsts[i] = v
				}
				connected.Join(firsts[i], v)
			}
		}
	}
	groups, groupOf := make([]group, 1), make([]int, len(variables))
	for i, v := range variables {
		root := connected.Root(int32(i))
		if groupOf[root] == 0 {
			groupOf[root] = len(groups)
			groups = append(groups, group{})
		}
		groups[groupOf[root]].variables = append(groups[groupOf[root]].variables, v)
	}
	for i, r := range rules {
		g := &groups[0]
		if firsts[i] != none {
			g = &groups[groupOf[connected.Root(firsts[i])]]
		}
		g.rules = append(g.rules, r)
	}
	return groups
}

// enumerator sums over the states of settings. It holds a truth for every atom of a template.
type enumerator struct {
	*budget
	weights []float64
	state   []bool
}

// each puts some variables in each of their states, and leaves their atoms false.
func (e *enumerator) each(variables []variable, logPrior float64, visit func(logPrior float64)) {
	if len(variables) == 0 {
		e.spend(1)
		visit(logPrior)
		return
	}
	for _, v := range variables[0] {
		if e.isSpent() {
			return
		}
		if v.atom != none {
			e.state[v.atom] = true
		}
		e.each(variables[1:], logPrior+v.logPrior, visit)
		if v.atom != none {
			e.state[v.atom] = false
		}
	}
}

// eachShared puts a setting in each state of its evidence and its shared variables.
func (e *enumerator) eachShared(s *setting, visit func(logPrior float64)) {
	for _, id := range s.atoms {
		e.state[id] = false
	}
	for _, id := range s.trueAtoms {
		e.state[id] = true
	}
	if e.affords(statesOf(s.shared)) {
		e.each(s.shared, 0, visit)
	}
}

func statesOf(variables []variable) float64 {
	states := 1.0
	for _, v := range variables {
		states *= float64(len(v))
	}
	return states
}

func (e *enumerator) holds(c *bind.Circuit) bool {
	return c.Holds(func(atom network.Atom) bool { return e.state[atom] })
}

// eachState visits the possible states of a group that meet a condition, with their log-weights.
func (e *enumerator) eachState(g *group, condition *bind.Circuit, visit func(logWeight float64)) {
	if !e.affords(statesOf(g.variables) * float64(1+len(g.rules))) {
		return
	}
	e.each(g.variables, 0, func(logWeight float64) {
		e.spend(float64(len(g.rules)))
		for _, r := range g.rules {
			switch {
			case e.holds(r.circuit):
			case r.weight == definition || math.IsInf(e.weights[r.weight], 1):
				return
			default:
				logWeight -= e.weights[r.weight] * r.scale
			}
		}
		if e.holds(condition) {
			visit(logWeight)
		}
	})
}

var impossible = math.Inf(-1)

func logAdd(a, b float64) float64 {
	if min(a, b) == impossible {
		return max(a, b)
	}
	return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b)))
}

func (e *enumerator) logSumOf(g *group, condition *bind.Circuit) float64 {
	sum := impossible
	e.eachState(g, condition, func(logWeight float64) { sum = logAdd(sum, logWeight) })
	return sum
}

// logSum sums out the groups of a setting.
func (e *enumerator) logSum(s *setting) float64 {
	sum := 0.0
	for i := 0; i < len(s.groups) && sum != impossible; i++ {
		sum += e.logSumOf(&s.groups[i], bind.AlwaysTrue)
	}
	return sum
}
