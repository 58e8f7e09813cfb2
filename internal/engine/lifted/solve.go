package lifted

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// budget bounds the work of a solution, in steps of some 30 ns. Once it is spent, or the
// context has ended, all results are void.
type budget struct {
	ctx        context.Context
	left, look float64
}

const (
	// A solution may take a second or so, and longer where the ground network is large:
	// sampling that would take a thousand sweeps.
	minSteps          = 1 << 25
	stepsPerGrounding = 200
	maxSteps          = 1 << 30
	stepsPerLook      = 1 << 18
)

func (b *budget) spend(steps float64) {
	b.left -= steps
	b.look += steps
	if b.look > stepsPerLook {
		b.look = 0
		if b.ctx.Err() != nil {
			b.left = -1
		}
	}
}

func (b *budget) isSpent() bool { return b.left < 0 }

// affords gives up at once on work that cannot be finished.
func (b *budget) affords(steps float64) bool {
	if steps > b.left {
		b.left = -1
	}
	return !b.isSpent()
}

// within lets a sum spend a part of the budget, and reports whether that was enough.
func (b *budget) within(steps float64, sum func(*budget) *sums) (result *sums, isDone bool) {
	steps = min(steps, b.left)
	part := &budget{ctx: b.ctx, left: steps}
	result = sum(part)
	b.spend(steps - max(0, part.left))
	return result, !part.isSpent()
}

// Solution is a model under some weights. It is not safe for concurrent use.
type Solution struct {
	// LogSum is the logarithm of the total weight of the worlds. A world's log-weight is
	// minus the weights of its false groundings times their scales, and minus the absolute
	// log-odds of the soft evidence that it goes against.
	LogSum float64
	// False holds, for each weight, the expected false groundings times their scales.
	False []float64
	// Steps is the work that it took, in units of some 30 ns.
	Steps float64

	*Model
	enumerator
	branches []*branch
	// total is the weight of all worlds, in the unit of the top branch.
	top   *branch
	total float64
	// The probability of each atom of the world, of a class, and of a pair of classes.
	ofWorld []float64
	ofClass [][]float64
	ofPair  map[[2]int32][]float64
}

// branch is one state of the atoms of the world that the rules of constants read.
type branch struct {
	state     []bool
	logWeight float64
	sign      float64
	kinds     []kind
	census    census
	// askers holds the quantifier of each need of the census.
	askers []*quantifier
	sums   *sums
}

// kind is what the rules of pairs can see of a constant.
type kind struct {
	scope *scope
	// truths has an entry for each atom of the scope, which is false unless it is shared.
	truths []bool
}

// Terms of opposite signs may cancel up to maxCancellation, and as long as rounding leaves
// the result within maxError.
const (
	maxCancellation = 1e6
	maxError        = 1e-7
	epsilon         = 0x1p-53
)

// Solve sums over all worlds. An infinite weight is hard. It returns nil if no world is
// possible, if the work or the rounding would be too much, or if ctx ends.
func (m *Model) Solve(ctx context.Context, weights []float64) *Solution {
	s := &Solution{Model: m, False: make([]float64, len(weights)), ofPair: map[[2]int32][]float64{}}
	steps := min(maxSteps, minSteps+stepsPerGrounding*m.groundings)
	s.enumerator = enumerator{&budget{ctx: ctx, left: steps}, weights, make([]bool, len(m.atoms))}
	s.eachShared(m.world, func(logPrior float64) {
		b := s.newBranch(logPrior)
		if b == nil {
			return
		}
		s.branches = append(s.branches, b)
		if s.top == nil || s.logRatio(b, b.sums) > 0 {
			s.top = b
		}
	})
	total, absolute, magnitude := 0.0, 0.0, 1.0
	for _, b := range s.branches {
		scale := math.Exp(s.logRatio(b, b.sums))
		total += b.sign * scale * b.sums.total
		absolute += scale * b.sums.absolute
		magnitude = max(magnitude, b.sums.magnitude)
	}
	if !(total > 0) || absolute > maxCancellation*total || (absolute-total)*magnitude*epsilon > maxError*total {
		return nil
	}
	s.total = total
	s.LogSum = s.top.logWeight + s.top.sums.logBase + s.top.sums.logScale + math.Log(total)
	s.expect()
	if s.isSpent() {
		return nil
	}
	s.Steps = steps - s.left
	return s
}

