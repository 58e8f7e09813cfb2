package inference

// jumper makes the moves that change many variables at about the cost of their flips.
type jumper struct {
	clusterer clusterer
	regrouper regrouper
}

func (s *Sampler) hasJumps() bool { return s.hasClusters || len(s.stars) > 0 }

// jumpsAt keeps jumps to about a sixth of a large network's time. In a small one
// they cost little, and under hard clauses they may be the only moves.
func (s *Sampler) jumpsAt(sweep int) bool {
	const sweepsPerJump = 16
	return s.hasHard || !s.IsLarge() || sweep%sweepsPerJump == 0
}

func (j *jumper) jump(c *chain, coldness float64) {
	if c.hasClusters {
		j.clusterer.step(c, coldness)
	}
	j.regrouper.step(c, coldness)
}
