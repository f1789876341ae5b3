// Behaviour that templates ask for with data- attributes.
import "./forms.js";
import "./tables.js";
import { toast, toasts } from "./toast.js";

function on(type, selector, act) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) act(element, event);
  }, true);
}

on("click", "[data-copy], [data-copy-from]", async (button) => {
  const origin = button.dataset.copyFrom && document.querySelector(button.dataset.copyFrom);
  try {
    await navigator.clipboard.writeText(origin ? origin.value ?? origin.textContent.trim() : button.dataset.copy);
    toast(toasts.dataset.copied);
  } catch {
    toast(toasts.dataset.failed, "bad");
  }
});

on("click", "[data-print]", () => print());
on("click", ".toast", (message) => message.remove());

on("click", "tr[data-href]", (row, event) => {
  if (event.target.closest("a, button, input, label, details, .tick") || String(getSelection())) return;
  if (event.ctrlKey || event.metaKey) open(row.dataset.href);
  else location.assign(row.dataset.href);
});

on("change", "[data-tick-all]", (all) => {
  for (const box of all.closest("table").querySelectorAll("td.tick input")) box.checked = all.checked;
});

on("change", ".filters :is(select, [type=date], [type=checkbox])", ({ form }) => {
  if (form.checkValidity()) form.requestSubmit();
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
  const button = document.querySelector("[data-menu]");
  if (!button || except?.closest(".sidebar")) return;
  button.ariaExpanded = button.contains(except) && button.ariaExpanded === "false";
  if (button.ariaExpanded === "true") document.querySelector(".sidebar a").focus();
}

document.addEventListener("click", (event) => closeMenus(event.target));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target.matches("input:not([type=checkbox]), textarea, select")) return;
  event.preventDefault();
  search.focus();
  search.select();
});
