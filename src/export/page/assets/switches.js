// The check boxes above the graph, and what each is before the user sets it.
import { byId, make, makeSwatch } from "./dom.js";
import { hasKind } from "./profile.js";
import { changeView, currentView } from "./view.js";

/** @import {Report} from "./profile.js" */
/** @import {Rows} from "./rows.js" */
/** @import {View} from "./view.js" */

/** Kernel frames start off where those of waits are more than this share of all frames. */
const CROWDED_BY_KERNEL = 0.3;
/** Each of these replaces the first layer, so only one can be on. */
const OTHER_LAYERS = { path: "Critical path", goroutines: "Goroutines" };

/** @param {Report} report @param {Rows} rows @param {boolean} withIdle */
function kernelCrowds(report, { links, paths, weight, state, idle }, withIdle) {
  const running = report.states.indexOf("running");
  let kernel = 0;
  let all = 0;
  for (let row = 0; row < weight.length; row++) {
    if (idle[row] && !withIdle) continue;
    for (let link = paths.stack[row]; link; link = links.next[link]) {
      if (hasKind(report, links.label[link], "object")) continue;
      all += weight[row];
      if (state[row] !== running && hasKind(report, links.label[link], "kernel")) kernel += weight[row];
    }
  }
  return kernel > CROWDED_BY_KERNEL * all;
}

/** @param {Record<string, boolean>} settings @returns {Partial<View>} */
function viewWithSwitches(settings) {
  const switches = { ...currentView.switches };
  const changesLayer = Object.keys(settings).some((name) => name in OTHER_LAYERS);
  if (changesLayer) for (const other of Object.keys(OTHER_LAYERS)) delete switches[other];
  // After these, the graph no longer shows the stack that the panel describes.
  const spot = changesLayer || "inverted" in settings ? null : currentView.spot;
  return { switches: { ...switches, ...settings }, spot };
}

export class Switches {
  /** @param {Report} report @param {Rows[]} layers */
  constructor(report, layers) {
    const anyBusy = layers[0].idle.includes(0);
    /** @param {string} kind */
    const hasFrames = (kind) => report.labelNames.some((_, label) => hasKind(report, label, kind));
    /** @type {Map<string, HTMLInputElement>} */
    this.boxes = new Map();
    this.idleText = make("span", "");
    report.states.forEach((name, state) =>
      this.add(name, true, layers.some((rows) => rows.byState[state] > 0), makeSwatch(name), name),
    );
    this.add("idle", anyBusy, layers.some((rows) => rows.idle.includes(1)), this.idleText);
    this.add("threads", true, true, "Threads");
    this.add("kernel", !kernelCrowds(report, layers[0], !anyBusy), hasFrames("kernel"), "Kernel frames");
    this.add("objects", report.objects, hasFrames("object"), "Objects");
    this.add("wakers", report.wakers, layers[0].paths.waker.some(Boolean), "Wakers");
    this.add("inverted", false, true, "Inverted");
    for (const [name, text] of Object.entries(OTHER_LAYERS))
      this.add(name, false, layers.slice(1).some((rows) => rows.layer.name === name), text);
  }

  /** @param {string} name @param {boolean} atFirst @param {boolean} useful @param {(Node | string)[]} text */
  add(name, atFirst, useful, ...text) {
    const box = Object.assign(make("input", ""), { type: "checkbox", id: `switch-${name}`, defaultChecked: atFirst });
    this.boxes.set(name, box);
    if (useful) byId("switches").append(make("label", "", box, ...text));
    box.addEventListener("change", () => changeView(viewWithSwitches({ [name]: box.checked })));
  }

  /** The change of view that turns these over. @param {string[]} names */
  turnOver(names) {
    return viewWithSwitches(Object.fromEntries(names.map((name) => [name, !this.isOn(name)])));
  }

  /** The switch is out of sight while there is no idle time to hide. @param {string | null} amount */
  showIdle(amount) {
    this.idleText.textContent = `Hide idle (${amount})`;
    this.idleText.parentElement?.toggleAttribute("hidden", amount === null);
  }

  /** A link cannot set a switch that the page does not show, as nothing could set it back. */
  update() {
    for (const [name, box] of this.boxes) box.checked = box.isConnected ? (currentView.switches[name] ?? this.atFirst(name)) : box.defaultChecked;
  }

  /** The critical path is elapsed time, which does not add up without its idle waits. @param {string} name */
  atFirst(name) {
    if (name === "idle" && currentView.switches.path && this.boxes.get("path")?.isConnected) return false;
    return Boolean(this.boxes.get(name)?.defaultChecked);
  }

  /** @param {string} name */
  isOn(name) {
    return Boolean(this.boxes.get(name)?.checked);
  }
}
