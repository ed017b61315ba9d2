package jvmflags

import (
	"strings"
	"testing"
)

func TestEdit(t *testing.T) {
	for _, c := range []struct{ start, set, drop, want, settings string }{
		{"-Xms64m -Xmx64m -XX:+UseZGC", "-Xmx1g", "", "-Xms64m -Xmx1g -XX:+UseZGC", "--heap=1g --initial-heap=64m"},
		{"-XX:+UseZGC -XX:SoftMaxHeapSize=48m", "-XX:+ZGenerational", "SoftMaxHeapSize", "-XX:+UseZGC -XX:+ZGenerational", ""},
		{"-XX:+UseSerialGC -Xmn8m", "-XX:+UseG1GC -XX:G1NewSizePercent=9", "NewSize",
			"-XX:+UnlockExperimentalVMOptions -XX:+UseG1GC -XX:G1NewSizePercent=9", "--min-young-percent=9"},
		{"-Xmx64m", "-XX:+UseCompactObjectHeaders", "", "refused", "--heap=64m"},
		{"-Xms64m", "-Xmx32m", "", "refused", "--initial-heap=64m"},
	} {
		start, _ := Parse(c.start, 21)
		o, _, err := start.Edit(strings.Fields(c.set), strings.Fields(c.drop))
		got := Join(o.Words)
		if err != nil {
			got = "refused"
		}
		if settings := strings.Join(o.Settings.Flags(), " "); got != c.want || settings != c.settings {
			t.Errorf("%v: got %s, %s, %v", c, got, settings, err)
		}
	}
}
