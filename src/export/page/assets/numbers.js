// The packed numbers that the page embeds.
import { byId } from "./dom.js";

/** Undoes page_write_number of page_parts.h. */
export class NumberReader {
  /** @param {string} id */
  constructor(id) {
    this.text = byId(id).textContent ?? "";
    this.at = 0;
  }

  get done() {
    return this.at >= this.text.length;
  }

  next() {
    // Weights pass 32 bits, where shifts would wrap.
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = this.text.charCodeAt(this.at++) - 63;
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  }
}
