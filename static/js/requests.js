// What htmx requests have in common: errors that show, and live updates that keep the reader's place.
import { toast, toasts } from "./toast.js";

const isLive = (element) => element.matches("[data-live]");
const rowsOf = (root) => [...root.querySelectorAll("tr[data-href]")].map((row) => row.dataset.href).join();
let outage;

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!detail.elt.matches(".filters")) return;
  for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  if (!xhr.status) return;
  // Not `successful`, which htmx leaves unset on HX-Redirect and HX-Refresh.
  if (xhr.status < 400) return outage?.remove();
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain") && xhr.responseText;
  const message = toast(explained || toasts.dataset.failed, "bad");
  if (isLive(requestConfig.elt)) outage = message;
});

document.addEventListener("htmx:sendError", () => {
  outage = toast(toasts.dataset.offline, "bad");
});

function inUse(region) {
  const selection = getSelection();
  return (
    (!selection.isCollapsed && selection.containsNode(region, true)) ||
    region.querySelector(":focus-visible, details[open], .tick :checked") ||
    [...region.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue && !field.matches("[type=checkbox], [type=radio]"))
  );
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isLive(event.detail.elt) && document.hidden) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const region = detail.requestConfig.elt;
  if (!isLive(region) || !detail.shouldSwap) return;
  const table = region.dataset.live === "list" && region.querySelector(":scope > .table-wrap");
  const moves = table && rowsOf(region) !== rowsOf(new DOMParser().parseFromString(detail.serverResponse, "text/html"));
  const reading = table && (table.matches(":hover") || scrollY > 0);
  if (inUse(region) || table?.scrollLeft > 0 || (moves && reading)) detail.shouldSwap = false;
  if (moves) region.querySelector("[data-fresh]").hidden = false;
});

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-fresh]")) return;
  htmx.ajax("GET", location.href, { target: "#results", swap: "outerHTML show:window:top" });
});
