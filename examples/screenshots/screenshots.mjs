// Takes a light and a dark picture of each page that a pull request changes. Save it as .github/screenshots.mjs.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { chromium } from "playwright-core";

const site = "public";
const changed = readFileSync(process.env.CORDON_CHANGED_FILES, "utf8").split("\n").filter((path) => path.startsWith(`${site}/`));

// A changed page shows itself. A changed style or script shows on the front page.
const pages = new Set(changed.map((path) => (path.endsWith(".html") ? path.slice(site.length + 1) : "index.html")));

// With no picture and a status of 0, the bot says that there is nothing to show.
if (pages.size === 0) process.exit(0);

// Start your own development server here instead. The sandbox has a localhost of its own.
const types = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml" };
const server = createServer(({ url }, reply) => {
  const path = decodeURIComponent(new URL(url, "http://localhost").pathname);
  try {
    const bytes = readFileSync(site + path);
    reply.writeHead(200, { "content-type": types[extname(path)] ?? "application/octet-stream" }).end(bytes);
  } catch {
    reply.writeHead(404).end("Not found");
  }
}).listen(3000);

// GitHub's Ubuntu runners have this browser, so the set-up need not download one.
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
for (const colorScheme of ["light", "dark"]) {
  const tab = await browser.newPage({ colorScheme, viewport: { width: 640, height: 360 } });
  for (const page of pages) {
    const reply = await tab.goto(`http://localhost:3000/${page.split("/").map(encodeURIComponent).join("/")}`);
    // A page that the change deletes has nothing to show.
    if (!reply.ok()) continue;
    await tab.screenshot({ path: `${process.env.CORDON_OUTPUT}/${page.replace(/\.html$/, "")}-${colorScheme}.png`, fullPage: true });
  }
}
await browser.close();
server.close();
