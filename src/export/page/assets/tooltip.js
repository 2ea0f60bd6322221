// The details of the frame under the pointer or the keyboard's cursor.
import { describeChange, speakChange } from "./changes.js";
import { byId, make, makeSwatch } from "./dom.js";
import { formatShare, formatWeight } from "../../web/assets/format.js";
import { fitName } from "../../web/assets/names.js";

/** @import {Span, Tree} from "./tree.js" */

const OFFSET_PX = 14;
const EDGE_PX = 8;
const TOOLTIP_COLUMNS = 140;

/** @param {Tree} tree @param {Span} span @param {Span} focus */
function describeWeight(tree, span, focus) {
  const { counted, states } = tree.about;
  const weight = tree.weight(span);
  const self = tree.isRun(span) ? 0 : tree.weightBetween(span.first, span.first + 1);
  const facts = [`${formatShare(weight, tree.total)} of all`];
  if (focus.first && span.first >= focus.first)
    facts.push(`${formatShare(weight, tree.weight(focus))} of this view`);
  if (self && self < weight) facts.push(`${formatWeight(self, counted)} self`);

  const rows = tree.byState(span).flatMap((part, state) => {
    const cells = [
      make("td", "", makeSwatch(states[state]), states[state]),
      make("td", "", formatWeight(part, counted)),
      make("td", "muted", formatShare(part, weight)),
    ];
    return part ? [make("tr", "", ...cells)] : [];
  });
  return [
    make("p", "", make("b", "", formatWeight(weight, counted)), ` · ${facts.join(" · ")}`),
    make("table", "", ...rows),
  ];
}

/**
 * Shows it beside a point of the window, on whichever side has room.
 * @param {Tree} tree @param {Span} span @param {Span} focus @param {number} x @param {number} y
 */
export function showTooltip(tree, span, focus, x, y) {
  const tooltip = byId("tooltip");
  const name = fitName(tree.name(span), TOOLTIP_COLUMNS);
  tooltip.replaceChildren(
    make("div", "name", name),
    make("div", "kind muted", tree.isRun(span) ? "zoom in to see them" : tree.kind(span.first).name),
    ...(tree.about.growthSteps ? describeChange(tree, span) : describeWeight(tree, span, focus)),
    name === tree.name(span) ? "" : make("div", "muted", "For all of the name, zoom in and choose Whole name."),
  );
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.min(x + OFFSET_PX, innerWidth - width - EDGE_PX);
  const fitsBelow = y + OFFSET_PX + height + EDGE_PX <= innerHeight;
  const top = fitsBelow ? y + OFFSET_PX : y - OFFSET_PX - height;
  tooltip.style.translate = `${Math.max(left, EDGE_PX)}px ${Math.max(top, EDGE_PX)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** @param {Tree} tree @param {Span} span */
function speakWeight(tree, span) {
  const weight = tree.weight(span);
  const { counted, states } = tree.about;
  const split = tree
    .byState(span)
    .flatMap((part, state) => (part ? [`${states[state]} ${formatShare(part, weight)}`] : []));
  return [formatWeight(weight, counted), ...split];
}

/** Says the same to a screen reader. @param {Tree} tree @param {Span} span */
export function announce(tree, span) {
  const facts = tree.about.growthSteps ? speakChange(tree, span) : speakWeight(tree, span);
  byId("spoken").textContent = [fitName(tree.name(span), TOOLTIP_COLUMNS), ...facts].join(", ");
}
