package patterns

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/files"
)

// algorithmVersion must rise with any change to what is mined or how it is stored.
const algorithmVersion = 1

// maxCachedRules keeps an entry under 30 MB. Longer lists are quicker to mine
// again than they are worth keeping.
const maxCachedRules = 1_000_000

// CacheFolder returns the usual place for cached results, inside the user's
// cache folder, or "" if the user has none.
func CacheFolder() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "athanor", "relpatterns")
}

// cacheEntry is a file that holds thresholds, the rules mined with them, and a
// checksum. It serves any higher thresholds too. The zero value is no cache.
type cacheEntry struct {
	path string
	key  []byte
}

// cacheEntry keys the result on the numbered triples, which are all that it depends on.
func (d *Dataset) cacheEntry(folder string, skylineOnly bool) cacheEntry {
	if folder == "" {
		return cacheEntry{}
	}
	hash := sha256.New()
	fmt.Fprintln(hash, algorithmVersion, skylineOnly, len(d.Relations))
	var buffer []byte
	for head := range graph.Node(d.listing.Nodes()) {
		buffer = binary.LittleEndian.AppendUint32(buffer, uint32(len(d.rows.Of(head))))
		for _, edge := range d.rows.Of(head) {
			buffer = binary.LittleEndian.AppendUint64(buffer, uint64(edge))
		}
		if len(buffer) > 32<<10 {
			hash.Write(buffer)
			buffer = buffer[:0]
		}
	}
	hash.Write(buffer)
	key := hash.Sum(nil)
	return cacheEntry{filepath.Join(folder, fmt.Sprintf("%x", key)), key}
}

// checksum covers the key, so that a file under another's name is not believed.
func (e cacheEntry) checksum(content []byte) []byte {
	sum := sha256.Sum256(slices.Concat(e.key, content))
	return sum[:]
}

// load treats a missing or damaged file as no entry.
func (e cacheEntry) load(wanted Thresholds) ([]Rule, bool) {
	head, each := binary.Size(Thresholds{}), binary.Size(Rule{})
	if info, err := os.Stat(e.path); err != nil || !info.Mode().IsRegular() || info.Size() > int64(head+maxCachedRules*each+sha256.Size) {
		return nil, false
	}
	data, err := os.ReadFile(e.path)
	end := len(data) - sha256.Size
	if err != nil || end < head || !bytes.Equal(data[end:], e.checksum(data[:end])) {
		return nil, false
	}
	var mined Thresholds
	_, err = binary.Decode(data, binary.LittleEndian, &mined)
	if err != nil || mined.MinSupport > wanted.MinSupport || mined.MinConfidence > wanted.MinConfidence {
		return nil, false
	}
	rules := make([]Rule, (end-head)/each)
	_, err = binary.Decode(data[head:], binary.LittleEndian, rules)
	return slices.DeleteFunc(rules, func(rule Rule) bool { return !wanted.admit(rule) }), err == nil
}

func (e cacheEntry) store(ctx context.Context, mined Thresholds, rules []Rule) error {
	if e.path == "" || len(rules) > maxCachedRules {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
		return err
	}
	return files.Write(ctx, e.path, func(w io.Writer) error {
		content, err := binary.Append(nil, binary.LittleEndian, mined)
		if err == nil {
			content, err = binary.Append(content, binary.LittleEndian, rules)
		}
		if err == nil {
			_, err = w.Write(append(content, e.checksum(content)...))
		}
		return err
	})
}
