// Gives each cell its column's heading, which tables.css shows when it stacks a row on a phone.
function withColumns(row) {
  let next = 0;
  return [...row.cells].map((cell) => [cell, (next += cell.colSpan) - cell.colSpan]);
}

function labelCells() {
  for (const head of document.querySelectorAll(".table > thead > tr:last-child")) {
    const labels = [];
    for (const [cell, column] of withColumns(head)) {
      if (!cell.querySelector(".sr-only:only-child")) labels[column] = cell.textContent.trim();
    }
    for (const row of head.closest("table").querySelectorAll(":scope > :is(tbody, tfoot) > tr")) {
      for (const [cell, column] of withColumns(row)) {
        if (cell.colSpan === 1 && labels[column]) cell.dataset.label = labels[column];
      }
    }
  }
}

labelCells();
document.addEventListener("htmx:afterSwap", labelCells);
