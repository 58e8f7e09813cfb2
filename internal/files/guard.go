package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// Claim announces an output before the work starts.
type Claim struct {
	Path string
	// Updates is the path, as it will be given to Open, of an input that this
	// output may replace. It may be empty.
	Updates string
}

// Guard keeps the process from replacing a file that it reads, until release is
// called. Open refuses a file that is claimed, and Write one that was opened.
// Files are compared by identity, so no link, list or #include hides one.
func Guard(claims ...Claim) (release func()) {
	g := new(guard)
	for _, claim := range append([]Claim{{Path: Stdout}}, claims...) {
		g.outputs = append(g.outputs, claimed{claim, regularOutput(claim.Path)})
	}
	guarding.Store(g)
	return func() { guarding.Store(nil) }
}

// guarding is global because every reader must take part, however deep in a
// library it opens its file. It is nil in programs that only use the libraries.
var guarding atomic.Pointer[guard]

type guard struct {
	outputs []claimed

	mutex     sync.Mutex
	inputs    []opened
	stdinRead bool
}

type claimed struct {
	Claim
	// info is nil, and so the same as no file, if there is nothing to lose.
	info fs.FileInfo
}

type opened struct {
	path string
	info fs.FileInfo
}

// regularOutput describes the regular file that writing to path would change,
// or returns nil if there is none.
func regularOutput(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if path == Stdout {
		info, err = os.Stdout.Stat()
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

// admitInput records an open file, unless it is an output.
func (g *guard) admitInput(path string, file *os.File) error {
	if g == nil {
		return nil
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if path == Stdin {
		if g.stdinRead {
			return errors.New("standard input (-) is named twice, but can be read only once")
		}
		g.stdinRead = true
	}
	info, err := file.Stat()
	if err != nil {
		return cannot("read", path, err)
	}
	replaceable := false
	for _, output := range g.outputs {
		if path == output.Updates {
			replaceable = true
		} else if os.SameFile(info, output.info) {
			return clash(output.Path, path)
		}
	}
	if !replaceable {
		g.inputs = append(g.inputs, opened{path, info})
	}
	return nil
}

// admitOutput refuses a path that leads to an input.
func (g *guard) admitOutput(path string) error {
	info := regularOutput(path)
	if g == nil || info == nil {
		return nil
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, input := range g.inputs {
		if os.SameFile(info, input.info) {
			return clash(path, input.path)
		}
	}
	return nil
}

func clash(output, input string) error {
	if input == Stdin {
		input = "standard input"
	}
	switch output {
	case Stdout:
		return fmt.Errorf("%s is an input, and standard output goes to it; send that to another file", input)
	case input:
		return fmt.Errorf("%s is an input, and would be lost; give the output another name", input)
	}
	return fmt.Errorf("the output %s is the same file as %s, an input; give the output another name", output, input)
}
