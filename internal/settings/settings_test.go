package settings

import (
	"strings"
	"testing"
)

func TestDefaultsAreCanonical(t *testing.T) {
	for _, info := range All() {
		v := Values{}
		if info.Default != "" && (v.Set(info.Name, info.Default) != nil || v[info.Name] != info.Default) {
			t.Errorf("%s: default %q reads as %q", info.Name, info.Default, v[info.Name])
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	v, err := Parse(map[string]string{"Heap": " 1.5GiB", "tlab": "Off", "PAUSE_GOAL": "30 MS", "tlab-percent": "0.50%", "allocator": "Lock"})
	const want = "--heap=1536m --allocator=lock --tlab=false --tlab-percent=0.5 --pause-goal=30ms"
	if got := strings.Join(v.Flags(), " "); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"survivor-ration", "8", `did you mean "survivor-ratio"`},
		{"max-tenuring", "17", "give 0 to 16"},
		{"tlab-percent", "NaN", "out of range"},
		{"pause-goal", "30", "with a unit"},
		{"allocator", "mutex", "choose from cas, lock"},
	} {
		if err := (Values{}).Set(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s: %v", c[0], c[1], err)
		}
	}
}
