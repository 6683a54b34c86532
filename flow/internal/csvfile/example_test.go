package csvfile_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
)

func Example() {
	reader, err := csvfile.NewReader(strings.NewReader("My table\r\n\r\nLabel;a;b;c;d\r\n7;0,5;0;1;1\r\n"))
	if err != nil {
		log.Fatal(err)
	}
	header, _ := reader.SkipTitles()
	names := csvfile.NormalizeNames(header)
	row, _ := reader.Read()
	x, _ := reader.ParseNumber(row[1])
	fmt.Println(names, csvfile.IsHeader(names), reader.Line, x)
	// Output: [label a b c d] true 4 0.5
}
