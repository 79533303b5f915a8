const YAML = require("yaml");

exports.total = (order) => YAML.parse(order).reduce((sum, line) => sum + line.price, 0);
