// The causes of waiting, in the words of prose.c.
import { byId, make } from "./dom.js";
import { formatShare } from "../../web/assets/format.js";

/**
 * @typedef {object} Finding
 * @property {number} share
 * @property {string | null} amount
 * @property {string} headline
 * @property {string | null} figures
 * @property {string[]} details
 *
 * @typedef {{topic: string, heading: string, findings: Finding[]}} Section
 * @typedef {{sections: Section[], idle: string | null}} Findings
 */

/** @param {Finding} cause */
function makeCause({ share, headline, figures, details }) {
  const summary = make("p", "", make("b", "", headline), " ", make("span", "muted", figures ?? ""));
  const lines = details.map((line) => make("p", "code", line));
  return make("li", "", make("b", "share", formatShare(share, 1)), make("div", "", summary, ...lines));
}

/** @param {Section} section */
function inOneParagraph({ heading, findings }) {
  return [heading, ...findings.map(({ headline, details }) => [headline, ...details].join(", "))].join(". ");
}

/** @param {Findings} findings */
export function showFindings({ sections, idle }) {
  const causes = sections.filter(({ topic }) => topic === "tasks" || topic === "waits").flatMap(({ findings }) => findings);
  const stuck = sections.filter(({ topic }) => topic === "deadlock" || topic === "stuck");
  byId("causes").replaceChildren(...causes.map(makeCause));
  byId("idle").textContent = idle && `Idle: ${idle}`;
  byId("stuck").textContent = stuck.map(inOneParagraph).join(". ");
  byId("findings").hidden = !causes.length && !idle && !stuck.length;
}
