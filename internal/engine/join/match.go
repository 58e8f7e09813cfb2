package join

import "github.com/athanor/athanor/facts"

// stackKey is the widest key that is built without allocating.
const stackKey = 8

// rowsPerCheck spaces the looks at the context within a step. A join then tries at
// most its square between two looks, which takes milliseconds.
const rowsPerCheck = 1 << 10

// Each calls visit with the query's value at each match, while the binding holds
// that match. The binding has a place for every variable, and the bound ones are
// set. Each stops, and returns false, as soon as visit does or the plan's
// context ends.
func (p *Plan) Each(binding []int32, visit func(weight float64) bool) bool {
	weight := p.entry.weight(binding)
	switch {
	case weight == 0:
		return true
	case len(p.steps) == 0:
		return visit(weight)
	}
	return p.descend(p.steps, binding, weight, visit)
}

// Any reports whether there is a match, and leaves the first in the binding.
func (p *Plan) Any(binding []int32) bool {
	found := false
	p.Each(binding, func(float64) bool {
		found = true
		return false
	})
	return found
}

// Sum returns the total of the query's values over the matches.
func (p *Plan) Sum(binding []int32) float64 {
	total := 0.0
	p.Each(binding, func(weight float64) bool {
		total += weight
		return true
	})
	return total
}

func (p *Plan) descend(steps []step, binding []int32, weight float64, visit func(float64) bool) bool {
	if len(steps) > 1 && p.ctx.Err() != nil {
		return false
	}
	s := &steps[0]
	from, to := 0, int(s.size)
	if s.index != nil {
		var key [stackKey]int32
		from, to = s.index.Range(Values(key[:0], s.key, binding))
	}
	unchecked := len(s.members)+len(s.atoms)+len(s.filters) == 0
	for position := from; position < to; position++ {
		if position%rowsPerCheck == rowsPerCheck-1 && p.ctx.Err() != nil {
			return false
		}
		if s.next != nil && (position-from)%facts.Lookahead == 0 {
			s.next.Prefetch(s.index.Rest[position:min(to, position+facts.Lookahead)])
		}
		product := weight
		if s.index == nil {
			binding[s.columns[0]] = int32(position)
		} else {
			if len(s.columns) == 1 {
				binding[s.columns[0]] = s.index.Rest[position]
			} else if !s.bindRow(binding, position) {
				continue
			}
			if s.index.Weights != nil {
				product *= s.index.Weights[position]
			}
		}
		if !unchecked {
			product *= s.weight(binding)
			if product == 0 {
				continue
			}
		}
		if len(steps) == 1 {
			if !visit(product) {
				return false
			}
		} else if !p.descend(steps[1:], binding, product, visit) {
			return false
		}
	}
	return true
}

func (s *step) bindRow(binding []int32, position int) bool {
	row := s.index.Rest[position*len(s.columns):]
	for i, v := range s.columns {
		if s.repeats != nil && s.repeats[i] && binding[v] != row[i] {
			return false
		}
		binding[v] = row[i]
	}
	return true
}

// weight returns the product of the checks' values.
func (c *checks) weight(binding []int32) float64 {
	for _, m := range c.members {
		value := uint32(binding[m.variable])
		if (int(value/64) < len(m.bits) && m.bits[value/64]>>(value%64)&1 == 1) != m.wanted {
			return 0
		}
	}
	product := 1.0
	var key [stackKey]int32
	for i := range c.atoms {
		a := &c.atoms[i]
		row := a.finder.Find(Values(key[:0], a.Args, binding))
		if (row < 0) != a.Negated {
			return 0
		}
		if row >= 0 {
			product *= a.Table.Weight(row)
		}
	}
	for _, f := range c.filters {
		if f.weigh != nil {
			product *= f.weigh(f.Args, binding)
		} else if !f.Holds(f.Args, binding) {
			return 0
		}
	}
	return product
}
