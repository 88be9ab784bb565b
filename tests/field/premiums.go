// Prices policies on three workers; slow because one worker per product gets all the long terms.
package main

import (
	"fmt"
	"sync"
)

const workers = 3

type policy struct {
	product int
	days    int
	cover   float64
}

func portfolio(count int) []policy {
	terms := [workers]int{900, 1800, 14600}
	policies := make([]policy, count)
	state := uint32(11)
	for i := range policies {
		state = state*1664525 + 1013904223
		product := int(state>>16) % workers
		policies[i] = policy{product, terms[product], float64(5000 + state>>18)}
	}
	return policies
}

func premium(p policy) float64 {
	exposure, cost := p.cover, 0.0
	for day := 0; day < p.days; day++ { // CAUSE
		cost, exposure = cost+exposure*2e-6, exposure/(1.0001+float64(day)*1e-9) // CAUSE
	}
	return cost
}

func priceShare(policies []policy, worker int) float64 {
	total := 0.0
	for _, p := range policies {
		if p.product == worker {
			total += premium(p)
		}
	}
	return total
}

func main() {
	policies := portfolio(21000)
	var totals [workers]float64
	var group sync.WaitGroup
	for w := 0; w < workers; w++ {
		group.Add(1)
		go func(w int) {
			defer group.Done()
			totals[w] = priceShare(policies, w)
		}(w)
	}
	group.Wait()
	fmt.Printf("%d policies, premiums %.0f\n", len(policies), totals[0]+totals[1]+totals[2])
}
