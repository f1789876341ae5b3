// What every form has in common: one submission at a time, and its typed values back after a refusal.
const DOUBLE_CLICK_MS = 1000;
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  const busy = form.matches("[hx-post]")
    ? form.matches(".htmx-request")
    : event.timeStamp - sentAt.get(form) < DOUBLE_CLICK_MS;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (busy || (question && !confirm(question))) {
    event.preventDefault();
    event.stopPropagation();
  } else sentAt.set(form, performance.now());
}, true);

// A refusal by the server would cost the file that was chosen, so the browser asks for one of these boxes first.
document.addEventListener("click", ({ target }) => {
  const boxes = [...(target.closest("button")?.form?.querySelectorAll("input[data-one-needed]") ?? [])];
  boxes[0]?.setCustomValidity(boxes.some((box) => box.checked) ? "" : boxes[0].dataset.oneNeeded);
}, true);

function restore({ action, values, unsent }) {
  const sameAction = (form) => new URL(form.getAttribute("action") ?? "", location).pathname === action;
  const sameSubject = (form) =>
    [...form.querySelectorAll("[type=hidden]")].every(({ name, value }) => values[name]?.includes(value) ?? true);
  const forms = [...document.querySelectorAll("form[method=post]")].filter(sameAction);
  const form = forms.length === 1 ? forms[0] : forms.find(sameSubject);
  for (const field of form?.elements ?? []) {
    const typed = values[field.name];
    if (field.matches("[type=checkbox], [type=radio]")) field.checked = typed?.includes(field.value);
    else if (!typed || field.matches("button, [type=file], [type=password]")) continue;
    // A form that was never judged keeps its hidden fields, so that it is still recognised as stale.
    else if (field.type === "hidden" && !unsent) continue;
    else if (field.options) for (const option of field.options) option.selected = typed.includes(option.value);
    else field.value = typed[0];
  }
  const details = form?.closest("details");
  if (details) details.open = true;
}

const draft = document.getElementById("refused-form");
if (draft) restore(JSON.parse(draft.textContent));
