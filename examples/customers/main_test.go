package main

import (
	"log"
	"os"
)

func Example() {
	if err := writeCustomers(os.Stdout, 0); err != nil {
		log.Fatal(err)
	}
	// Output: customer_id,joined,age,plan,seats,monthly_spend,tickets,churned
}
