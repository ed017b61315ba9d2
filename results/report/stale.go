package report

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// A page lists its plot files with their digests. That is how the next report in the folder tells
// them from files that the user added or changed.
var listedPlot = regexp.MustCompile(`<meta name="plot" content="([a-z0-9-]+\.(?:svg|png|pdf)) ([0-9a-f]+)">`)

func digest(file []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(file)) }

// removeStale removes the plots of an earlier page that are not among those just written.
func removeStale(plots string, earlier []byte, written map[string]string) error {
	for _, listed := range listedPlot.FindAllSubmatch(earlier, -1) {
		name := string(listed[1])
		if written[name] != "" {
			continue
		}
		path := filepath.Join(plots, name)
		if file, err := os.ReadFile(path); err == nil && digest(file) == string(listed[2]) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
