// Package linkpred completes a knowledge graph with weighted rules that people can read.
//
// Learn mines the rules and fits their weights. A Predictor applies the model to a
// graph: Rank answers queries such as bornIn(Ann, ?), and Evaluate scores held-out
// triples.
//
// A query is a step from an entity, so the tails and the heads of a relation are
// two problems of one kind, each with its own rules:
//
//	parent(x,a) ^ parent(a,y) => grandparent(x,y)   a path rule
//	bornIn(x,Rome) => speaks(x,Italian)             a rule with constants
//
// Nothing is grounded. The paths form a trie that is walked from the query's
// entity, as in the path ranking algorithm (Lao and Cohen 2010). Each candidate
// gets damped features from the rules that reach it and from its own edges, and a
// softmax over candidates turns their weighted sum into a probability.
package linkpred
