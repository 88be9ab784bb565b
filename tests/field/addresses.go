// Compiles its pattern for every address that it checks.
package main

import (
	"fmt"
	"regexp"
)

func valid(address string) bool {
	pattern := regexp.MustCompile(`^[a-z0-9.]{1,30}@([a-z]+\.)+[a-z]{2,6}$`) // CAUSE
	return pattern.MatchString(address)
}

func main() {
	good := 0
	for i := 0; i < 10000; i++ {
		if valid(fmt.Sprintf("user%d@example.org", i)) {
			good++
		}
	}
	fmt.Println(good)
}
