// Customers prints a made-up table of 3,000 subscribers as CSV, to try train-table on:
//
//	go run ./examples/customers > customers.csv
//
// It has an identifier, a date, categories, a spike at zero, a heavy tail, missing cells and a rare class.
package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

func main() {
	if err := writeCustomers(os.Stdout, 3000); err != nil {
		log.Fatal(err)
	}
}

func writeCustomers(w io.Writer, rowCount int) error {
	rng := rand.New(rand.NewPCG(1, 2))
	rows := [][]string{{"customer_id", "joined", "age", "plan", "seats", "monthly_spend", "tickets", "churned"}}
	for i := range rowCount {
		rows = append(rows, newCustomer(rng, fmt.Sprintf("C%05d", i+1)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func newCustomer(rng *rand.Rand, id string) []string {
	tenureDays, age := rng.IntN(1500), max(int(40+12*rng.NormFloat64()), 18)
	plan, seatCount, spend := "free", 1, 0.0
	switch interest := rng.NormFloat64() + float64(tenureDays-750)/600 + float64(age-40)/25; {
	case interest > 1.2:
		plan, seatCount = "team", 2+int(math.Exp(1.3+0.8*rng.NormFloat64()))
		spend = 15 * float64(seatCount) * math.Exp(0.2*rng.NormFloat64())
	case interest > 0:
		plan, spend = "pro", 20*math.Exp(0.3*rng.NormFloat64())
	}
	ticketCount, churned := int(1.5*rng.ExpFloat64()), "no"
	if rng.Float64() < 1/(1+math.Exp(2.8-0.7*float64(ticketCount)+float64(tenureDays)/900)) {
		churned = "yes"
	}
	ageCell := fmt.Sprint(age)
	if plan == "free" && rng.Float64() < 0.15 {
		ageCell = ""
	}
	joined := time.Date(2026, time.December, 31-tenureDays, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return []string{id, joined, ageCell, plan, fmt.Sprint(seatCount), fmt.Sprintf("%.2f", spend), fmt.Sprint(ticketCount), churned}
}
