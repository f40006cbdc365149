package datanode

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// cores measures those that the daemon may use. They are its cgroup's quota if that
// is the tighter limit, and otherwise those that it may run on, whoever uses them.
type cores struct {
	allowed unix.CPUSet
	quota   *cpuQuota // nil unless it is the tighter
}

// A cpuQuota is the limit of a cgroup, in cores, and that cgroup's time so far.
type cpuQuota struct {
	cores float64
	used  func() time.Duration
}

// sample gives zeros if the kernel does not say.
func (c *cores) sample() (count float64, busyNanos int64) {
	if c.allowed.Count() == 0 {
		_ = unix.SchedGetaffinity(os.Getpid(), &c.allowed)
		if self, err := procfs.Self(); err == nil {
			memberships, _ := self.Cgroups() // without any, there is no quota
			c.quota = findQuota(memberships, "/sys/fs/cgroup", float64(c.allowed.Count()))
		}
	}
	if c.quota != nil {
		return c.quota.cores, int64(c.quota.used())
	}
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 0
	}
	stat, _ := fs.Stat()
	var busy float64
	for number, t := range stat.CPU {
		if c.allowed.IsSet(int(number)) {
			count, busy = count+1, busy+t.User+t.Nice+t.System+t.IRQ+t.SoftIRQ+t.Steal
		}
	}
	return count, int64(busy * float64(time.Second))
}

// findQuota returns the tightest below some cores, among the cgroups that a process
// is in and their ancestors.
func findQuota(memberships []procfs.Cgroup, root string, below float64) (tightest *cpuQuota) {
	for _, member := range memberships {
		unified := member.HierarchyID == 0
		if !unified && !slices.Contains(member.Controllers, "cpu") {
			continue
		}
		for group, above := path.Join("/", member.Path), true; above; group, above = path.Dir(group), group != "/" {
			if q := quotaOf(root, group, unified); q.cores > 0 && q.cores < below && q.used() > 0 {
				tightest, below = &q, q.cores
			}
		}
	}
	return tightest
}

// quotaOf has no positive cores if the group has no limit.
func quotaOf(root, group string, unified bool) cpuQuota {
	if unified {
		quota, period, _ := strings.Cut(readText(root, group, "cpu.max"), " ")
		return cpuQuota{float64(number(quota)) / float64(max(number(period), 1)), func() time.Duration {
			_, usage, _ := strings.Cut(readText(root, group, "cpu.stat"), "usage_usec ")
			return time.Duration(number(usage)) * time.Microsecond
		}}
	}
	quota, period := readText(root, "cpu", group, "cpu.cfs_quota_us"), readText(root, "cpu", group, "cpu.cfs_period_us")
	return cpuQuota{float64(number(quota)) / float64(max(number(period), 1)), func() time.Duration {
		return time.Duration(number(readText(root, "cpuacct", group, "cpuacct.usage")))
	}}
}

// readText is empty if there is no such file.
func readText(elements ...string) string {
	content, _ := os.ReadFile(path.Join(elements...))
	return string(content)
}

// number returns what the first line holds, or zero.
func number(lines string) int64 {
	line, _, _ := strings.Cut(lines, "\n")
	n, _ := strconv.ParseInt(line, 10, 64)
	return n
}
