// Keeps a half-written note in this tab until it is saved, so that it outlives a sign-in or a reload.
const keyOf = (element) => `draft:${element.closest("[data-draft]").dataset.draft}`;

function restore() {
  for (const box of document.querySelectorAll("[data-draft] textarea")) box.value ||= sessionStorage.getItem(keyOf(box)) ?? "";
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-draft] textarea")) return;
  if (target.value) sessionStorage.setItem(keyOf(target), target.value);
  else sessionStorage.removeItem(keyOf(target));
});

// The server sends this event, so a note that was refused or never arrived is still kept.
document.addEventListener("draft-saved", () => sessionStorage.removeItem(keyOf(document.querySelector("[data-draft]"))));
document.addEventListener("htmx:afterSwap", restore);
restore();
