package table_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/flowgrad/flowgrad/flow/table"
)

func Example() {
	text := "city;country\n" + strings.Repeat("Lyon;France\nNice;France\nTurin;Italy\n", 100)
	data, err := table.Read(strings.NewReader(text), table.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, _, err := table.Fit(context.Background(), data, table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	rows, err := model.Sample(context.Background(), 2, table.SampleOptions{Where: []string{"country=Italy"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.Write(os.Stdout))
	// Output:
	// city;country
	// Turin;Italy
	// Turin;Italy
	// <nil>
}
