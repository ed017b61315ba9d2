//go:build !unix

package capture

const supported = false

func suspend(int) (resume func()) { return func() {} }

func alive(int) bool { return false }
