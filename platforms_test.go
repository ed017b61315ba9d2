package heaplab_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source takes seconds, where a build compiles every dependency again for each platform.
func TestEveryReleasedPlatformCompiles(t *testing.T) {
	if testing.Short() {
		t.Skip("reads the source of every dependency")
	}
	for _, platform := range []string{"linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"} {
		system, processor, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo,
			Env:  append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"),
		}, "./cmd/heaplab")
		if err != nil || packages.PrintErrors(loaded) > 0 {
			t.Errorf("%s does not compile: %v", platform, err)
		}
	}
}
