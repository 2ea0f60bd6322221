// What the text summary says, in its order and in the words of prose.c.
import { byId, make } from "./dom.js";
import { fitName } from "../../web/assets/names.js";
import { makePathAxis, makeStepBar, stepTimes } from "./path.js";
import { makeLead, makeSourceTag } from "./where.js";

/** @import {Report} from "./profile.js" */

/**
 * @typedef {object} Finding
 * @property {number} share
 * @property {string | null} amount
 * @property {string} headline
 * @property {string | null} figures
 * @property {boolean} minor
 * @property {number} spot A place in the report's `spots`, or -1.
 * @property {{text: string, spot: number}[]} details
 *
 * @typedef {{topic: string, heading: string, findings: Finding[]}} Section
 * @typedef {{sections: Section[], idle: string | null, idleSpots: number[], pathNs: number}} Findings
 */

/** So many findings show before "Show more". The other topics show all of theirs. @type {Record<string, number>} */
const FIRST_FINDINGS = { stuck: 3, tasks: 3, waits: 3, running: 2, stalls: 2 };
/** More of those with this share show while all the findings take no more than so many lines. */
const NOTABLE_SHARE = 0.05;
const ROOM_LINES = 18;
const IDLE_COLUMNS = 32;

/** The findings that show before "Show more". @param {Section[]} sections */
function chooseFirst(sections) {
  const first = new Set(
    sections.flatMap(({ topic, findings }) => findings.filter(({ minor }, nth) => !nth || !minor).slice(0, FIRST_FINDINGS[topic])),
  );
  let lines = [...first].reduce((sum, { details }) => sum + 1 + details.length, sections.length);
  for (const finding of sections.flatMap(({ findings }) => findings)) {
    if (first.has(finding) || finding.share < NOTABLE_SHARE) continue;
    lines += 1 + finding.details.length;
    if (lines <= ROOM_LINES) first.add(finding);
  }
  return first;
}

/** @param {Report} report @param {Finding} finding @param {string} topic */
function makeFinding(report, finding, topic) {
  const { amount, headline, figures, details, spot } = finding;
  const words = make("span", "words", make("b", "", headline), " ", make("span", "muted", figures ?? ""));
  const end = topic === "path" ? makeStepBar(report, finding, report.pathNs) : details.length ? "" : makeSourceTag(report, spot);
  const lines = details.map(({ text, spot }) =>
    makeLead(report, { spot, of: finding.spot, title: `${headline} · ${text}` }, make("span", "words code", text), makeSourceTag(report, spot)),
  );
  const title = amount ? `${amount}: ${headline}` : headline;
  const first = makeLead(report, { spot, of: spot, title }, words, end);
  return make("li", "", make("b", "amount", amount ?? ""), make("div", "", first, ...lines));
}

/** @param {HTMLElement[]} rest */
function makeMoreButton(rest) {
  const button = make("button", "more");
  /** @param {boolean} open */
  const show = (open) => {
    for (const item of rest) item.hidden = !open;
    button.ariaExpanded = String(open);
    button.textContent = open ? "Show fewer" : `Show ${rest.length} more`;
  };
  button.addEventListener("click", () => show(button.ariaExpanded !== "true"));
  show(false);
  return button;
}

/** @param {Report} report @param {Section} section @param {Set<Finding>} first */
function makeSection(report, { topic, heading, findings }, first) {
  const ordered = [...findings];
  if (topic === "path") ordered.sort((a, b) => stepTimes(report, a).fromNs - stepTimes(report, b).fromNs);
  const items = ordered.map((finding) => makeFinding(report, finding, topic));
  const rest = items.filter((_, nth) => !first.has(ordered[nth]));
  const title = make("div", "heading", make("h2", "", heading), rest.length ? makeMoreButton(rest) : "");
  if (topic === "path") items.push(make("li", "", makePathAxis(report)));
  return make("section", `topic-${topic}`, title, make("ol", "", ...items));
}

/** @param {Report} report @param {number} spot */
function makeIdleLead(report, spot) {
  const { steps } = report.spots[spot];
  const name = fitName(report.spotTexts[(steps.find(({ own }) => own) ?? steps[0]).name], IDLE_COLUMNS);
  return makeLead(report, { spot, of: spot, title: `Idle in ${name}` }, make("span", "words code", `in ${name}`), makeSourceTag(report, spot));
}

/** @param {Report} report */
export function showFindings(report) {
  const { sections, idle } = report;
  const first = chooseFirst(sections);
  byId("causes").replaceChildren(...sections.map((section) => makeSection(report, section, first)));
  byId("idle").textContent = byId("idle").title = idle ? `Idle: ${idle}` : "";
  byId("idle-sites").replaceChildren(...(idle ? report.idleSpots : []).map((spot) => makeIdleLead(report, spot)));
  byId("findings").hidden = !sections.length && !idle;
}