// logRatio compares the unit of some sums with that of the top branch. The largest numbers
// go first, since they are often equal.
func (s *Solution) logRatio(b *branch, sums *sums) float64 {
	return (sums.logBase - s.top.sums.logBase) + (sums.logScale - s.top.sums.logScale) + (b.logWeight - s.top.logWeight)
}

// share returns what turns a branch's sums into probabilities.
func (s *Solution) share(b *branch, sums *sums) float64 {
	return b.sign * math.Exp(s.logRatio(b, sums)) / s.total
}

// isNegative reports whether the present state of a scope is one that is subtracted.
func (s *Solution) isNegative(owner *scope) (negative bool) {
	for _, q := range s.quantifiers {
		negative = negative != (q.owner == owner && s.state[q.subtracts])
	}
	return negative
}

// maxKinds keeps the tables of pairs of kinds small.
const maxKinds = 512

// newBranch counts the worlds that have the present state. It returns nil if there are none.
func (s *Solution) newBranch(logPrior float64) *branch {
	b := &branch{logWeight: logPrior + s.logSum(s.world), sign: 1}
	if b.logWeight == impossible {
		return nil
	}
	s.spend(float64(len(s.state)))
	b.state, b.census.logFactorials = slices.Clone(s.state), s.logFactorials
	if s.isNegative(s.world.scope) {
		b.sign = -1
	}
	for _, c := range s.classes {
		p := population{size: c.size}
		s.eachShared(c.setting, func(logPrior float64) {
			logWeight := logPrior + s.logSum(c.setting)
			if logWeight != impossible {
				p.add(s.kindOf(b, c.scope), logWeight)
			}
		})
		if len(p.cells) == 0 {
			return nil
		}
		b.census.populations = append(b.census.populations, p)
	}
	if s.isSpent() {
		return nil
	}
	s.weighPairs(b)
	b.sums = b.census.sum(s.budget)
	if b.sums == nil {
		return nil
	}
	return b
}

// kindOf numbers the kind of X in the present state.
func (s *Solution) kindOf(b *branch, of *scope) int {
	own := kind{of, make([]bool, len(of.atoms))}
	for place, id := range of.atoms {
		own.truths[place] = s.atoms[id].isShared && s.state[id]
	}
	s.spend(float64(len(b.kinds)))
	number := slices.IndexFunc(b.kinds, func(k kind) bool { return k.scope == of && slices.Equal(k.truths, own.truths) })
	if number >= 0 {
		return number
	}
	number = len(b.kinds)
	if number == maxKinds {
		s.spend(math.Inf(1))
	}
	first := slices.IndexFunc(b.kinds, func(k kind) bool { return k.scope == of && slices.Equal(s.seenOf(k), s.seenOf(own)) })
	b.kinds = append(b.kinds, own)
	b.census.kinds = append(b.census.kinds, traits{of: of.types[0].ID, isNegative: s.isNegative(of), isVariant: first >= 0, first: first})
	for _, q := range s.quantifiers {
		if q.owner == of && q.isIndependent && s.state[q.holds] {
			b.census.needs = append(b.census.needs, need{kind: number})
			b.askers = append(b.askers, q)
		}
	}
	return number
}

// seenOf returns the truths of a kind without those of its independent quantifiers.
func (s *Solution) seenOf(k kind) []bool {
	truths := slices.Clone(k.truths)
	for _, q := range s.quantifiers {
		if q.owner == k.scope && q.isIndependent {
			truths[s.atoms[q.holds].place] = false
		}
	}
	return truths
}

