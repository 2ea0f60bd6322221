// The table of wait sites.
import { byId, make } from "./dom.js";
import { formatCount, formatDuration } from "../../web/assets/format.js";
import { makeLead, makeSourceTag } from "./where.js";

/** @import {Report} from "./profile.js" */

/**
 * @typedef {object} Site
 * @property {string} thread
 * @property {string} reason
 * @property {string | null} stack
 * @property {string | null} waker
 * @property {string | null} wakerStack
 * @property {number} spot A place in the report's `spots`, as is the next; or -1.
 * @property {number} wakerSpot
 * @property {boolean} idle
 * @property {boolean} estimated
 * @property {number} waits
 * @property {number} ns
 * @property {number} medianNs
 * @property {number} p99Ns
 * @property {number} maxNs
 * @property {number[]} histogram Bucket i has the waits from 2^i up to 2^(i+1) ns.
 *
 * @typedef {{sites: Site[], siteCount: number, windowed: boolean}} Sites
 * @typedef {{title: string, key: keyof Site, numeric: boolean}} Column
 * @typedef {{first: number, stop: number}} Buckets
 */

const FIRST_SITES = 25;

/** @type {Column[]} */
const COLUMNS = [
  { title: "Where", key: "stack", numeric: false },
  { title: "Thread", key: "thread", numeric: false },
  { title: "Reason", key: "reason", numeric: false },
  { title: "Count", key: "waits", numeric: true },
  { title: "Total", key: "ns", numeric: true },
  { title: "Median", key: "medianNs", numeric: true },
  { title: "p99", key: "p99Ns", numeric: true },
  { title: "Max", key: "maxNs", numeric: true },
];

/** @param {Buckets} buckets */
function describeBuckets({ first, stop }) {
  return `${formatDuration(2 ** first)} to ${formatDuration(2 ** stop)}`;
}

/** All histograms have one scale, so that they can be compared. @param {Site[]} sites @returns {Buckets} */
function usedBuckets(sites) {
  const used = sites[0].histogram.map((_, bucket) => sites.some((site) => site.histogram[bucket]));
  return { first: Math.max(used.indexOf(true), 0), stop: used.lastIndexOf(true) + 1 };
}

/** @param {number[]} counts @param {Buckets} buckets */
function makeHistogram(counts, { first, stop }) {
  const most = Math.max(...counts);
  const bars = counts.slice(first, stop).map((count, at) => {
    const bar = make("span", "");
    if (!count) return bar;
    bar.style.height = `max(2px, ${(100 * count) / most}%)`;
    bar.title = `${describeBuckets({ first: first + at, stop: first + at + 1 })}: ${formatCount(count)}`;
    return bar;
  });
  const ariaLabel = bars.flatMap((bar) => bar.title || []).join("; ");
  return Object.assign(make("div", "histogram", ...bars), { role: "img", ariaLabel });
}

/** @param {Report} report @param {Site} site */
function makeWhereCell(report, { thread, reason, stack, spot, waker, wakerStack, wakerSpot }) {
  /** @param {number} index @param {string} style @param {string} text */
  const lead = (index, style, text) =>
    makeLead(
      report,
      { spot: index, of: spot, title: `${thread}, ${reason} · ${text}` },
      make("span", `words ${style}`, text),
      makeSourceTag(report, index),
    );
  const cell = make("td", "", lead(spot, stack ? "code" : "muted", stack ?? "anywhere"));
  if (waker) cell.append(lead(wakerSpot, "muted", `woken by ${waker}${wakerStack ? ` in ${wakerStack}` : ""}`));
  return cell;
}

/** @param {Report} report @param {Site} site @param {Buckets} buckets */
function makeSiteRow(report, site, buckets) {
  const mark = site.estimated ? "~" : "";
  // Unsampled time has a total, but no lengths.
  const lengths = [site.ns, site.medianNs, site.p99Ns, site.maxNs].map((ns) => (ns ? mark + formatDuration(ns) : "-"));
  return make(
    "tr",
    site.idle ? "muted" : "",
    makeWhereCell(report, site),
    make("td", "", site.thread),
    make("td", "", site.reason, site.idle ? " (idle)" : ""),
    make("td", "number", mark + formatCount(site.waits)),
    ...lengths.map((text) => make("td", "number", text)),
    make("td", "", makeHistogram(site.histogram, buckets)),
  );
}

/** @param {Report} report */
export function showSites(report) {
  const { sites, siteCount, windowed, fromNs, durationNs } = report;
  byId("waits").hidden = !sites.length;
  if (!sites.length) return;
  const buckets = usedBuckets(sites);
  const more = byId("more-sites");
  // A link may be to any of them.
  const rows = new Map(sites.map((site) => [site, makeSiteRow(report, site, buckets)]));
  let limit = FIRST_SITES;
  const fill = () => {
    byId("site-rows").replaceChildren(...sites.slice(0, limit).flatMap((site) => rows.get(site) ?? []));
    more.hidden = sites.length <= limit;
  };
  /** @param {number} column */
  const sortBy = (column) => {
    const { key, numeric } = COLUMNS[column];
    const before = headings[column].ariaSort;
    const descending = before ? before === "ascending" : numeric;
    for (const heading of headings) heading.ariaSort = null;
    headings[column].ariaSort = descending ? "descending" : "ascending";
    sites.sort((a, b) => {
      const order = numeric ? Number(a[key]) - Number(b[key]) : String(a[key]).localeCompare(String(b[key]));
      return descending ? -order : order;
    });
    fill();
  };
  const headings = COLUMNS.map(({ title, numeric }, column) => {
    const button = make("button", "", title);
    button.addEventListener("click", () => sortBy(column));
    return make("th", numeric ? "number" : "", button);
  });

  const kept = siteCount > sites.length ? `The ${sites.length} largest of ${formatCount(siteCount)}, over` : "Over";
  const time = windowed ? `this page's window, the ${formatDuration(durationNs)} from ${fromNs / 1e9} s` : "the whole recording";
  byId("sites-note").textContent = `${kept} ${time}. ~ marks estimates.`;
  byId("site-columns").replaceChildren(...headings, make("th", "muted", describeBuckets(buckets)));
  more.textContent = `Show all ${sites.length}`;
  more.addEventListener("click", () => {
    limit = Infinity;
    fill();
  });
  sortBy(COLUMNS.findIndex(({ key }) => key === "ns"));
}
