package elimination

// A link is a bucket of a chain or a tree: it has one neighbour, and one input over both
// variables. Its message is that matrix times the product of the other inputs, so its table is
// never formed.

// matrix places the cells of a link's one input over both variables.
type matrix struct {
	source                 int32
	rowStride, valueStride int32
}

// findLinks moves the matrix of each link to the end of its inputs.
func (p *Plan) findLinks() {
	for i := range p.buckets {
		b := &p.buckets[i]
		pairs := make([]int, 0, 2)
		for k, in := range b.inputs {
			if len(b.Neighbours) == 1 && b.rows > 1 && b.size > 1 && in.layout.at(b.size) != 0 {
				pairs = append(pairs, k)
			}
		}
		if len(pairs) == 1 {
			last, in := len(b.inputs)-1, b.inputs[pairs[0]]
			b.inputs[pairs[0]], b.inputs[last] = b.inputs[last], in
			b.isLink, b.matrix = true, matrix{in.source, in.layout.at(b.size), in.layout.at(1)}
		}
		p.scaledCells += b.scaledCells()
	}
}

func (b *bucket) scaledCells() int {
	if b.isLink {
		return b.size + b.rows
	}
	return b.size * b.rows
}

// at returns the place of a bucket's cell in the input.
func (l *layout) at(cell int) int32 { return l.high[cell/len(l.low)] + l.low[cell%len(l.low)] }

// sumLink fills a link's cells: the product of its vectors, and then the sum of each row.
func (s *Scaled) sumLink(b *bucket, cells []float64) (sums []float64, ok bool) {
	product, sums := cells[:b.size], cells[b.size:][:b.rows]
	for value := range product {
		product[value] = 1
	}
	for i, in := range b.inputs[:len(b.inputs)-1] {
		if i >= maxUnchecked && !canMultiply(product) {
			return nil, false
		}
		for value, weight := range s.values[s.plan.starts[in.source]:][:len(product)] {
			product[value] *= weight
		}
	}
	table := s.values[s.plan.starts[b.matrix.source]:]
	for row := range sums {
		sum, at := 0.0, int32(row)*b.matrix.rowStride
		for _, weight := range product {
			sum += table[at] * weight
			at += b.matrix.valueStride
		}
		sums[row] = sum
	}
	return sums, true
}

// distributeLink shares the probability of each row among a link's inputs.
func (s *Scaled) distributeLink(b *bucket, cells, ofRows []float64) {
	product, sums := cells[:b.size], cells[b.size:][:b.rows]
	for row, sum := range sums {
		if sum > 0 {
			sums[row] = ofRows[row] / sum
		}
	}
	start := s.plan.starts[b.matrix.source]
	table := s.values[start:]
	beliefs := s.beliefs[start:][:len(table)]
	for value, weight := range product {
		marginal, at := 0.0, int32(value)*b.matrix.valueStride
		for _, share := range sums {
			belief := table[at] * weight * share
			beliefs[at] += belief
			marginal += belief
			at += b.matrix.rowStride
		}
		product[value] = marginal
	}
	for _, in := range b.inputs[:len(b.inputs)-1] {
		ofVector := s.beliefs[s.plan.starts[in.source]:][:len(product)]
		for value, marginal := range product {
			ofVector[value] += marginal
		}
	}
}
