// Makes elements. Text always goes in as text: nothing on these pages parses a name as markup.

function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.filter((child) => child != null));
  return element;
}

// A row of buttons of which one is pressed.
function choice(label, options, chosen, choose) {
  const group = el("div", { className: "choice", role: "group", "aria-label": label });
  const press = (value) =>
    options.forEach(([own], i) => group.children[i].setAttribute("aria-pressed", own === value));
  for (const [value, text] of options) {
    group.append(el("button", { type: "button", onclick: () => (press(value), choose(value)) }, text));
  }
  press(chosen);
  return Object.assign(group, { press });
}

// Calls `draw(width)` once the element is visible, and again whenever its width changes.
function onWidth(element, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && width !== drawn) requestAnimationFrame(() => draw((drawn = width)));
  }).observe(element);
}

// Calls `then` once the charts that are visible now have been drawn.
function afterDrawing(then) {
  requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(then)));
}
