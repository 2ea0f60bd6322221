// Walks the graph by keyboard.

/** @import {Graph} from "./graph.js" */
/** @import {Span} from "./tree.js" */

/** @param {Graph} graph @param {number} row */
function boxesInRow(graph, row) {
  return graph.rowsBetween(row, row).boxes;
}

/**
 * Where a key takes the cursor: `from` itself at an edge, and null for other keys.
 * @param {Graph} graph @param {Span} from @param {string} key @returns {Span | null}
 */
function destination(graph, from, key) {
  const { tree } = graph;
  const row = tree.depth[from.first];
  switch (key) {
    case "ArrowUp":
      return tree.span(tree.parent[from.first]);
    case "ArrowDown":
      return (
        boxesInRow(graph, row + 1)
          .filter((box) => box.first > from.first && box.stop <= from.stop)
          .sort((a, b) => b.width - a.width)[0] ?? from
      );
    case "ArrowLeft":
      return boxesInRow(graph, row).findLast((box) => box.first < from.first) ?? from;
    case "ArrowRight":
      return boxesInRow(graph, row).find((box) => box.first > from.first) ?? from;
    case "Enter":
    case " ":
      graph.zoom(from);
      return from;
    case "Backspace":
      graph.zoom(tree.span(tree.parent[graph.focus.first]));
      return graph.focus;
    default:
      return null;
  }
}

/** @param {Graph} graph @param {HTMLInputElement} searchBox */
export function bindKeys(graph, searchBox) {
  /** @param {KeyboardEvent} event */
  const isPlain = (event) => !event.ctrlKey && !event.metaKey && !event.altKey;

  graph.element.addEventListener("focus", () => {
    if (graph.element.matches(":focus-visible")) graph.select(graph.focus);
  });
  graph.element.addEventListener("keydown", (event) => {
    const to = isPlain(event) && destination(graph, graph.cursor ?? graph.focus, event.key);
    if (!to) return;
    event.preventDefault();
    graph.select(to);
  });
  document.addEventListener("keydown", (event) => {
    if (event.target === searchBox || !isPlain(event)) return;
    if (event.key === "Escape") {
      graph.point(null);
      graph.zoom(graph.tree.root);
    } else if (event.key === "/") {
      event.preventDefault();
      searchBox.focus();
      searchBox.select();
    }
  });
}
