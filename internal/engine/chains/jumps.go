package chains

// Jumper makes the moves that change many variables at about the cost of their flips.
type Jumper struct {
	clusterer clusterer
	regrouper regrouper
}

func (s *Sampler) hasJumps() bool { return s.hasClusters || len(s.stars) > 0 }

// JumpsAt keeps jumps to about a sixth of a large network's time. In a small one
// they cost little, and under hard clauses they may be the only moves.
func (s *Sampler) JumpsAt(sweep int) bool {
	const sweepsPerJump = 16
	return s.hasHard || !s.IsLarge() || sweep%sweepsPerJump == 0
}

// Jump offers the chain each kind of jump once.
func (j *Jumper) Jump(c *Chain, coldness float64) {
	if c.hasClusters {
		j.clusterer.step(c, coldness)
	}
	j.regrouper.step(c, coldness)
}
