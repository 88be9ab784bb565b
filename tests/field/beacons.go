// Compresses beacon messages; slow because a new flate.Writer is allocated for each message.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"log"
	"math"
)

type beacon struct {
	Buoy    int     `json:"buoy"`
	Mean    float64 `json:"mean"`
	Highest float64 `json:"highest"`
}

func measure(buoy int) beacon {
	const samples = 4500
	b := beacon{Buoy: buoy}
	for i := 0; i < samples; i++ {
		wave := math.Abs(math.Sin(float64(i+buoy)*0.37)) * float64(1+buoy%5)
		b.Mean += wave / samples
		b.Highest = math.Max(b.Highest, wave)
	}
	return b
}

func pack(message []byte, out *bytes.Buffer) error {
	w, err := flate.NewWriter(out, flate.BestSpeed) // CAUSE
	if err != nil {
		return err
	}
	if _, err := w.Write(message); err != nil {
		return err
	}
	return w.Close()
}

func main() {
	var out bytes.Buffer
	const buoys = 900
	for buoy := 0; buoy < buoys; buoy++ {
		message, err := json.Marshal(measure(buoy))
		if err != nil {
			log.Fatal(err)
		}
		if err := pack(message, &out); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%d messages in %d bytes\n", buoys, out.Len())
}
