package cli

import (
	"fmt"
	"runtime"
)

func version() string {
	return fmt.Sprintf("heaplab (%s, %s/%s)", runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
