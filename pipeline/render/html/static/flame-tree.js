// The tree behind a flame graph: building it, laying it out, and searching it. Nothing here touches the page.

const NARROWEST = 4; // pixels; narrower siblings are drawn together
const GROUPS = 4; // in several groups if they fill the width, so that zooming in always parts them
const LEVELS = 24; // drawn below the zoomed frame

// `view` holds one column for each property, in depth-first order. A `joined` label continues its parent's name.
function buildTree(view) {
  const path = [];
  return view.depth.map((depth, row) => {
    const parent = path[depth - 1];
    const label = view.label[row];
    const name = view.joined[row] ? `${parent.name}/${label}` : label;
    const node = { row, parent, label, name, children: [] };
    parent?.children.push(node);
    return (path[depth] = node);
  });
}

// The frames below `top`, each {node, size, x, width, level, parent, children}, with x and width from 0 to 1.
function layOut(top, sizes, pixels) {
  const sizeOf = (node) => (node.isGroup ? d3.sum(node.children, sizeOf) : (sizes[node.row] ?? 0));
  const whole = sizeOf(top);
  const frames = [];

  function place(node, x, level, parent) {
    const frame = { node, size: sizeOf(node), x, width: sizeOf(node) / whole, level, parent, children: [] };
    frames.push(frame);
    parent?.children.push(frame);
    if (level === LEVELS || (node.isGroup && parent)) return;
    const children = d3.sort(node.children.filter(sizeOf), (child) => -sizeOf(child));
    const wide = children.filter((child) => (sizeOf(child) / whole) * pixels >= NARROWEST);
    const narrow = children.slice(wide.length);
    const together = Math.ceil(narrow.length / (d3.sum(narrow, sizeOf) > whole / 2 ? GROUPS : 1));
    while (narrow.length) {
      const members = narrow.splice(0, together);
      const label = `${members.length} smaller`;
      wide.push(members[1] ? { isGroup: true, label, name: label, parent: node, children: members } : members[0]);
    }
    for (const child of wide) {
      if ((sizeOf(child) / whole) * pixels >= 0.5) place(child, x, level + 1, frame);
      x += sizeOf(child) / whole;
    }
  }

  if (whole > 0) place(top, 0, 0, null);
  return frames;
}

// The nodes whose name holds `words`; the topmost of them, largest first; and the nodes above those.
function searchTree(nodes, words, sizes) {
  const found = new Set();
  const covered = new Set();
  const above = new Set();
  const topmost = [];
  for (const node of nodes.slice(1)) {
    if (sizes[node.row] && node.name.toLowerCase().includes(words)) found.add(node);
    if (found.has(node) && !covered.has(node.parent)) topmost.push(node);
    if (found.has(node) || covered.has(node.parent)) covered.add(node);
  }
  for (const node of found) {
    for (let up = node.parent; up && !above.has(up); up = up.parent) above.add(up);
  }
  return { found, above, topmost: d3.sort(topmost, (node) => -sizes[node.row]) };
}
