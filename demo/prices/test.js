const { total } = require("./prices.js");

for (const [order, expected] of [["[{price: 3, count: 2}]", 6], ["[{price: 5}]", 5]]) {
  if (total(order) === expected) continue;
  console.log(`${order} should cost ${expected}, not ${total(order)}`);
  process.exitCode = 1;
}
