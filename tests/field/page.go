// Builds a page by adding to a string.
package main

import (
	"fmt"
	"strconv"
)

func render(rows []int) string {
	page := ""
	for _, row := range rows {
		cell := strconv.Itoa(row)
		page += "<tr><td>" + cell + "</td></tr>\n" // CAUSE
	}
	return page
}

func main() {
	rows := make([]int, 9000)
	for i := range rows {
		rows[i] = i * i
	}
	fmt.Println(len(render(rows)))
}
