package memory

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestCheck(t *testing.T) {
	if err := Check(2*trivialBytes, "a small table"); err != nil {
		t.Error(err)
	}
	err := Check(2.5e15, "formula %d", 3)
	if err == nil || !strings.HasPrefix(err.Error(), "formula 3 needs about 2.5 PB of memory, but ") {
		t.Errorf("got %v", err)
	}
}

func TestControlGroups(t *testing.T) {
	root := fstest.MapFS{}
	for name, text := range map[string]string{
		"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/hidden\n0::/job/step\n",
		"sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n",
		"sys/fs/cgroup/memory/memory.usage_in_bytes": "100\n",
		"sys/fs/cgroup/job/step/memory.max":          "max\n",
		"sys/fs/cgroup/job/memory.max":               "1000\n",
		"sys/fs/cgroup/job/memory.current":           "900\n",
		"sys/fs/cgroup/job/memory.stat":              "anon 870\ninactive_file 20\nactive_file 10\n",
	} {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var got []int64
	for _, r := range groupRooms(root, heap{free: 1}) {
		got = append(got, r.bytes)
	}
	if want := []int64{401, 131}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// TestAddressLimit runs itself under ulimit -v, where what is promised must be
// there and more must be refused.
func TestAddressLimit(t *testing.T) {
	if os.Getenv("UNDER_ULIMIT") != "" {
		block := make([]byte, Available()*9/10)
		fmt.Println(len(block) > 0, Check(1e9, "more"))
		return
	}
	runUnderLimit(t, "true more needs")
}

func TestAWatchStopsManySmallSteps(t *testing.T) {
	if os.Getenv("UNDER_ULIMIT") == "" {
		runUnderLimit(t, "going on needs")
		return
	}
	var watch Watch
	var held [][]byte
	for {
		if err := watch.Check("going on"); err != nil {
			fmt.Println(err, len(held))
			return
		}
		held = append(held, make([]byte, trivialBytes/8))
	}
}

// runUnderLimit runs the test again with half a gigabyte, and wants a refusal that begins so.
func runUnderLimit(t *testing.T, want string) {
	t.Helper()
	kB, _ := readNumber(os.DirFS("/"), "proc/self/status", "VmSize:")
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector multiplies the address space that memory takes")
	}
	script := fmt.Sprintf(`ulimit -v %d; UNDER_ULIMIT=1 exec "$0" -test.run %s`, kB+500_000, t.Name())
	output, err := exec.Command("sh", "-c", script, os.Args[0]).CombinedOutput()
	if text := string(output); err != nil || !strings.HasPrefix(text, want) || !strings.Contains(text, "(ulimit -v)") {
		t.Errorf("%v: %s", err, output)
	}
}
