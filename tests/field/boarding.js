// Prints boarding passes; slow because toLocaleTimeString builds a new formatter for each pass.
'use strict';
const crypto = require('crypto');

const AIRPORTS = ['LIS', 'OSL', 'VIE', 'DUB', 'ATH'];
const CLOCK = { hour: '2-digit', minute: '2-digit', timeZone: 'Europe/Paris' };

function makeBookings(count) {
  const bookings = [];
  for (let i = 0; i < count; i++) {
    bookings.push({
      passenger: `Passenger ${(i * 7919) % 10007}`,
      to: AIRPORTS[i % AIRPORTS.length],
      seat: `${1 + (i % 31)}${'ABCDEF'[i % 6]}`,
      departs: new Date(Date.UTC(2024, 4, 1) + i * 300000),
    });
  }
  return bookings;
}

function signature(booking) {
  return crypto.createHash('sha256').update(JSON.stringify(booking)).digest('hex').slice(0, 10);
}

function renderPass(booking) {
  const time = booking.departs.toLocaleTimeString('en-GB', CLOCK); // CAUSE
  return [booking.passenger.padEnd(18), booking.to, booking.seat, time, signature(booking)].join(' ');
}

function main() {
  const passes = makeBookings(4500).map(renderPass);
  passes.sort();
  console.log(`${passes.length} passes, first: ${passes[0]}`);
}

main();
