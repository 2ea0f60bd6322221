// The causes of waiting, in the words of prose.c.
import { byId, make } from "./dom.js";
import { formatShare } from "../../web/assets/format.js";

/**
 * @typedef {object} Cause
 * @property {number} share
 * @property {string} headline
 * @property {string} figures
 * @property {string | null} waiting
 * @property {string | null} waking
 * @property {string | null} meanwhile
 *
 * @typedef {{causes: Cause[], idle: string | null, stuck: string | null}} Findings
 */

/** @param {Cause} cause */
function makeCause({ share, headline, figures, waiting, waking, meanwhile }) {
  const summary = make("p", "", make("b", "", headline), " ", make("span", "muted", figures ?? ""));
  const details = [waiting, waking, meanwhile].flatMap((line) => (line ? [make("p", "code", line)] : []));
  return make("li", "", make("b", "share", formatShare(share, 1)), make("div", "", summary, ...details));
}

/** @param {Findings} findings */
export function showFindings({ causes, idle, stuck }) {
  byId("causes").replaceChildren(...causes.map(makeCause));
  byId("idle").textContent = idle && `Idle: ${idle}`;
  byId("stuck").textContent = stuck;
  byId("findings").hidden = !causes.length && !idle && !stuck;
}
