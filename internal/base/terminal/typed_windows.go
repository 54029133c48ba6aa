package terminal

// Typed is false, because Windows does not tell a typed command from a script's.
func Typed() bool { return false }
