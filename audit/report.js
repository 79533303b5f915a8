// @ts-check
"use strict";

/** @param {string} id @returns {HTMLInputElement} */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {NodeListOf<HTMLTableRowElement>} */
const rows = document.querySelectorAll("#timeline tbody tr");
/** @type {NodeListOf<HTMLInputElement>} */
const eventBoxes = document.querySelectorAll("#filters [name=event]");

/** @returns {void} */
function filter() {
  const events = new Set([...eventBoxes].filter((box) => box.checked).map((box) => box.value));
  const wanted = byId("search").value.toLowerCase();
  const refusedOnly = byId("refused-only").checked;
  for (const row of rows) {
    row.hidden =
      !events.has(row.dataset.event ?? "") ||
      (refusedOnly && row.className !== "refused") ||
      !(row.textContent ?? "").toLowerCase().includes(wanted);
  }
  byId("shown").value = `${[...rows].filter((row) => !row.hidden).length} of ${rows.length}`;
}

/** @returns {void} */
function switchTheme() {
  const page = document.documentElement;
  const isDark = page.className ? page.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  page.className = isDark ? "light" : "dark";
}

byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("theme").addEventListener("click", switchTheme);
byId("filters").hidden = byId("theme").hidden = false;
filter();
