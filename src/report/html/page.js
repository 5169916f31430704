"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Cells hold figures as people read them: "2.98 GiB", "$1,240", "12.5 s".
const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50, ms: 0.001, min: 60, h: 3600 };
function figure(text) {
  const found = /^[<~+]?(-?)\$?([\d,.]+) ?(\w*)/.exec(text);
  return found ? Number(found[1] + found[2].replaceAll(",", "")) * (UNITS[found[3]] ?? 1) : -Number.MAX_VALUE;
}

function sortBy(header) {
  const table = header.closest("table");
  const rows = all("tbody tr", table).map((row) => ({ row, text: row.cells[header.cellIndex].textContent }));
  const numeric = header.classList.contains("number") || rows.some(({ text }) => /^-?\$\d/.test(text));
  const was = header.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : numeric;
  all("th", table).forEach((other) => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const words = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) => (numeric && figure(a.text) - figure(b.text)) || words.compare(a.text, b.text);
  rows.sort((a, b) => (descending ? compare(b, a) : compare(a, b)));
  table.tBodies[0].append(...rows.map(({ row }) => row));
}

async function copy(button) {
  const code = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function reveal(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section) section.open = true;
}

const search = document.querySelector("input");
const sections = all("details");
const searchable = [...sections, ...all("main > .scroll tbody tr")].map((element) => {
  const linked = document.getElementById(element.querySelector("td a")?.hash.slice(1));
  return { element, text: (element.textContent + (linked?.textContent ?? "")).toLowerCase() };
});
search.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/);
  searchable.forEach(({ element, text }) => (element.hidden = !words.every((word) => text.includes(word))));
  const counted = sections.length ? sections : searchable.map(({ element }) => element);
  const shown = counted.filter((element) => !element.hidden).length;
  document.querySelector("output").textContent = search.value ? `${shown} of ${counted.length}` : "";
});
document.querySelector("search").hidden = searchable.length < 2;

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches(".code button")) copy(target);
  if (target.matches("td a")) reveal(target.hash);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
reveal(location.hash);

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = sections.filter((section) => !section.open);
  openedForPrint.forEach((section) => (section.open = true));
});
addEventListener("afterprint", () => openedForPrint.forEach((section) => (section.open = false)));
