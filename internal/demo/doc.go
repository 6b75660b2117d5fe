// Package demo runs the real wizard and engine against three sandbox hosts on this machine.
package demo
