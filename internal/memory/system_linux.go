package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// arenaBytes is the step in which the Go runtime takes address space.
const arenaBytes = 64 << 20

func systemRooms(h heap) []room {
	root := os.DirFS("/")
	rooms := groupRooms(root, h)
	if kB, ok := readNumber(root, "proc/meminfo", "MemAvailable:"); ok {
		rooms = append(rooms, room{kB<<10 + h.free, "free physical memory"})
	}
	for _, ulimit := range []struct {
		resource    int
		usage, name string
	}{
		{syscall.RLIMIT_AS, "VmSize:", "ulimit -v"},
		{syscall.RLIMIT_DATA, "VmData:", "ulimit -d"},
	} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(ulimit.resource, &limit) != nil || limit.Cur > math.MaxInt64/2 {
			continue
		}
		kB, _ := readNumber(root, "proc/self/status", ulimit.usage)
		unmapped := max(0, int64(limit.Cur)-kB<<10-arenaBytes)
		// Freed address space lies in pieces that a large array may not fit, so half counts.
		rooms = append(rooms, room{unmapped + (h.free+h.released)/2, ulimit.name})
	}
	return rooms
}

// groupFiles names the files of one version of control groups.
type groupFiles struct{ mount, limit, usage, cachePrefix string }

// groupVersions is keyed by the controller field of /proc/self/cgroup.
var groupVersions = map[string]groupFiles{
	"":       {"sys/fs/cgroup", "memory.max", "memory.current", ""},
	"memory": {"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
}

// groupRooms lists what the process's control group and its ancestors leave.
// Containers and batch schedulers set their limits there.
func groupRooms(root fs.FS, h heap) []room {
	var rooms []room
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		version, known := groupVersions[fields[1]]
		if !known {
			continue
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			if left, limited := version.left(root, group); limited {
				rooms = append(rooms, room{left + h.free, "the memory limit of the container or job"})
			}
			if group == "/" {
				break
			}
		}
	}
	return rooms
}

func (g groupFiles) left(root fs.FS, group string) (bytes int64, limited bool) {
	read := func(file, key string) (int64, bool) { return readNumber(root, path.Join(g.mount, group, file), key) }
	limit, ok := read(g.limit, "")
	if !ok || limit > math.MaxInt64/2 {
		return 0, false
	}
	usage, _ := read(g.usage, "")
	// The usage includes cached files, which the kernel gives up on demand.
	active, _ := read("memory.stat", g.cachePrefix+"active_file ")
	inactive, _ := read("memory.stat", g.cachePrefix+"inactive_file ")
	return limit - usage + active + inactive, true
}

// readNumber returns the number after key on the first line that starts with it.
func readNumber(root fs.FS, file, key string) (int64, bool) {
	text, _ := fs.ReadFile(root, file)
	for line := range strings.Lines(string(text)) {
		if rest, found := strings.CutPrefix(line, key); found {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			number, err := strconv.ParseInt(digits, 10, 64)
			return number, err == nil
		}
	}
	return 0, false
}
