// Joins orders with customers by searching the list for each.
function customerOf(customers, id) { // CAUSE
  for (const customer of customers) { // CAUSE
    if (customer.id === id) return customer; // CAUSE
  }
  return null;
}

function main() {
  const customers = Array.from({ length: 10000 }, (_, id) => ({ id, spent: 0 }));
  for (let order = 0; order < 50000; order++) {
    customerOf(customers, (order * 7919) % 10000).spent += order;
  }
  console.log(customers[1].spent);
}

main();
