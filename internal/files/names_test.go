package files

import "testing"

func TestEndings(t *testing.T) {
	for path, want := range map[string][3]string{
		"data.db":        {"data", ".db", ".db"},
		"a.b/DATA.DB.GZ": {"a.b/DATA", ".DB.GZ", ".db"},
		"a.b/data":       {"a.b/data", "", ""},
		"v1.2.csv":       {"v1.2", ".csv", ".csv"},
		"data.gz":        {"data", ".gz", ""},
	} {
		stem, ending := SplitEnding(path)
		if got := [3]string{stem, ending, Extension(path)}; got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}
