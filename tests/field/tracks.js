// Exports GPS tracks as CSV; slow because the file is opened, appended to and closed for each point.
'use strict';
const fs = require('fs');

function* walk(seed, steps) {
  let state = seed;
  let lat = 48100000;
  let lon = 11500000;
  for (let second = 0; second < steps; second++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    lat += (state >>> 27) - 15;
    lon += ((state >>> 20) & 31) - 15;
    yield { second, lat, lon };
  }
}

function metres(a, b) {
  const shrink = Math.cos((a.lat * Math.PI) / 180e6);
  return Math.hypot(b.lat - a.lat, (b.lon - a.lon) * shrink) * 0.111;
}

function exportTrack(path, id) {
  let previous = null;
  let distance = 0;
  for (const point of walk(id, 4000)) {
    if (previous) distance += metres(previous, point);
    const line = `${id},${point.second},${point.lat},${point.lon},${distance.toFixed(1)}\n`;
    fs.appendFileSync(path, line); // CAUSE
    previous = point;
  }
  return distance;
}

function main() {
  const path = `tracks-${process.pid}.csv`;
  try {
    let total = 0;
    for (let id = 1; id <= 20; id++) total += exportTrack(path, id);
    console.log(`${(total / 1000).toFixed(1)} km in ${fs.statSync(path).size} bytes`);
  } finally {
    fs.rmSync(path, { force: true });
  }
}

main();
