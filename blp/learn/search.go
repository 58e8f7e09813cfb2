package learn

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// candidate is a row of slots, each a template or empty, with its fitness.
type candidate struct {
	slots   [MaxSlots]int32
	fitness float64
}

// seeker holds what the searches share, and the best candidate of the last one.
type seeker struct {
	*Options
	ctx         context.Context
	templates   int
	random      *rand.Rand
	fitness     func(slots []int32) float64
	best        candidate
	evaluations int
}

var searches = map[Search]func(*seeker){
	Swarm: (*seeker).swarm, Genetic: (*seeker).evolve, Random: (*seeker).guess, Rounded: (*seeker).roundedSwarm,
}

// The constants of the searches.
const (
	emptyShare = 0.25
	// A particle's inertia falls from the first of these to the second.
	firstInertia, lastInertia = 0.9, 0.4
	// attraction scales the pull of a particle's best, and of the swarm's.
	attraction    = 2
	crossoverRate = 0.8
)

func (s *seeker) search() candidate {
	s.best = candidate{fitness: math.Inf(-1)}
	searches[s.Search](s)
	return s.best
}

// going reports whether an iteration is to be made.
func (s *seeker) going(iteration int) bool { return iteration < s.Iterations && s.ctx.Err() == nil }

// span is the length of the line on which template t has [t, t+1), and the rest
// means empty.
func (s *seeker) span() float64 { return float64(s.templates) / (1 - emptyShare) }

func (s *seeker) slotAt(position float64) int32 {
	if position >= float64(s.templates) {
		return empty
	}
	return int32(position)
}

func (s *seeker) randomSlot() int32 { return s.slotAt(s.random.Float64() * s.span()) }

func (s *seeker) mutates() bool { return s.random.IntN(s.Slots) == 0 }

func (s *seeker) evaluate(c *candidate) {
	s.evaluations++
	c.fitness = s.fitness(c.slots[:s.Slots])
	if c.fitness > s.best.fitness {
		s.best = *c
	}
}

func (s *seeker) population() []candidate {
	population := make([]candidate, s.Particles)
	for i := range population {
		for slot := range s.Slots {
			population[i].slots[slot] = s.randomSlot()
		}
		s.evaluate(&population[i])
	}
	return population
}

func (s *seeker) guess() {
	for iteration := 0; s.going(iteration); iteration++ {
		s.population()
	}
}

func (s *seeker) inertia(iteration int) float64 {
	return firstInertia + (lastInertia-firstInertia)*float64(iteration)/float64(s.Iterations-1)
}

// swarm moves by copying, since template numbers have no meaningful order. A slot
// keeps its value, or takes that of the particle's best or of the swarm's, with
// the odds that the classical swarm gives to the three parts of a velocity.
func (s *seeker) swarm() {
	particles := s.population()
	bests := slices.Clone(particles)
	for iteration := 1; s.going(iteration); iteration++ {
		keep := s.inertia(iteration)
		for i := range particles {
			p := &particles[i]
			for slot := range s.Slots {
				if s.mutates() {
					p.slots[slot] = s.randomSlot()
					continue
				}
				own, social := attraction*s.random.Float64(), attraction*s.random.Float64()
				switch u := s.random.Float64() * (keep + own + social); {
				case u < own:
					p.slots[slot] = bests[i].slots[slot]
				case u < own+social && !math.IsInf(s.best.fitness, -1):
					p.slots[slot] = s.best.slots[slot]
				}
			}
			s.evaluate(p)
			if p.fitness > bests[i].fitness {
				bests[i] = *p
			}
		}
	}
}

// roundedSwarm is Kennedy and Eberhart's (1995), with a falling inertia.
func (s *seeker) roundedSwarm() {
	type particle struct {
		position, velocity, best [MaxSlots]float64
		fitness                  float64
	}
	particles := make([]particle, s.Particles)
	var leader [MaxSlots]float64
	for iteration := 0; s.going(iteration); iteration++ {
		for i := range particles {
			p := &particles[i]
			var c candidate
			for slot := range s.Slots {
				x := s.random.Float64() * s.span()
				if iteration > 0 {
					x = p.position[slot]
					pull := s.random.Float64()*(p.best[slot]-x) + s.random.Float64()*(leader[slot]-x)
					p.velocity[slot] = min(max(s.inertia(iteration)*p.velocity[slot]+attraction*pull, -s.span()/2), s.span()/2)
					x = min(max(x+p.velocity[slot], 0), s.span())
				}
				p.position[slot], c.slots[slot] = x, s.slotAt(x)
			}
			record := s.best.fitness
			s.evaluate(&c)
			if iteration == 0 || c.fitness > p.fitness {
				p.best, p.fitness = p.position, c.fitness
			}
			if c.fitness > record || math.IsInf(record, -1) {
				leader = p.position
			}
		}
	}
}

func (s *seeker) evolve() {
	parents := s.population()
	children := make([]candidate, len(parents))
	tournament := func() candidate {
		a := &parents[s.random.IntN(len(parents))]
		b := &parents[s.random.IntN(len(parents))]
		if b.fitness > a.fitness {
			return *b
		}
		return *a
	}
	for iteration := 1; s.going(iteration); iteration++ {
		children[0] = s.best
		s.evaluate(&children[0])
		for i := 1; i < len(children); i++ {
			child := tournament()
			mate := tournament()
			crosses := s.random.Float64() < crossoverRate
			for slot := range s.Slots {
				if crosses && s.random.IntN(2) == 0 {
					child.slots[slot] = mate.slots[slot]
				}
				if s.mutates() {
					child.slots[slot] = s.randomSlot()
				}
			}
			children[i] = child
			s.evaluate(&children[i])
		}
		parents, children = children, parents
	}
}
