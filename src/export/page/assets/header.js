// The caption and the legends.
import { byId, make, makeSwatch } from "./dom.js";
import { formatShare, formatWeight } from "../../web/assets/format.js";

/** @import {About} from "./profile.js" */

/** @param {About} about */
export function showCaption({ title, subtitle, notes }) {
  byId("title").textContent = byId("title").title = title;
  byId("subtitle").textContent = subtitle;
  byId("notes").replaceChildren(...notes.map((note) => make("li", "", note)));
}

/** @param {About} about @param {number[]} byState */
export function showStates({ states, counted }, byState) {
  const total = byState.reduce((sum, weight) => sum + weight);
  byState.forEach((weight, state) => {
    if (!weight) return;
    const part = makeSwatch(states[state]);
    const amount = make("b", "", formatWeight(weight, counted));
    const share = make("span", "muted", formatShare(weight, total));
    part.style.flexGrow = String((100 * weight) / total);
    byId("state-bar").append(part);
    byId("states").append(
      make("li", "", makeSwatch(states[state]), `${states[state]} `, amount, " ", share),
    );
  });
}

/** @param {About} about */
export function showKinds({ kinds }) {
  for (const { name, tone, texture, type } of kinds.filter((kind) => kind.inLegend)) {
    const sample = make("li", `${texture} ${type}`, name);
    sample.style.backgroundColor = `var(--neutral-${tone})`;
    byId("kinds").append(sample);
  }
}
