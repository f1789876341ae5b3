// Its sentences come from the page, already translated.
export const toasts = document.getElementById("toasts");

export function toast(text, tone = "") {
  const message = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  toasts?.replaceChildren(message);
  return message;
}
