package structure

import (
	"math"
	"sync"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
)

// moments holds the score's derivatives in the log-odds of each cell of a view.
type moments struct {
	// of holds each cell's place in kinds. Most atoms have the same derivatives as many others.
	of    []int32
	kinds []moment
	// curvature is that of all cells together, or 0 for blocks.
	curvature float64
	// blocks is nil unless the cells are the atoms of blocks.
	blocks []inBlock
}

// scratch is one worker's.
type scratch struct {
	sum  accumulator
	runs []run
	// open lists the kinds whose runs have cells.
	open []int32
}

// run is some cells of one kind that have the same count.
type run struct{ count, cells float64 }

// eachRun visits some cells, taking those together that have the same kind and count. Nil counts are all 1.
func (m *moments) eachRun(cells []int32, counts []float64, s *scratch, visit func(kind *moment, r run)) {
	if len(s.runs) < len(m.kinds) {
		s.runs = make([]run, len(m.kinds))
	}
	for k, cell := range cells {
		kind, count := m.of[cell], 1.0
		if counts != nil {
			count = counts[k]
		}
		r := &s.runs[kind]
		switch {
		case r.count == count:
			r.cells++
			continue
		case r.cells == 0:
			s.open = append(s.open, kind)
		default:
			visit(&m.kinds[kind], *r)
		}
		*r = run{count, 1}
	}
	for _, kind := range s.open {
		visit(&m.kinds[kind], s.runs[kind])
		s.runs[kind] = run{}
	}
	s.open = s.open[:0]
}

type moment struct {
	gradient float64
	// The curvature is rising plus falling, and the third derivative their difference.
	rising, falling float64
	// spread is the curvature plus the squared residuals. noise is the same with each
	// term's weight squared, as in the variance of the gradient.
	spread, noise float64
	// The cross derivatives with the model's weights are coupling times scale.
	coupling sparse.Vector
	scale    float64
}

type inBlock struct {
	block int
	// mass is the atom's probability times the root of its weight.
	mass float64
}

func (s *ranker) momentsOf(v *view) *moments {
	s.mutex.Lock()
	get := s.moments[v]
	if get == nil {
		get = sync.OnceValue(func() *moments {
			switch {
			case v != v.panel.whole:
				return s.cellMoments(v)
			case v.panel.pred.HasBlocks():
				return s.blockMoments(v.panel)
			}
			return s.atomMoments(v.panel)
		})
		s.moments[v] = get
	}
	s.mutex.Unlock()
	return get()
}

func newMoment(a atom, p, q float64) moment {
	residual := -p
	if a.isTrue {
		residual = q
	}
	curvature, each := a.weight*p*q, a.weight/a.copies
	// A sampled atom's own residual stands for those of its copies, which adds noise.
	squared := a.weight * residual * residual
	noise := each * (curvature + (2*a.copies-1)*squared)
	return moment{gradient: a.weight * residual, rising: curvature * q, falling: curvature * p, spread: curvature + squared, noise: noise, scale: curvature}
}

func (s *ranker) atomMoments(p *panel) *moments {
	t, m := s.state.tallyings[p], &moments{of: make([]int32, len(p.atoms))}
	logWeights := t.choices.Tallies.Dots(s.state.fit.Weights)
	// Atoms that weigh the same lie together, so the last of each tally and truth value is kept.
	type known struct {
		*atom
		kind int32
	}
	last := make([][2]known, len(logWeights))
	for i, id := range t.of {
		a := &p.atoms[i]
		like := &last[id][network.TruthOf(a.isTrue)]
		if like.atom == nil || like.weight != a.weight || like.copies != a.copies {
			*like = known{a, int32(len(m.kinds))}
			kind := newMoment(*a, 1/(1+math.Exp(-logWeights[id])), 1/(1+math.Exp(logWeights[id])))
			kind.coupling = t.choices.Tallies.Row(id)
			m.kinds = append(m.kinds, kind)
		}
		m.of[i] = like.kind
		m.curvature += m.kinds[like.kind].rising + m.kinds[like.kind].falling
	}
	return m
}

func (s *ranker) blockMoments(p *panel) *moments {
	t, m := s.state.tallyings[p], &moments{of: make([]int32, len(p.atoms)), blocks: make([]inBlock, len(p.atoms))}
	logWeights := t.choices.Tallies.Dots(s.state.fit.Weights)
	var sum accumulator
	sum.resize(len(s.state.fit.Weights))
	var masses []float64
	addKinds := func(atoms []atom, ids []int32) {
		chances := make([]float64, len(ids))
		for value, id := range ids {
			chances[value] = logWeights[id]
		}
		elimination.Normalise(chances)
		for value, id := range ids {
			sum.addVector(t.choices.Tallies.Row(id), chances[value])
		}
		mean := sum.take().Clone()
		for value, chance := range chances {
			kind := newMoment(atoms[value], chance, 1-chance)
			if s.covariance() != nil {
				sum.addVector(t.choices.Tallies.Row(ids[value]), 1)
				sum.addVector(mean, -1)
				kind.coupling, kind.scale = sum.take().Clone(), atoms[value].weight*chance
			}
			m.kinds = append(m.kinds, kind)
			masses = append(masses, chance*math.Sqrt(atoms[value].weight))
		}
	}
	// Blocks with the same tallies, weights and truth are alike. firsts holds where their kinds start.
	alike, firsts := sparse.NewSet(), []int32{sparse.Empty: 0}
	var key sparse.Vector
	for number, b := range p.blocks {
		atoms, ids := p.atoms[b.from:b.to], t.of[b.from:b.to]
		key.Reset()
		for value, id := range ids {
			key.Append(id, atoms[value].weight)
		}
		key.Append(int32(b.observed), atoms[0].copies)
		like := alike.Add(key)
		if int(like) == len(firsts) {
			firsts = append(firsts, int32(len(m.kinds)))
			addKinds(atoms, ids)
		}
		for value := range ids {
			kind := firsts[like] + int32(value)
			m.of[b.from+value], m.blocks[b.from+value] = kind, inBlock{number, masses[kind]}
		}
	}
	return m
}

func (s *ranker) cellMoments(v *view) *moments {
	atoms := s.momentsOf(v.panel.whole)
	m := &moments{of: network.UpTo(int32(v.len())), kinds: make([]moment, v.len()), curvature: atoms.curvature}
	var own scratch
	own.sum.resize(len(s.state.fit.Weights))
	for i := range m.kinds {
		cell := &m.kinds[i]
		atoms.eachRun(v.atomsOf(int32(i)), nil, &own, func(a *moment, r run) {
			cell.gradient, cell.spread, cell.noise = cell.gradient+r.cells*a.gradient, cell.spread+r.cells*a.spread, cell.noise+r.cells*a.noise
			cell.rising, cell.falling = cell.rising+r.cells*a.rising, cell.falling+r.cells*a.falling
			if s.covariance() != nil {
				own.sum.addVector(a.coupling, r.cells*a.scale)
			}
		})
		cell.coupling, cell.scale = own.sum.take().Clone(), 1
	}
	return m
}
