// Package installtest checks that the committed project works outside its checkout, and type-checks on other systems.
// Its tests take a minute, and run only if FLOWGRAD_TEST_INSTALL is set.
package installtest
