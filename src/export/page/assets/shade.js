// What a box's colours say: the state that its time is in or, in a diff, how it changed.

/** @import {GrowthStep} from "./profile.js" */
/** @import {Span, Tree} from "./tree.js" */

/**
 * @typedef {object} Shade
 * @property {string} hue
 * @property {number} tone
 * @property {{hue: string | null, weight: number}[]} band Left to right; a null hue is a gap.
 */

const RUN_TONE = 2;

/** @param {Tree} tree @param {Span} span @returns {Shade} */
function shadeByState(tree, span) {
  const { states } = tree.about;
  const byState = tree.byState(span);
  const mixed = byState.filter(Boolean).length > 1;
  return {
    hue: states[byState.indexOf(Math.max(...byState))],
    tone: tree.isRun(span) ? RUN_TONE : tree.kind(span.first).tone,
    band: mixed ? byState.map((weight, state) => ({ hue: states[state], weight })) : [],
  };
}

/** @param {Tree} tree @param {Span} span @param {GrowthStep[]} steps @returns {Shade} */
function shadeByGrowth(tree, span, steps) {
  const { before, after } = tree.change(span);
  const { hue, tone } = steps.findLast((step) => after / before >= step.from) ?? steps[0];
  // The width has each stack's larger side, so what a side lacks of it is the other's lead.
  const width = tree.weight(span);
  const band = [
    { hue: "shrank", weight: width - after },
    { hue: null, weight: before + after - width },
    { hue: "grew", weight: width - before },
  ];
  return { hue, tone, band };
}

/** @param {Tree} tree @param {Span} span */
export function shadeOf(tree, span) {
  const steps = tree.about.growthSteps;
  return steps ? shadeByGrowth(tree, span, steps) : shadeByState(tree, span);
}