// meet makes X and Y of two kinds, and returns their setting. That is nil if their types have
// none in this order.
func (s *Solution) meet(b *branch, kinds [2]int) *setting {
	x, y := b.kinds[kinds[0]], b.kinds[kinds[1]]
	for place, id := range x.scope.atoms {
		s.state[id] = x.truths[place]
	}
	for place, id := range y.scope.atoms {
		if copied := s.atoms[id].ofY; copied >= 0 {
			s.state[copied] = y.truths[place]
		}
	}
	s.spend(float64(len(x.truths) + len(y.truths)))
	types := [2]*logic.Type{x.scope.types[0], y.scope.types[0]}
	for _, pair := range s.scopes {
		if pair.types == types {
			return s.pairs[pair]
		}
	}
	return nil
}

// eachPair meets each unordered pair of kinds that has rules or atoms.
func (s *Solution) eachPair(b *branch, visit func(pair *setting, kinds [2]int)) {
	for i, first := range b.census.kinds {
		for j, second := range b.census.kinds[:i+1] {
			kinds := [2]int{i, j}
			if first.of > second.of {
				kinds = [2]int{j, i}
			}
			pair := s.meet(b, kinds)
			if pair != nil {
				s.eachShared(pair, func(float64) { visit(pair, kinds) })
			}
		}
	}
}

// eachNeed visits the needs that one of a pair may meet for the other, whose side is 0 for X.
// The witness is one with the given probability.
func (s *Solution) eachNeed(b *branch, pair *setting, kinds [2]int, visit func(need, side int, w witness, probability float64)) {
	for n, q := range b.askers {
		for side, w := range q.witnesses {
			if b.census.needs[n].kind != kinds[side] || w.scope != pair.scope {
				continue
			}
			g := s.groupOf(w)
			if g == nil {
				continue
			}
			logProbability := s.logSumOf(g, w.condition) - s.logSumOf(g, bind.AlwaysTrue)
			if logProbability > impossible {
				visit(n, side, w, min(1, math.Exp(logProbability)))
			}
		}
	}
}

// weighPairs sums out the atoms of each pair of kinds.
func (s *Solution) weighPairs(b *branch) {
	c := &b.census
	c.pairs = square(len(c.kinds))
	for n := range c.needs {
		c.needs[n].rates = make([]float64, len(c.kinds))
	}
	s.eachPair(b, func(pair *setting, kinds [2]int) {
		logWeight := s.logSum(pair)
		c.pairs[kinds[0]][kinds[1]], c.pairs[kinds[1]][kinds[0]] = logWeight, logWeight
		s.eachNeed(b, pair, kinds, func(need, side int, _ witness, probability float64) {
			c.needs[need].rates[kinds[1-side]] = min(maxRate, -math.Log1p(-probability))
		})
	})
}

// averages collects expectations. Either may be nil.
type averages struct {
	falses []float64
	// truths is indexed by the place of an atom in its scope.
	truths []float64
}

// addGroup adds a group's expectations under a condition, some number of times.
func (s *Solution) addGroup(into averages, g *group, condition *bind.Circuit, times float64) {
	logSum := s.logSumOf(g, condition)
	s.eachState(g, condition, func(logWeight float64) {
		amount := times * math.Exp(logWeight-logSum)
		for _, r := range g.rules {
			if into.falses != nil && !s.holds(r.circuit) {
				into.falses[r.weight] += amount * r.scale
			}
		}
		s.addTruths(into, g.variables, amount)
	})
}

func (s *Solution) addTruths(into averages, variables []variable, amount float64) {
	for _, v := range variables {
		for _, value := range v {
			if into.truths != nil && value.atom != none && s.state[value.atom] {
				into.truths[s.atoms[value.atom].place] += amount
			}
		}
	}
}

// addSetting adds a setting's expectations in the present state of its shared atoms.
func (s *Solution) addSetting(into averages, of *setting, times float64) {
	if times == 0 {
		return
	}
	for i := range of.groups {
		s.addGroup(into, &of.groups[i], bind.AlwaysTrue, times)
	}
	s.addTruths(into, of.shared, times)
	for _, id := range of.trueAtoms {
		if into.truths != nil {
			into.truths[s.atoms[id].place] += times
		}
	}
}

