package holdout

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// Parts is the number of parts that labels are held out in. With five, what is
// learned from the rest is close to what all the data give.
const Parts = 5

// ItemType returns the type of the things that a predicate labels: its largest outside
// a block's values. It is nil for a predicate without one.
func ItemType(domains []*facts.Domain, p *logic.Predicate) (largest *logic.Type) {
	for _, arg := range p.KeyArgs() {
		if t := p.Args[arg]; largest == nil || domains[t.ID].Len() > domains[largest.ID].Len() {
			largest = t
		}
	}
	return largest
}

// ItemFolds divides the items of one database. Items that a true target atom links stay
// together, as the records of one entity must: new data will be about other entities.
type ItemFolds struct {
	// Types holds each predicate's item type, and Folds each item's fold by type.
	Types []*logic.Type
	Folds map[*logic.Type][]uint8
}

// NewItemFolds divides the items of some targets that are predicted together.
func NewItemFolds(db *facts.Database, targets []*logic.Predicate) ItemFolds {
	f := ItemFolds{Types: make([]*logic.Type, len(db.Relations)), Folds: map[*logic.Type][]uint8{}}
	for _, p := range targets {
		f.Types[p.ID] = ItemType(db.Domains, p)
	}
	for _, t := range f.Types {
		if t != nil && f.Folds[t] == nil {
			f.Folds[t] = f.deal(db, targets, t)
		}
	}
	return f
}

// items appends the items that an atom is about.
func (f ItemFolds) items(dst []int32, p *logic.Predicate, args []int32) []int32 {
	for i, t := range p.Args {
		if t == f.Types[p.ID] && !slices.Contains(p.Exclusive, i) {
			dst = append(dst, args[i])
		}
	}
	return dst
}

// group joins the items that true atoms link, into groups no larger than a fold. The pairs
// with the most links go first: an author's papers must not split the records of one paper.
func (f ItemFolds) group(db *facts.Database, targets []*logic.Predicate, t *logic.Type) (groups network.Partition[int32], sizes []int) {
	links := facts.NewTable(2)
	f.eachFact(db, targets, t, func(_ *logic.Predicate, _, items []int32) {
		links.AddWeight([]int32{slices.Min(items), slices.Max(items)}, 1)
	})
	order := network.UpTo(int32(links.Len()))
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(links.Weight(int(b)), links.Weight(int(a))) })
	count := db.Domains[t.ID].Len()
	groups, sizes = network.NewPartition(int32(count)), slices.Repeat([]int{1}, count)
	for _, row := range order {
		pair := links.Row(int(row))
		a, b := groups.Root(pair[0]), groups.Root(pair[1])
		if joint := sizes[a] + sizes[b]; a != b && joint <= count/Parts {
			groups.Join(a, b)
			sizes[min(a, b)] = joint
		}
	}
	return groups, sizes
}

// eachFact visits the true atoms of the targets whose items have some type.
func (f ItemFolds) eachFact(db *facts.Database, targets []*logic.Predicate, t *logic.Type, visit func(p *logic.Predicate, args, items []int32)) {
	var items []int32
	for _, p := range targets {
		truth := db.Relations[p.ID].True
		for row := 0; row < truth.Len() && f.Types[p.ID] == t; row++ {
			items = f.items(items[:0], p, truth.Row(row))
			visit(p, truth.Row(row), items)
		}
	}
}

// deal returns the fold of each item of a type.
func (f ItemFolds) deal(db *facts.Database, targets []*logic.Predicate, t *logic.Type) []uint8 {
	count := db.Domains[t.ID].Len()
	groups, sizes := f.group(db, targets, t)
	labels := make([]int, count)
	f.eachFact(db, targets, t, func(p *logic.Predicate, args, items []int32) {
		labels[items[0]] = 1 + p.ID
		for _, arg := range p.Exclusive {
			labels[items[0]] += len(db.Relations) * int(args[arg])
		}
	})
	// Dealing like groups in turn, the largest first, gives each fold its share of every label.
	order := rand.New(rand.NewPCG(1, 1)).Perm(count)
	slices.SortStableFunc(order, func(a, b int) int {
		if sizes[a] != sizes[b] {
			return sizes[b] - sizes[a]
		}
		return labels[a] - labels[b]
	})
	folds, loads := make([]uint8, count), make([]int, Parts)
	for _, item := range order {
		if groups.Root(int32(item)) == int32(item) {
			folds[item] = uint8(slices.Index(loads, slices.Min(loads)))
			loads[folds[item]] += sizes[item]
		}
	}
	for item := range folds {
		folds[item] = folds[groups.Root(int32(item))]
	}
	return folds
}

// FoldSet has a bit for each fold.
type FoldSet uint8

// AllFolds has every one.
const AllFolds = ^FoldSet(0)

// Has reports whether a fold is in the set.
func (s FoldSet) Has(fold int) bool { return s>>fold&1 == 1 }

// Of returns the fold in which an atom is held out, and all those whose items it names.
func (f ItemFolds) Of(p *logic.Predicate, args []int32) (fold int, touched FoldSet) {
	var buffer [4]int32
	for _, item := range slices.Backward(f.items(buffer[:0], p, args)) {
		fold = int(f.Folds[f.Types[p.ID]][item])
		touched |= 1 << fold
	}
	return fold, touched | 1<<fold
}
