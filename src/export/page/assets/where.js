// Leads from a finding or a site to its place in the graph, and to its lines of code.
import { byId, make } from "./dom.js";
import { formatShare } from "../../web/assets/format.js";
import { changeView, currentView, goTo, watchView } from "./view.js";
import { makeName } from "./whole.js";

/** @import {Place} from "./view.js" */

/**
 * @typedef {{file: number, line: number, share: number}} SourceLine The share is of the spot's time.
 * @typedef {{name: number, own: boolean, lines: SourceLine[]}} Step
 *
 * @typedef {object} Spot What a sentence is about, from spots.c.
 * @property {Place} place Without its stack.
 * @property {Step[]} steps Leaf first.
 * @property {string | null} command A process's program and arguments.
 * @property {boolean} waker The steps are those of whoever woke the thread.
 *
 * @typedef {{spots: Spot[], spotTexts: string[]}} Spots Names and files are places in `spotTexts`.
 */

/** Another line of a function is named beside the first if it has this share. */
const RIVAL_LINE_SHARE = 0.25;

/** What leads to each spot. Its title heads the panel. @type {Map<number | null, HTMLElement>} */
const leadOfSpot = new Map();

/** @param {Spots} report @param {SourceLine} source */
function spellSource({ spotTexts }, { file, line }) {
  return `${spotTexts[file]}:${line}`;
}

/** @param {Spots} report @param {Step} step */
function makeStepRow(report, { name, own, lines }) {
  const sources = lines.map((source) => {
    const share = source.share < 0.995 ? ` ${formatShare(source.share, 1)}` : "";
    return make("p", "", make("span", "source", spellSource(report, source)), make("span", "muted", share));
  });
  const whole = makeName(report.spotTexts[name], lines.length ? spellSource(report, lines[0]) : null, 60);
  return make("li", own ? "own" : "muted", whole, make("div", "", ...sources));
}

/** @param {Spot} spot */
function explainGaps({ steps }) {
  if (!steps.length || steps.some(({ own, lines }) => own && lines.length)) return "";
  return "No line of the program's own is known here. Compiled code needs -g, or its debug package.";
}

/** The graph has a waker below the wait that it ended. @param {Spots} report @param {number} index @param {Spot} waiter */
function goToSpot({ spots, spotTexts }, index, waiter) {
  const spot = spots[index];
  const { place, steps } = spot.waker ? waiter : spot;
  goTo({ ...place, stack: steps.map(({ name }) => spotTexts[name]).reverse() }, index);
  if (spot.waker) changeView({ switches: { ...currentView.switches, wakers: true } }, true);
}

/** @param {Spots} report @param {Spot} spot @param {HTMLElement} origin */
function describeSpot(report, spot, origin) {
  byId("where-title").textContent = byId("where-title").title = origin.title;
  byId("where-command").textContent = spot.command;
  byId("where-steps").replaceChildren(...spot.steps.map((step) => makeStepRow(report, step)));
  byId("where-note").textContent = explainGaps(spot);
  byId("where-back").onclick = () => {
    (origin.offsetParent ? origin : byId(origin.closest("#findings") ? "findings" : "waits")).scrollIntoView({ block: "center" });
    origin.focus();
  };
}

/** The innermost line of the program's own, as "cache.cc:41". @param {Spots} report @param {number} index */
export function makeSourceTag(report, index) {
  const lines = report.spots[index]?.steps.find(({ own }) => own)?.lines ?? [];
  const major = lines.filter(({ share }, nth) => !nth || share >= RIVAL_LINE_SHARE).map((each) => spellSource(report, each));
  if (!major.length) return "";
  const tag = make("span", "source-tag", major.map((source) => source.replace(/.*\//, "")).join(", "));
  tag.title = major.join("\n");
  return tag;
}

/**
 * A line of text that leads to a spot, if it has one.
 * @param {Spots} report @param {{spot: number, of: number, title: string}} target `of` is the spot of its finding or site.
 * @param {(Node | string)[]} children
 */
export function makeLead(report, { spot: index, of, title }, ...children) {
  const spot = report.spots[index];
  const lead = make(spot ? "button" : "p", "lead", ...children);
  lead.title = title;
  if (!spot) return lead;
  leadOfSpot.set(index, lead);
  lead.addEventListener("click", () => {
    goToSpot(report, index, report.spots[of]);
    byId("where").focus({ preventScroll: true });
  });
  return lead;
}

/** Keeps the panel on the view's spot. All leads must have been made. @param {Spots} report */
export function bindWhere(report) {
  /** @type {HTMLElement | undefined} */
  let described;
  const update = () => {
    const lead = leadOfSpot.get(currentView.spot);
    byId("where").hidden = !lead;
    if (lead && lead !== described) describeSpot(report, report.spots[Number(currentView.spot)], lead);
    described = lead;
  };
  watchView(update);
  update();
}
