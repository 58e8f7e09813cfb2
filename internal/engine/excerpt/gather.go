package excerpt

import (
	"maps"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Atom is a ground atom in the numbering of the database.
type Atom struct {
	Pred *logic.Predicate
	Args []int32
}

// gathering collects what an excerpt needs.
type gathering struct {
	*walk
	// queue lists the open atoms of the component, and reached has them by predicate.
	queue   []Atom
	reached map[*logic.Predicate]*facts.Table
	// kept holds constants by type, and count is their number.
	kept  []map[int32]int32
	count int
	// used marks the predicates whose facts are needed.
	used    []bool
	applied map[int]bool // by feature
}

func newGathering(w *walk) *gathering {
	return &gathering{
		walk: w, reached: map[*logic.Predicate]*facts.Table{}, applied: map[int]bool{},
		kept: make([]map[int32]int32, len(w.db.Domains)), used: make([]bool, len(w.db.Relations)),
	}
}

func (g *gathering) keep(t *logic.Type, id int32) bool {
	if g.kept[t.ID] == nil {
		g.kept[t.ID] = map[int32]int32{}
	}
	if _, isKept := g.kept[t.ID][id]; !isKept {
		g.kept[t.ID][id] = 0
		g.count++
	}
	return true
}

// keepAll keeps the constants of an atom or a pattern.
func (g *gathering) keepAll(p *logic.Predicate, args []int32) {
	for column, id := range args {
		if id >= 0 {
			g.keep(p.Args[column], id)
		}
	}
}

// reach keeps an atom and, if it is open, queues it with the rest of its block.
func (g *gathering) reach(p *logic.Predicate, args []int32) {
	g.keepAll(p, args)
	if g.reached[p] == nil {
		g.reached[p] = facts.NewTable(len(args))
	}
	if g.reached[p].Has(args) || g.truthOf(p, args) != isOpen {
		return
	}
	g.eachAtom(p, blockOf(p, args), func(atom []int32) bool {
		g.reached[p].Add(atom)
		if !g.db.Relations[p.ID].False.Has(atom) {
			g.queue = append(g.queue, Atom{p, slices.Clone(atom)})
		}
		return true
	})
}

func (g *gathering) want(l literal) {
	g.used[l.Pred.ID] = true
	g.keepAll(l.Pred, l.constants)
	g.eachAtom(l.Pred, l.constants, func(atom []int32) bool {
		if g.match(&l, atom) {
			g.reach(l.Pred, atom)
		}
		return true
	})
}

// follow takes in the groundings that an open atom is in.
func (g *gathering) follow(atom Atom) {
	s := search{walk: g.walk, most: isOpen}
	s.visit = func() bool {
		g.takeGrounding(s.clause)
		return g.spend(1)
	}
	for _, o := range g.all[atom.Pred.ID] {
		if g.match(o.literal, atom.Args) {
			s.clause = o.clause
			s.from(o.literal.vars)
		}
	}
}

func (g *gathering) takeGrounding(c *clause) {
	for i := range c.literals {
		l := &c.literals[i]
		// A witness satisfies the grounding, but only if the excerpt has it too.
		if l.wide != 0 && !g.eachInstance(c, l, isTrue, func(atom []int32) bool {
			g.keepAll(l.Pred, atom)
			return false
		}) {
			return
		}
	}
	var room [usualArity]int32
	member := 0
	if first := &c.literals[0]; first.members != nil {
		member = first.members.Find(g.pattern(room[:], first, c.universal))
	}
	for _, feature := range c.features[member] {
		g.applied[feature] = true
	}
	for v, variable := range c.Vars {
		if c.universal.has(v) {
			g.keep(variable.Type, g.binding[v])
		} else if len(g.kept[variable.Type.ID]) == 0 { // with an empty type the clause would vanish
			g.eachMember(variable.Type, func(id int32) bool { return !g.keep(variable.Type, id) })
		}
	}
	for i := range c.literals {
		l := &c.literals[i]
		if l.Pred == nil {
			continue
		}
		g.used[l.Pred.ID] = true
		pattern := g.pattern(room[:], l, c.universal)
		if l.wide == 0 {
			g.reach(l.Pred, pattern)
			continue
		}
		g.keepAll(l.Pred, pattern)
		g.eachInstance(c, l, isOpen, func(atom []int32) bool {
			g.reach(l.Pred, atom)
			return true
		})
	}
}

// eachKept visits the patterns that have kept constants in some columns.
func (g *gathering) eachKept(p *logic.Predicate, columns []int, visit func(pattern []int32)) {
	choices, sizes := make([][]int32, len(columns)), make([]int32, len(columns))
	for i, column := range columns {
		choices[i] = slices.Sorted(maps.Keys(g.kept[p.Args[column].ID]))
		sizes[i] = int32(len(choices[i]))
	}
	pattern := slices.Repeat([]int32{facts.Any}, len(p.Args))
	for choice := range facts.Tuples(sizes) {
		if !g.spend(1) {
			return
		}
		for i, column := range columns {
			pattern[column] = choices[i][choice[i]]
		}
		visit(pattern)
	}
}

// completeBlocks keeps the value of each block in the excerpt, or all values if it has none.
func (g *gathering) completeBlocks() {
	for before := -1; g.count != before && g.steps > 0; {
		before = g.count
		for _, p := range g.db.Signature.Predicates {
			if !g.used[p.ID] || !p.HasBlocks() {
				continue
			}
			isMissing := false
			g.eachKept(p, p.KeyArgs(), func(block []int32) {
				value := g.valueOf(p, block)
				isMissing = isMissing || value == nil
				g.keepAll(p, value)
			})
			for _, column := range p.Exclusive {
				if t := p.Args[column]; isMissing {
					g.eachMember(t, func(id int32) bool { return g.keep(t, id) })
				}
			}
		}
	}
}

// excerpt copies the facts over the kept constants, which stay in their order.
func (g *gathering) excerpt() *Excerpt {
	g.completeBlocks()
	if g.steps <= 0 {
		return nil
	}
	part := facts.NewDatabase(g.db.Name, g.db.Signature)
	for t, kept := range g.kept {
		for _, id := range slices.Sorted(maps.Keys(kept)) {
			kept[id] = part.Domains[t].Add(g.db.Domains[t].Name(id))
		}
	}
	for _, p := range g.db.Signature.Predicates {
		part.Relations[p.ID].Open = g.evidence.Relations[p.ID].Open
		if g.used[p.ID] {
			g.copyRelation(part, p)
		}
	}
	if g.steps <= 0 {
		return nil
	}
	e := &Excerpt{Database: part}
	for _, feature := range slices.Sorted(maps.Keys(g.applied)) {
		e.Features = append(e.Features, g.features[feature])
	}
	return e
}

func (g *gathering) copyRelation(part *facts.Database, p *logic.Predicate) {
	from, to := g.db.Relations[p.ID], part.Relations[p.ID]
	g.eachKeptRow(p, from.False, func(_, renumbered []int32) { to.False.Add(renumbered) })
	g.eachKeptRow(p, from.True, func(row, renumbered []int32) {
		to.True.Add(renumbered)
		if value, isGiven := g.db.Value(p, row); isGiven {
			part.AddValue(p, renumbered, value)
		}
	})
	g.eachKeptRow(p, from.Unknown, func(row, renumbered []int32) {
		to.Unknown.Add(renumbered)
		if soft := g.db.SoftFact(p, row); soft != nil {
			part.Soft = append(part.Soft, facts.SoftFact{Pred: p, Args: slices.Clone(renumbered), P: soft.P, Pos: soft.Pos})
		}
	})
}

// eachKeptRow visits the rows whose constants are all kept. It looks up every such atom, or
// reads the rows of each kept constant in one column, whichever is less.
func (g *gathering) eachKeptRow(p *logic.Predicate, table *facts.Table, visit func(row, renumbered []int32)) {
	if table.Len() == 0 {
		return
	}
	columns, fewest := make([]int, len(p.Args)), 1.0
	for column, t := range p.Args {
		columns[column] = column
		fewest *= float64(len(g.kept[t.ID]))
	}
	for column := range p.Args {
		if len(p.Args) == 1 {
			break
		}
		rows := 0.0
		g.eachKept(p, []int{column}, func(pattern []int32) { rows += float64(g.db.Candidates(table, pattern)) })
		if rows < fewest {
			columns, fewest = []int{column}, rows
		}
	}
	renumbered := make([]int32, len(p.Args))
	take := func(row []int32) {
		for column, id := range row {
			number, isKept := g.kept[p.Args[column].ID][id]
			if !isKept {
				return
			}
			renumbered[column] = number
		}
		visit(row, renumbered)
	}
	g.eachKept(p, columns, func(pattern []int32) {
		if len(columns) < len(pattern) {
			g.each(table, pattern, func(row []int32) bool {
				take(row)
				return true
			})
		} else if table.Has(pattern) {
			take(pattern)
		}
	})
}
