// Package setting describes the settings of package flow as tables, for files and front ends.
// One row gives a field its flag and its help, and
// its key in a file if it is saved.
package setting

import (
	"flag"
	"slices"
)

// A Setting is one field.
type Setting struct {
	Key   string // in a file's metadata, and so part of the format; empty if it is not saved
	Flag  string // empty for what users do not choose
	Value Value
	Usage string
	// Since is the first format version that has the key. In earlier files the field is zero.
	Since int
}

// A Table lists the settings of one struct. Two tables of one type of struct match row by row.
type Table []Setting

// Register adds the flags, with their current values as defaults, except the named ones.
func (t Table) Register(flags *flag.FlagSet, except ...string) {
	for _, s := range t {
		if s.Flag != "" && !slices.Contains(except, s.Flag) {
			flags.Var(s.Value, s.Flag, s.Usage)
		}
	}
}

// Take copies from a matching table the settings whose flags are chosen.
func (t Table) Take(from Table, chosen func(flag string) bool) {
	for i, s := range t {
		if chosen(s.Flag) {
			s.Value.take(from[i].Value)
		}
	}
}

// Given reports whether a flag was on the command line.
func Given(flags *flag.FlagSet, name string) (given bool) {
	flags.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

// Flags returns the names of the settings that have a flag.
func (t Table) Flags() (flags []string) {
	for _, s := range t {
		if s.Flag != "" {
			flags = append(flags, s.Flag)
		}
	}
	return flags
}