// addPair adds the expectations of some pairs of two kinds. Having to find a witness moves
// them towards those given one; odds returns the sum, over the pairs, of the odds that a
// need would otherwise go unmet.
func (s *Solution) addPair(into averages, b *branch, pair *setting, kinds [2]int, pairs float64, odds func(need, side int) float64) {
	s.addSetting(into, pair, pairs)
	s.eachNeed(b, pair, kinds, func(need, side int, w witness, probability float64) {
		if probability < 1 {
			times := odds(need, side) * probability / (1 - probability)
			s.addGroup(into, s.groupOf(w), w.condition, times)
			s.addGroup(into, s.groupOf(w), bind.AlwaysTrue, -times)
		}
	})
}

// expect goes through the branches again, now that their probabilities are known.
func (s *Solution) expect() {
	s.ofWorld = make([]float64, len(s.world.atoms))
	for _, c := range s.classes {
		s.ofClass = append(s.ofClass, make([]float64, len(c.atoms)))
	}
	for _, b := range s.branches {
		share := s.share(b, b.sums)
		copy(s.state, b.state)
		s.addSetting(averages{s.False, s.ofWorld}, s.world, share*b.sums.total)
		for i, c := range s.classes {
			p := b.census.populations[i]
			s.eachShared(c.setting, func(logPrior float64) {
				logWeight := logPrior + s.logSum(c.setting)
				if logWeight == impossible || s.isSpent() {
					return
				}
				cell := p.find(s.kindOf(b, c.scope))
				times := share * b.sums.members[i][cell] * math.Exp(logWeight-p.cells[cell].logWeight)
				s.addSetting(averages{s.False, s.ofClass[i]}, c.setting, times)
			})
		}
		s.eachPair(b, func(pair *setting, kinds [2]int) {
			// Two of one kind are counted in both orders.
			each := share
			if kinds[0] == kinds[1] {
				each /= 2
			}
			odds := func(need, side int) float64 { return each * b.sums.oddsByPartner[need][kinds[1-side]] }
			s.addPair(averages{falses: s.False}, b, pair, kinds, each*b.sums.pairs[kinds[0]][kinds[1]], odds)
		})
	}
}

// Probability returns that of an atom of a wanted predicate. It reports false if
// that is too much work, or the context has ended.
func (s *Solution) Probability(p *logic.Predicate, args []int32) (probability float64, ok bool) {
	symbols, people := s.anonymise(p, args)
	id, isRead := s.atomByKey[keyOf(p.ID, symbols)]
	if !isRead {
		// No rule reads the predicate, and its blocks all have a value.
		return float64(network.TruthOf(s.db.Relations[p.ID].True.Has(args))), true
	}
	place := s.atoms[id].place
	var classes [2]int32
	for i, who := range people {
		classes[i] = s.classOf[who.of.ID][who.constant]
	}
	switch len(people) {
	case 0:
		probability = s.ofWorld[place]
	case 1:
		probability = s.ofClass[classes[0]][place] / float64(s.classes[classes[0]].size)
	default:
		if s.ofPair[classes] == nil {
			s.ofPair[classes] = s.pairProbabilities(classes, s.atoms[id].scope)
		}
		probability = s.ofPair[classes][place]
	}
	return min(1, max(0, probability)), !s.isSpent()
}

// pairProbabilities returns those of the atoms of a constant of one class with one of another.
func (s *Solution) pairProbabilities(classes [2]int32, of *scope) []float64 {
	into := averages{truths: make([]float64, len(of.atoms))}
	for _, b := range s.branches {
		copy(s.state, b.state)
		for _, x := range b.census.populations[classes[0]].cells {
			for _, y := range b.census.populations[classes[1]].cells {
				kinds := [2]int{x.kind, y.kind}
				sums, odds := b.census.sumsOfPair(s.budget, b.sums, classes, [2]cell{x, y})
				if sums == nil {
					continue
				}
				share, pair := s.share(b, sums), s.meet(b, kinds)
				s.eachShared(pair, func(float64) {
					s.addPair(into, b, pair, kinds, share*sums.total, func(need, side int) float64 { return share * odds(need, side) })
				})
			}
		}
	}
	return into.truths
}
