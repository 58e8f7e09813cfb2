package files

import (
	"path/filepath"
	"strings"
)

const gzipEnding = ".gz"

func isGzipName(path string) bool { return strings.EqualFold(filepath.Ext(path), gzipEnding) }

// SplitEnding cuts a path before its extension, and counts a final .gz as part
// of that: data.db.gz gives data and .db.gz.
func SplitEnding(path string) (stem, ending string) {
	stem = path
	if isGzipName(path) {
		stem = path[:len(path)-len(gzipEnding)]
	}
	stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	return stem, path[len(stem):]
}

// Extension returns the extension that tells a file's format, in lower case:
// DATA.DB.gz gives .db.
func Extension(path string) string {
	_, ending := SplitEnding(path)
	return strings.TrimSuffix(strings.ToLower(ending), gzipEnding)
}
