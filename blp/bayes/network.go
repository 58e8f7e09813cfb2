// Package bayes computes with the ground Bayesian networks of a program: the
// distributions of nodes given the evidence, and the likelihood of that evidence
// with the expected counts behind its gradient.
//
// A network falls into pieces that share no unobserved node. Each is solved by
// package factor, or sampled if it is too wide for that.
package bayes

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/internal/engine/network"
)

// Network is a ground Bayesian network.
type Network struct {
	// Nodes lists parents before their children.
	Nodes []Node
	// Atom returns the atom of a node.
	Atom func(node NodeID) blp.Atom
}

// NodeID is a place in Network.Nodes.
type NodeID int32

// Node is a random variable.
type Node struct {
	Pred *blp.Predicate
	// Causes holds the groundings that the predicate's rule combines.
	Causes   []Cause
	Observed bool
	// Value is a number, or the index of a state.
	Value float64
}

// Cause is one grounding of a clause, with its parents in the order of the body.
type Cause struct {
	Clause         *blp.Clause
	Discrete, Real []NodeID
}

func (n *Node) eachParent(visit func(parent NodeID)) {
	for _, c := range n.Causes {
		for _, parent := range c.Discrete {
			visit(parent)
		}
		for _, parent := range c.Real {
			visit(parent)
		}
	}
}

// label spells a node, with its value if it is observed.
func (n *Network) label(v NodeID) string {
	if node := &n.Nodes[v]; node.Observed {
		return blp.Observation{Atom: n.Atom(v), Value: node.Value}.String()
	}
	return n.Atom(v).String()
}

// separator groups nodes. Its scratch space has a place for each.
type separator struct {
	*Network
	leaders network.Partition[NodeID]
}

func (n *Network) newSeparator() separator { return separator{n, make([]NodeID, len(n.Nodes))} }

// split groups ascending nodes so that each lies with those of its unobserved
// parents that are among the nodes, as member tells.
func (s separator) split(nodes []NodeID, member func(*Node) bool) [][]NodeID {
	for _, v := range nodes {
		s.leaders[v] = v
		s.Nodes[v].eachParent(func(parent NodeID) {
			if p := &s.Nodes[parent]; !p.Observed && member(p) {
				s.leaders.Join(v, parent)
			}
		})
	}
	// A leader is lower than its followers, so it has its group, stored as ^group,
	// by the time they ask.
	var groups [][]NodeID
	for _, v := range nodes {
		if s.leaders[v] == v {
			s.leaders[v] = ^NodeID(len(groups))
			groups = append(groups, nil)
		} else {
			s.leaders[v] = s.leaders[s.leaders[v]]
		}
		groups[^s.leaders[v]] = append(groups[^s.leaders[v]], v)
	}
	return groups
}

// pieces returns the groups of nodes that are independent given the evidence.
func (s separator) pieces() [][]NodeID {
	return s.split(network.UpTo(NodeID(len(s.Nodes))), func(*Node) bool { return true })
}

// WriteDot draws the network in Graphviz's language. Observed nodes are grey,
// and the targets have two outlines.
func (n *Network) WriteDot(w io.Writer, targets []NodeID) error {
	out := bufio.NewWriter(w)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	asked := make([]bool, len(n.Nodes))
	for _, v := range targets {
		asked[v] = true
	}
	fmt.Fprintln(out, "digraph support {")
	for v := range n.Nodes {
		fmt.Fprintf(out, `  n%d [label="%s"`, v, escape.Replace(n.label(NodeID(v))))
		if n.Nodes[v].Observed {
			fmt.Fprint(out, ", style=filled, fillcolor=lightgrey")
		}
		if asked[v] {
			fmt.Fprint(out, ", peripheries=2")
		}
		fmt.Fprintln(out, "];")
		var parents []NodeID
		n.Nodes[v].eachParent(func(parent NodeID) { parents = append(parents, parent) })
		slices.Sort(parents)
		for _, parent := range slices.Compact(parents) {
			fmt.Fprintf(out, "  n%d -> n%d;\n", parent, v)
		}
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}
