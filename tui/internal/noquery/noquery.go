// Package noquery keeps Bubble Tea from asking the terminal for its background colour before main
// starts, which holds up every command for five seconds on a terminal that does not answer.
//
// Packages are initialized in the order of their import paths once their imports are, so this one
// runs before Bubble Tea as long as the module's name sorts before "github.com".
package noquery

import "github.com/charmbracelet/lipgloss"

// The value is never used: the screens look the same on any background.
func init() { lipgloss.SetHasDarkBackground(true) }
