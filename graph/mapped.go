package graph

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/edsrzf/mmap-go"

	"github.com/athanor/athanor/graph/hdt"
	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
)

// maxMappedNodes is how many subjects and objects an HDT file may hold, since a
// Node has 32 bits.
const maxMappedNodes = math.MaxUint32 - 1

// mapped presents an HDT file. Its nodes are the file's subjects, and then the
// objects that are not subjects.
type mapped struct {
	file             *hdt.File
	shared, subjects uint64
	twins            map[uint64]uint64
}

func openHDT(ctx context.Context, in *input) (*Graph, error) {
	g := new(Graph)
	data, err := mapFile(in.path)
	if data != nil {
		g.release = data.Unmap
	} else if err == nil {
		data, err = readAll(ctx, in)
	}
	if err == nil {
		err = g.present(ctx, data)
	}
	if err != nil {
		g.Close()
		return nil, fmt.Errorf("%s: %w", in.path, err)
	}
	return g, nil
}

// mapFile returns nil for a pipe or a compressed file.
func mapFile(path string) (mmap.MMap, error) {
	if path == files.Stdin {
		return nil, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot map the file into memory: %w", err)
	}
	if !bytes.HasPrefix(data, []byte(hdt.Magic)) {
		return nil, data.Unmap()
	}
	return data, nil
}

func readAll(ctx context.Context, source io.Reader) ([]byte, error) {
	var data bytes.Buffer
	for step := int64(1 << 20); ctx.Err() == nil; step = int64(data.Len()) {
		if err := memory.Check(4*float64(step), "holding an HDT file that is compressed or piped"); err != nil {
			return nil, err
		}
		if n, err := data.ReadFrom(io.LimitReader(source, step)); err != nil {
			return nil, fmt.Errorf("cannot read the file: %w", err)
		} else if n < step {
			break
		}
	}
	return data.Bytes(), ctx.Err()
}

func (g *Graph) present(ctx context.Context, data []byte) error {
	file, err := hdt.Parse(ctx, data)
	if err != nil {
		return err
	}
	m := &mapped{file: file, shared: file.Shared(), subjects: file.Count(hdt.Subject), twins: file.Twins()}
	if m.Nodes() > maxMappedNodes {
		return fmt.Errorf("the graph has %d nodes, and the limit is %d", m.Nodes(), maxMappedNodes)
	}
	for id := range file.Count(hdt.Predicate) {
		g.Predicates = append(g.Predicates, file.Term(hdt.Predicate, id+1))
	}
	g.vocabulary, g.adjacency = m, m
	if file.BySubject() {
		return nil
	}
	g.adjacency, err = NewRows(m.Nodes(), m.Len(), func(yield func(Triple) bool) {
		for t := range file.Triples() {
			if !yield(Triple{Node(t[hdt.Subject] - 1), Predicate(t[hdt.Predicate] - 1), m.objectNode(t[hdt.Object])}) {
				return
			}
		}
	})
	return err
}

func (m *mapped) objectNode(id uint64) Node {
	if len(m.twins) > 0 {
		if twin, ok := m.twins[id]; ok {
			id = twin
		}
	}
	if id > m.shared {
		id += m.subjects - m.shared
	}
	return Node(id - 1)
}

// objectID is for a node that is not a subject.
func (m *mapped) objectID(node Node) uint64 { return uint64(node) + 1 - m.subjects + m.shared }

func (m *mapped) Nodes() int { return int(m.subjects + m.file.Count(hdt.Object) - m.shared) }

func (m *mapped) Len() int { return int(m.file.Len()) }

func (m *mapped) HasEdges(node Node) bool { return uint64(node) < m.subjects }

func (m *mapped) IsLiteral(node Node) bool {
	return !m.HasEdges(node) && m.file.IsLiteral(m.objectID(node))
}

func (m *mapped) Name(node Node) string {
	if m.HasEdges(node) {
		return m.file.Term(hdt.Subject, uint64(node)+1)
	}
	return term.Canonical(m.file.Term(hdt.Object, m.objectID(node)))
}

func (m *mapped) Find(name string) (Node, bool) {
	if id := m.file.Find(hdt.Subject, name); id != 0 {
		return Node(id - 1), true
	}
	id := m.file.Find(hdt.Object, name)
	if id == 0 && term.IsLiteral(name) {
		id = m.file.Find(hdt.Object, name+term.StringSuffix)
	}
	return m.objectNode(id), id != 0
}

func (m *mapped) AppendEdges(to []Edge, node Node) []Edge {
	for predicate, object := range m.file.Edges(uint64(node) + 1) {
		to = append(to, newEdge(Predicate(predicate-1), m.objectNode(object)))
	}
	return to
}
