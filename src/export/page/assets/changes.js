// What a diff shows in place of one profile's totals, legend and details.
import { byId, make, makeSwatch } from "./dom.js";
import { formatChange, formatDifference, formatRelative, formatWeight } from "../../web/assets/format.js";

/** @import {GrowthStep} from "./profile.js" */
/** @import {Span, Tree} from "./tree.js" */

/** The states that either side has, after their sum if there are several. @param {Tree} tree @param {Span} span */
function namedChanges(tree, span) {
  const parts = tree
    .changeByState(span)
    .map((change, state) => ({ name: tree.about.states[state], change }))
    .filter(({ change }) => change.before || change.after);
  return parts.length > 1 ? [{ name: "all", change: tree.change(span) }, ...parts] : parts;
}

/** @param {Tree} tree @param {GrowthStep[]} steps */
export function showChanges(tree, steps) {
  const { counted } = tree.about;
  const totals = namedChanges(tree, tree.root).map(({ name, change }) => {
    const difference = make("b", "", formatDifference(change, counted));
    const sides = `${formatWeight(change.before, counted)} → ${formatWeight(change.after, counted)}`;
    const item = make("li", "", `${name} `, difference, " ", make("span", "muted", sides));
    if (change.before !== change.after) item.prepend(makeSwatch(change.after > change.before ? "grew" : "shrank"));
    return item;
  });
  const keys = steps.map(({ name, hue, tone }) => {
    const key = make("li", `tone-${tone}`, name);
    key.style.backgroundColor = `var(--${hue}-${tone})`;
    return key;
  });
  byId("state-bar").replaceChildren();
  byId("states").replaceChildren(...totals);
  byId("kinds").replaceChildren(...keys);
  byId("kinds").ariaLabel = "Colours by change";
  byId("explanation").textContent = "Width is each stack's larger side; a band shows what shrank and grew.";
}

/** @param {Tree} tree @param {Span} span */
export function describeChange(tree, span) {
  const { counted } = tree.about;
  const headings = ["", "before", "after", "change", ""].map((text) => make("td", "", text));
  const rows = namedChanges(tree, span).map(({ name, change }) =>
    make(
      "tr",
      "",
      make("td", "", name),
      make("td", "", formatWeight(change.before, counted)),
      make("td", "", formatWeight(change.after, counted)),
      make("td", "", make("b", "", formatDifference(change, counted))),
      make("td", "muted", formatRelative(change)),
    ),
  );
  return [make("table", "changes", make("tr", "muted", ...headings), ...rows)];
}

/** @param {Tree} tree @param {Span} span */
export function speakChange(tree, span) {
  return namedChanges(tree, span).map(({ name, change }) => `${name} ${formatChange(change, tree.about.counted)}`);
}
