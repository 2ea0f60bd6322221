// The critical path's processes, as bars on the recording's time.
import { make } from "./dom.js";
import { formatDuration } from "../../web/assets/format.js";

/** @import {Finding} from "./findings.js" */
/** @import {Report} from "./profile.js" */

/** When the path first enters a process, and last leaves it. @param {Report} report @param {Finding} step */
export function stepTimes({ spots }, { spot }) {
  const { fromNs = 0, toNs = 0 } = spots[spot].place;
  return { fromNs, toNs };
}

/**
 * The path may leave a process and come back, as it does with make, so a bar is only as thick as
 * the part of its length that is on the path.
 * @param {Report} report @param {Finding} step @param {number} pathNs
 */
export function makeStepBar(report, step, pathNs) {
  const { fromNs, toNs } = stepTimes(report, step);
  const bar = make("span", "");
  const track = make("span", "path-track", bar);
  bar.style.left = `${(100 * (fromNs - report.fromNs)) / report.durationNs}%`;
  bar.style.width = `${(100 * (toNs - fromNs)) / report.durationNs}%`;
  bar.style.height = `${100 * Math.min((step.share * pathNs) / Math.max(toNs - fromNs, 1), 1)}%`;
  track.title = `On the path for ${step.amount}, between ${formatDuration(fromNs)} and ${formatDuration(toNs)}`;
  return track;
}

/** @param {Report} report */
export function makePathAxis({ fromNs, durationNs }) {
  const ends = [fromNs, fromNs + durationNs].map((ns) => make("span", "", formatDuration(ns)));
  return make("p", "path-axis muted", ...ends);
}
