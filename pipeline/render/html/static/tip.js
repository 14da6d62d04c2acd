// The one tooltip. Screen readers hear it too, so it serves the keyboard as well as the pointer.

const tip = {
  element: document.body.appendChild(el("div", { className: "tip", role: "status" })),

  // `lines` are [label, value] pairs, with an optional class for a swatch; `x` and `y` are in the viewport.
  show(title, lines, x, y) {
    const row = ([label, value, swatch]) =>
      el("div", {}, el("span", {}, swatch && el("i", { className: `swatch ${swatch}` }), label), el("b", {}, value));
    const { element } = this;
    element.replaceChildren(el("strong", {}, title), ...lines.filter((line) => line && line[1]).map(row));
    const { width, height } = element.getBoundingClientRect();
    const room = document.documentElement.clientWidth;
    const left = Math.max(8, x + 14 + width < room ? x + 14 : x - 14 - width);
    const top = y + 18 + height < innerHeight ? y + 18 : Math.max(8, y - 30 - height);
    element.style.translate = `${left}px ${top}px`;
  },

  hide() {
    this.element.replaceChildren();
  },
};

addEventListener("wheel", () => tip.hide(), { passive: true });
addEventListener("touchmove", () => tip.hide(), { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && tip.hide());
