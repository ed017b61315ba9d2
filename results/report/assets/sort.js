// A click on a heading sorts its table; another reverses it. Blank cells stay last.
const words = new Intl.Collator(undefined, { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const entries = Array.from(body.rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      const text = cell.textContent.trim();
      return { row, text, value: Number(cell.dataset.v), group: "v" in cell.dataset ? 0 : text ? 1 : 2 };
    });
    entries.sort((a, b) => a.group - b.group || sign * (a.group ? words.compare(a.text, b.text) : a.value - b.value));
    body.append(...entries.map((entry) => entry.row));
  });
}

// A link to a folded section opens it, and so does printing.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => document.getElementById(link.hash.slice(1)).querySelector("details")?.toggleAttribute("open", true));
}
addEventListener("beforeprint", () => document.querySelectorAll("details:not(.embedded)").forEach((section) => (section.open = true)));

// An embedded page is unpacked when it is first opened.
for (const holder of document.querySelectorAll(".embedded")) {
  holder.addEventListener("toggle", () => {
    const bytes = Uint8Array.from(atob(holder.dataset.page), (character) => character.charCodeAt(0));
    holder.querySelector("iframe").srcdoc = new TextDecoder().decode(bytes);
  }, { once: true });
}
