// The npm packages that scripts/install puts in build/tools.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

export const modules = new URL("../../../build/tools/node_modules/", import.meta.url);

export const load = createRequire(new URL("../index.js", modules));
export const data = (path) => JSON.parse(readFileSync(new URL(path, modules), "utf8"));
