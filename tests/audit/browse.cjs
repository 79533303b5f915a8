// browse.cjs PAGE: uses a report in Chromium as a reader would, and prints what it saw.
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

(async () => {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ colorScheme: "light" });
  const address = `file://${process.argv[2]}`;
  const seen = { incidents: [], rows: {} };
  page.on("dialog", (dialog) => (seen.incidents.push("dialog"), dialog.dismiss()));
  page.on("console", (message) => seen.incidents.push(message.text()));
  page.on("pageerror", (error) => seen.incidents.push(error.message));
  page.on("request", (request) => request.url() === address || seen.incidents.push(request.url()));
  await page.goto(address);

  const rows = () => page.locator("#timeline tbody tr:visible").count();
  seen.rows.all = await rows();
  await page.getByLabel("refused only").check();
  seen.rows.refused = await rows();
  for (const event of ["request", "change"]) await page.getByLabel(event).uncheck();
  seen.rows.refusedTools = await rows();
  await page.getByLabel("Search").fill("ONERROR");
  seen.rows.searched = await rows();
  seen.diff = await page.locator(".diff").innerText();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  seen.light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  seen.dark = await background();
  await page.getByRole("button").click();
  seen.switched = await background();

  await page.setViewportSize({ width: 375, height: 700 });
  seen.overflowsPhone = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  console.log(JSON.stringify(seen));
  await browser.close();
})();
